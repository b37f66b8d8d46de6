"""Edits as flags."""

import json
import shlex
from pathlib import Path

import polars as pl
import pytest

import covey
from tests.analysis.test_edits import TABLE


@pytest.fixture
def table(command):
    TABLE.write_csv("table.csv")
    return "table.csv"


def saved(folder):
    return pl.read_csv(f"{folder}/clusters.csv"), json.loads(Path(folder, "summary.json").read_bytes())


def test_the_command_of_a_chain_repeats_it(command, table):
    covey.analyze(table, k=5).rename({1: "East"}).save("first")
    found = covey.analyze(table, like="first").rename({0: "Core"}).merge(2, 3).split(0, k=3).merge(0, 1)
    found = found.revise(min_share=0.1)
    flags = "--like first --merge 2,3 --split 0=3 --merge 0,1 --min-share 0.1 --names"
    assert found.command.startswith(f"covey analyze table.csv {flags}")
    printed = command(found.command.removeprefix("covey ") + " --out again")
    rows, summary = saved("again")
    assert rows["cluster"].to_list() == found.labels.tolist() and summary["command"] == found.command
    assert rows["cluster_name"].to_list() == [found.profiles.names[at] for at in found.labels]
    assert "Merged clusters 2 (18%) and 3 (11%) into cluster 2.\nCluster 4 is now 3." in printed


def test_results_do_not_replace_those_that_they_follow(command, table):
    command(f"analyze {table}")
    for _ in range(2):
        assert "table-clusters-2" in command(f"analyze {table} --like table-clusters --merge 3,4")
    assert (saved("table-clusters")[1]["k"], saved("table-clusters-2")[1]["k"]) == (5, 4)
    line = f"analyze {table} --like table-clusters --merge 3,4 --out table-clusters"
    assert "which --like follows" in command(line, fails=True)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--merge 3", "at least two different"),
        ("--merge a,b", "such as 3,5"),
        ("--merge 1,7", "no cluster 7"),
        ("--split 1:3", "2=3 for three parts"),
        ("--min-share 10", "fraction from 0 to 0.5"),
        ("--min-share ten", "fraction from 0 to 0.5"),
        ("--like nowhere", "nowhere"),
        ("--like table.csv", "table.csv"),
        ("--labels x", "holds no groups"),
        ("--labels z", "Unknown column"),
        ("--merge 1,7 --lang zh", "没有类 7"),
    ],
)
def test_a_bad_edit_ends_in_one_line(command, table, flags, message):
    assert message in command(f"analyze {table} {flags}", fails=True)
    assert not Path("table-clusters").exists()


def test_a_fault_is_not_reported_as_the_users_mistake(command, table, monkeypatch):
    monkeypatch.setattr("covey.analysis.validation.judge", lambda _: int("a fault"))
    with pytest.raises(ValueError, match="a fault"):
        command(f"analyze {shlex.quote(table)} --method kmeans")
