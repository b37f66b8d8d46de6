"""The user's own names for clusters."""

import json
import shlex

import polars as pl
import pytest

import covey
from covey.analysis.option_syntax import CLUSTER_NAMES
from tests.analysis import examples

NAMES = {0: "Young, keen", 2: "=2<3"}


@pytest.fixture(scope="module")
def plain():
    return covey.analyze(str(examples.PENGUINS), k=3, method="kmeans")


def test_names_reach_every_file_and_the_model(plain, tmp_path):
    renamed, expected = plain.rename(NAMES), [NAMES[0], plain.profiles[1].name, NAMES[2]]
    folder = renamed.save(tmp_path)
    assert type(renamed) is type(plain)
    assert renamed.solutions[3].profiles.names == expected
    assert NAMES[0] not in plain.profiles.names
    assert list(covey.load(folder).names) == renamed.profiles.names == expected
    assert [
        one["name"] for one in json.loads((folder / "summary.json").read_bytes())["profiles"]["clusters"]
    ] == expected
    assert set(pl.read_csv(folder / "clusters.csv")["cluster_name"]) == {*expected[:2], "'=2<3"}
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert NAMES[0] in page
    assert f">{plain.profiles[0].name}<" not in page.partition("<template")[0]


def test_the_command_repeats_them(plain):
    renamed = plain.rename({0: "First", 2: NAMES[2]}).rename([NAMES[0]])
    words = shlex.split(renamed.command)
    given = [words[at + 1] for at, word in enumerate(words) if word == "--names"]
    assert CLUSTER_NAMES.parse("--names", given) == NAMES
    assert covey.analyze(str(examples.PENGUINS), k=3, method="kmeans", names=NAMES).command == renamed.command


def test_names_reach_the_rows_of_a_table_in_parts(tmp_path):
    (parts := tmp_path / "parts").mkdir()
    for at, part in enumerate(pl.DataFrame(examples.blobs()[0]).iter_slices(100)):
        part.write_parquet(parts / f"{at}.parquet")
    folder = covey.analyze(parts, k=3, method="kmeans").rename(["A", "B", "C"]).save(tmp_path / "out")
    assert set(pl.read_parquet(folder / "clusters")["cluster_name"]) == set("ABC")


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({3: "x"}, "no cluster 3 to name: the clusters are numbered from 0 to 2"),
        ({-1: "x"}, "must be a dict"),
        ("Regulars", "must be a dict"),
        ({0: " "}, "must be some text"),
        ({0: "x", 1: "x"}, "cannot both be called 'x'"),
    ],
)
def test_bad_names_are_refused(plain, names, message):
    with pytest.raises(ValueError, match=message):
        plain.rename(names)


def test_members_are_listed_by_id():
    table = {"town": ["Ely", "Rye", "Hay", "Leeds", "York"], "size": [1.1, 1.3, 1.2, 9.1, 9.4]}
    assert covey.analyze(table, k=2).members == {0: ["Ely", "Rye", "Hay"], 1: ["Leeds", "York"]}
