"""Tables with known groups, read from folders."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.choice.with_groups import Example


def tables_in(folder: Path) -> Iterator[Example]:
    """CSV and Parquet files whose columns named known* are reference partitions, with an empty cell for noise."""
    for path in sorted([*folder.glob("*.csv"), *folder.glob("*.parquet")]):
        table = (
            pl.read_csv(path, infer_schema_length=None) if path.suffix == ".csv" else pl.read_parquet(path)
        )
        known = table.select("^known.*$")
        references = [one.rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1 for one in known]
        yield Example(path.stem, table.drop(known.columns), references)
