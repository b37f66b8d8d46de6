import io
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from covey.analysis.model import Labelled
from covey.report.labelled import write_labelled
from covey.report.outputs import CSV, check_folder, check_labelled, save_labelled
from covey.report.staging import staging
from covey.tables.read import load_table


def test_signed_numbers_stay_and_what_would_run_becomes_text():
    numbers, formulas = ["-1.5e3", "+1 200,50 €", "-$3", "-.5%", "-"], ["-e1", "+E12", "+1 555 0100", "=1"]
    table = load_table({"cell": numbers + formulas}, types={"cell": "text"})
    zeros = np.zeros(table.n_rows, int)
    write_labelled(file := io.BytesIO(), table, Labelled(zeros, zeros * 1.0, zeros > 0, None), ["all"])
    assert pl.read_csv(file.getvalue())["cell"].to_list() == numbers + ["'" + cell for cell in formulas]


@pytest.mark.skipif(sys.platform == "win32", reason="Links need privileges there.")
def test_a_dangling_link_is_not_replaced(tmp_path):
    (tmp_path / "report.html").symlink_to(tmp_path / "gone")
    with pytest.raises(FileExistsError, match="not written by covey"):
        check_folder(tmp_path, [], CSV)


def labelled(path, cells):
    table = load_table(cells)
    zeros = np.zeros(table.n_rows, int)
    check_labelled(path, [], in_parts=False)
    save_labelled(path, table, Labelled(zeros, zeros * 1.0, zeros > 0, None), ["all"])
    return path


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.csv", "x,"),
        ("a.TSV", "x\t"),
        ("a", "x,"),
        ("a.2024", "x,"),
        ("a.PARQUET", "PAR1"),
        ("a.pq", "PAR1"),
    ],
)
def test_labelled_rows_take_the_format_of_their_name_and_replace_their_like(tmp_path, name, start):
    for _ in range(2):
        content = labelled(tmp_path / name, {"x": [1.5, 2.5]}).read_bytes()
    assert content.decode("utf-8-sig", "replace").startswith(start)


@pytest.mark.parametrize("name", ["a.xlsx", "a.json", "a.csv.gz", "a.feather", "a.7z"])
@pytest.mark.parametrize("in_parts", [False, True])
def test_any_other_format_is_refused(tmp_path, name, in_parts):
    with pytest.raises((ValueError, FileExistsError), match="Parquet"):
        check_labelled(tmp_path / name, [], in_parts)


def test_durations_zones_and_ordered_words_are_saved(tmp_path):
    spans = [timedelta(hours=26, minutes=3), timedelta(seconds=-1.5), None]
    cells = pl.DataFrame(
        {
            "wait": spans,
            "again": spans,
            "at": pl.Series([datetime(2024, 1, day, tzinfo=UTC) for day in (1, 2, 3)]).dt.convert_time_zone(
                "Asia/Kolkata"
            ),
            "size": pl.Series(["low", "high", "low"], dtype=pl.Enum(["low", "high"])),
        }
    )
    written = pl.read_csv(labelled(tmp_path / "rows.csv", cells))
    assert written["wait"].to_list() == written["again"].to_list() == ["26:03:00", "-0:00:01.500", None]
    assert written["at"][0].startswith("2024-01-01T05:30") and written["size"][1] == "high"
    assert pl.read_parquet(labelled(tmp_path / "rows.parquet", cells))[cells.columns].equals(cells)


# Stages the files a and b, and signals itself at the given step: 0 while it writes, and then at each move.
INTERRUPTED = """
import itertools, os, sys
from pathlib import Path
from covey.report.staging import staging

steps, move = itertools.count(), Path.replace
step = lambda: next(steps) == int(sys.argv[3]) and os.kill(os.getpid(), int(sys.argv[2]))
Path.replace = lambda *paths: (step(), move(*paths))
with staging(Path(sys.argv[1])) as stage:
    for name in "ab":
        (stage / name).write_text("new")
    step()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It has no signals.")
@pytest.mark.parametrize("step", range(5))
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_an_ended_run_leaves_whole_results_and_no_lasting_copy(tmp_path, name, step):
    for file in "ab":
        (tmp_path / file).write_text("old", encoding="utf-8")
    command = [sys.executable, "-c", INTERRUPTED, tmp_path, str(int(signal.Signals[name])), str(step)]
    assert subprocess.run(command, check=False).returncode
    assert not list(tmp_path.glob(".*"))
    if name == "SIGKILL":
        with staging(tmp_path):
            pass
    expected = "new" if name == "SIGKILL" and step > 2 else "old"
    assert {path.name: path.read_text("utf-8") for path in tmp_path.iterdir()} == dict.fromkeys(
        "ab", expected
    )


def test_only_the_scratch_folders_of_ended_runs_are_deleted(tmp_path):
    for folder in ("covey-unfinished-1-0-abcd1234/new", "covey-unfinished-essay/mine"):
        (tmp_path / folder).mkdir(parents=True)
    with staging(tmp_path) as first:
        (first / "a").touch()
        with staging(tmp_path) as second:
            (second / "b").touch()
    assert {path.name for path in tmp_path.iterdir()} == {"a", "b", "covey-unfinished-essay"}
