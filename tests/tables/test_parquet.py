from datetime import date

import pandas as pd
import polars as pl
import pytest

from covey.tables.files.parquet import is_partitioned, open_dataset
from covey.text import InputError


def write(folder, files):
    for name, columns in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame(columns).write_parquet(folder / name)


def read(source):
    dataset = open_dataset(source)
    return pl.concat(piece.read(dataset.schema) for piece in dataset.slices)


def test_files_may_differ_in_column_order_and_in_the_width_of_a_type(tmp_path):
    words = pl.Series(["b"], dtype=pl.Categorical)
    files = {"p2.parquet": {"x": [1], "w": ["a"]}, "p10.parquet": {"w": words, "x": [2.5]}}
    write(tmp_path, files | {"p11.parquet": {"x": [None], "w": [None]}, "p1.parquet": {"other": []}})
    assert read(tmp_path).rows() == read(tmp_path / "p*").rows() == [(1, "a"), (2.5, "b"), (None, None)]


def test_folders_give_columns_and_writers_records_are_passed_over(tmp_path):
    files = {"city=New%20York/0": {"x": [1]}, "city=__HIVE_DEFAULT_PARTITION__/0": {"x": [2]}}
    write(tmp_path, files | {"_metadata": {"y": [1]}, "_temporary/a.parquet": {"y": [1]}})
    (tmp_path / "notes.txt").write_text("notes", encoding="utf-8")
    assert read(tmp_path).rows() == read(tmp_path / "city=*").rows() == [(1, "New York"), (2, None)]


def test_saved_row_numbers_are_no_column(tmp_path):
    pd.DataFrame({"x": [1, 2, 3]}, index=[5, 9, 6]).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"x": [4]}).to_parquet(tmp_path / "b.parquet")
    assert read(tmp_path).to_dict(as_series=False) == {"x": [1, 2, 3, 4]}


def test_names_with_wildcards_are_taken_as_they_are(tmp_path):
    write(tmp_path, {"[a]/b[1].parquet": {"*": [1], "^x$": [2]}})
    assert not is_partitioned(tmp_path / "[a]/b[1].parquet")
    assert read(tmp_path / "[a]").rows() == read(tmp_path / "[a]/*.parquet").rows() == [(1, 2)]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"x": [1], "z": [1]}, "b.parquet has other columns than a.parquet: it lacks 'y' and adds 'z'"),
        ({"x": ["1"], "y": [1]}, "'x' holds numbers in a.parquet and text in b.parquet"),
        ({"x": [date(2024, 1, 1)], "y": [1]}, "'x' holds numbers in a.parquet and dates in b.parquet"),
    ],
)
def test_a_file_with_other_columns_is_named(tmp_path, second, message):
    write(tmp_path, {"a.parquet": {"x": [1], "y": [1]}, "b.parquet": second})
    with pytest.raises(InputError, match=message):
        open_dataset(tmp_path)


def test_a_delta_table_is_refused(tmp_path):
    write(tmp_path, {"year=1/a.parquet": {"x": [1]}})
    (tmp_path / "_delta_log").mkdir()
    (tmp_path / "_delta_log/0.json").write_text("{}", encoding="utf-8")
    for source in (tmp_path, tmp_path / "year=1", tmp_path / "*/*.parquet"):
        with pytest.raises(InputError, match="Delta Lake"):
            open_dataset(source)


@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h", "s"])
def test_a_period_is_its_start(tmp_path, frequency):
    periods = pd.period_range("1969-11-03", periods=3, freq=frequency)
    pd.DataFrame({"p": periods}).to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path)["p"].cast(pl.Datetime).to_list() == periods.to_timestamp().to_list()


def test_what_is_not_parquet_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="No Parquet file"):
        open_dataset(tmp_path / "*.parquet")
    (tmp_path / "a.csv").write_text("x\n1\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"a\.csv is not Parquet"):
        open_dataset(tmp_path / "*.csv")
    (tmp_path / "b.parquet").write_bytes(b"PAR1 and no more")
    with pytest.raises(InputError, match=r"b\.parquet is damaged"):
        open_dataset(tmp_path)
