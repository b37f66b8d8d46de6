"""The commands avoid scikit-learn and pandas, which take longer to load than a small table to analyse."""

import subprocess
import sys

import polars as pl
import pytest

from tests.analysis import examples

_RUN = """
import sys
from covey.cli.main import main
try:
    main()
finally:
    print(*sys.modules, file=sys.stderr)
"""
TABLES = {
    "numbers": lambda: pl.DataFrame(examples.blobs(d=30)[0]),
    "mixed": lambda: examples.customers()[0],
    "rings": lambda: pl.DataFrame(examples.rings()[0]),
}


def loaded_by(line, folder):
    command = [sys.executable, "-c", _RUN, *line.split()]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=True, encoding="utf-8")
    modules = set(done.stderr.split())
    assert "numba" in modules
    return modules & {"sklearn", "pandas", "scipy.stats"}


@pytest.mark.parametrize("kind", TABLES)
def test_the_default_analysis_and_its_model_load_no_slow_library(kind, tmp_path):
    TABLES[kind]().write_csv(tmp_path / "table.csv")
    assert not loaded_by("analyze table.csv --out found", tmp_path)
    assert not loaded_by("predict found/model.covey table.csv --out labelled.csv", tmp_path)


@pytest.mark.parametrize("method", ["auto", "kmeans", "mixture"])
def test_going_on_from_a_sample_to_all_rows_loads_no_slow_library(method, tmp_path):
    pl.DataFrame(examples.blobs((3000, 2000, 1000), d=4)[0]).write_csv(tmp_path / "table.csv")
    assert not loaded_by(f"analyze table.csv -k 3 --method {method}", tmp_path)


def test_no_kind_of_model_needs_a_slow_library(tmp_path):
    (tmp_path / "table.csv").write_bytes(examples.PENGUINS.read_bytes())
    for kind in ("kmedoids", "kprototypes", "fuzzy", "overlapping", "rules", "hdbscan"):
        (tmp_path / "model.covey").write_bytes(
            (examples.PENGUINS.parents[1] / f"tests/analysis/format-1/{kind}.covey").read_bytes()
        )
        assert not loaded_by("predict model.covey table.csv --out labelled.csv", tmp_path)
        (tmp_path / "labelled.csv").unlink()
