"""A table in many Parquet files, or in one too large to hold, as slices that can be read one at a time."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import polars as pl

from covey.engine.memory import budget
from covey.engine.rows import is_dask
from covey.tables.files.arrow import any_time_zone, ordered_types, rare_dates
from covey.tables.files.sheet import check_size
from covey.text import InputError, Message, say

MARK = "covey"  # the key, in a file's metadata, by which covey knows that it wrote the file
POLARS_ERRORS = pl.exceptions.PolarsError, pl.exceptions.PanicException  # a damaged footer may cause either
_SLICE_CELLS, _SLICE_ROWS = 5_000_000, 500_000
_WORD_CELLS = 8  # a word takes more room than a number, and becomes several indicators
_LOGS = ("_delta_log/*", "metadata/*.metadata.json", ".hoodie/*")  # of Delta Lake, Iceberg and Hudi
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"
_SAVED_INDEX = re.compile(r"__(null_dask_index|index_level_\d+)__")


@dataclass(frozen=True)
class Slice:
    """`n_rows` rows of a file from `start`. Its `name` is its path within the dataset."""

    path: Path
    name: str
    start: int
    n_rows: int

    def read(self, schema: dict[str, pl.DataType]) -> pl.DataFrame:
        """These columns, with these types."""
        with _scanning(self.path, self.name) as scan:
            frame = scan.slice(self.start, self.n_rows).select(pl.selectors.by_name(*schema)).collect()
            return pl.DataFrame([frame.get_column(name).cast(dtype) for name, dtype in schema.items()])


@dataclass(frozen=True)
class ParquetFiles:
    """The `files` that `path` stands for, with the `schema` that holds them all."""

    path: str
    files: list[Path]
    schema: dict[str, pl.DataType]
    slices: list[Slice]


def as_path(source: str | os.PathLike[str]) -> Path:
    """The absolute path. Unlike `Path.expanduser`, it accepts a name such as ~old.csv."""
    return Path(os.path.expanduser(source)).absolute()  # noqa: PTH111


def is_partitioned(source: Any) -> bool:
    """Whether `source` is a Dask collection, a folder, a pattern, or a Parquet file too large to hold."""
    if not isinstance(source, str | os.PathLike):
        return is_dask(source) or isinstance(source, ParquetFiles)
    path = as_path(source)
    if not _is_parquet(path):
        return path.is_dir() or _root(path) != path
    schema, n_rows = _survey(path, "")
    try:
        check_size(len(schema), 8 * len(schema) * n_rows)
    except MemoryError:
        return True
    return False


def path_of(source: Any) -> str | None:
    """The file, the folder or the pattern that a table is in, as the user wrote it."""
    if isinstance(source, ParquetFiles):
        return source.path
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def base_name(source: str | os.PathLike[str]) -> str:
    """A short name for a file, a folder or a pattern.

    >>> base_name("data/sales.csv.gz"), base_name("data/parts/*.parquet")
    ('sales', 'parts')
    """
    return Path(os.path.normpath(_root(Path(source)).absolute())).name.partition(".")[0] or "table"


def open_dataset(source: str | os.PathLike[str]) -> ParquetFiles:
    """Find the files and check that they have the same columns. Only their footers are read."""
    path = as_path(source)
    files = _find(path)
    surveys = {name: _survey(file, name) for name, file in files.items()}
    # A file without rows often has arbitrary types.
    schema = _common_schema({name: own for name, (own, n_rows) in surveys.items() if n_rows})
    width = sum(1 if dtype.is_numeric() or dtype.is_temporal() else _WORD_CELLS for dtype in schema.values())
    most, slices = rows_within(_SLICE_CELLS, width, _SLICE_ROWS), []
    for name, (_, n_rows) in surveys.items():
        edges = np.linspace(0, n_rows, -(-n_rows // most) + 1, dtype=int).tolist()
        slices += [Slice(files[name], name, start, stop - start) for start, stop in pairwise(edges)]
    return ParquetFiles(os.fspath(source), list(files.values()), schema, slices)


@any_time_zone()
def read_columnar(path: Path) -> pl.DataFrame:
    """All of one Parquet or Arrow file, as a frame."""
    with path.open("rb") as file:
        scan = pl.scan_parquet(file) if _is_parquet(path) else pl.scan_ipc(file)
        schema = scan.collect_schema()
        check_size(len(schema), 8 * len(schema) * scan.select(pl.len()).collect().item())
        return scan.collect().cast(_ordered_types(path, schema))


def rows_within(cells: int, width: int, most: int) -> int:
    """How many rows make so many `cells`, or fewer if memory is short, from 1,000 up to `most`."""
    return max(1000, min(most, min(cells, budget() // 64) // max(width, 1)))


def is_marked(path: Path) -> bool:
    """Whether covey wrote this Parquet file, or every file in this folder."""
    try:
        files = list(path.iterdir()) if path.is_dir() else [path]
        for name in files:
            with name.open("rb") as file:
                if MARK not in pl.read_parquet_metadata(file):
                    return False
    except (OSError, *POLARS_ERRORS):
        return False
    return True


def _is_parquet(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _root(path: Path) -> Path:
    """The path up to its first wildcard."""
    return next(one for one in (path, *path.parents) if one.exists() or glob.escape(str(one)) == str(one))


def _find(path: Path) -> dict[str, Path]:
    """The files by their names within the dataset, in order, with part-2 before part-10."""
    if path.is_file():
        return {path.name: path}
    root, found = _root(path), set()
    if any("**" in part and part != "**" for part in path.relative_to(root).parts):
        raise InputError(say("unreadable.bad_pattern", path=path))
    for match in filter(Path.exists, [path]) if path == root else root.glob(str(path.relative_to(root))):
        inside = [file for file in match.rglob("*") if file.suffix == ".parquet" or _is_parquet(file)]
        found |= {file.relative_to(root).as_posix() for file in [match, *inside] if not file.is_dir()}
    # Writers keep their own records under names such as _SUCCESS, and covey may have put results there.
    names = sorted(found, key=lambda name: (re.sub(r"\d+", lambda run: run[0].zfill(20), name), name))
    files = {name: root / name for name in names if not re.search(r"(^|/)[._][^/=]*(/|$)", name)}
    if not files:
        raise FileNotFoundError(say("unreadable.no_parquet", path=path))
    for folder in {folder for file in files.values() for folder in file.parents}:
        if any(next(folder.glob(log), None) for log in _LOGS):
            raise InputError(say("unreadable.logged_table", folder=folder))
    results = set(filter(is_marked, {file.parent for file in files.values()} - {root}))
    return {name: file for name, file in files.items() if file.parent not in results} or files


@contextmanager
def _scanning(path: Path, name: str) -> Iterator[pl.LazyFrame]:
    """A file, with the columns that the folders in a `name` such as year=2024/part-0.parquet give."""
    keys = dict(unquote(folder).split("=", 1) for folder in name.split("/")[:-1] if "=" in folder)
    try:
        with any_time_zone():
            scan, _ = rare_dates(pl.scan_parquet(path, glob=False, hive_partitioning=False))
            given = {key: pl.lit(keys[key]) for key in keys if key not in scan.collect_schema()}
            yield scan.with_columns(**{key: one.replace(_NO_KEY, None) for key, one in given.items()})
    except POLARS_ERRORS as error:
        raise InputError(say("unreadable.damaged", file=path.name)) from error


def _survey(path: Path, name: str) -> tuple[dict[str, pl.DataType], int]:
    """A file's columns, without the row numbers that pandas and Dask save, and its number of rows."""
    if path.suffix != ".parquet" and not _is_parquet(path):
        raise InputError(say("unreadable.not_parquet", file=path.name))
    with _scanning(path, name) as scan:
        columns = scan.collect_schema().items()
        schema = {key: kind for key, kind in columns if not (kind.is_integer() and _SAVED_INDEX.match(key))}
        return schema | _ordered_types(path, schema), scan.select(pl.len()).collect().item()


def _ordered_types(path: Path, schema: dict[str, pl.DataType]) -> dict[Any, Any]:
    """Polars drops the order of a category. The first row of each row group comes with all its levels."""
    if not (names := [name for name, dtype in schema.items() if dtype == pl.Categorical]):
        return {}
    from pyarrow import feather, parquet

    if not _is_parquet(path):
        return ordered_types(feather.read_table(path, names).to_batches())
    with parquet.ParquetFile(path) as file:
        groups = (islice(file.iter_batches(1, [group], names), 1) for group in range(file.num_row_groups))
        return ordered_types(chain.from_iterable(groups))


def _common_schema(schemas: dict[str, dict[str, pl.DataType]]) -> dict[str, pl.DataType]:
    """The first file's columns, each with a type that holds it in every file."""
    if not schemas:
        raise InputError(say("unreadable.no_rows"))
    first, columns = next(iter(schemas.items()))
    for file, own in schemas.items():
        lacks, adds = sorted(columns.keys() - own), sorted(own.keys() - columns)
        if lacks or adds:
            code = "other_columns" if lacks and adds else "lacks_columns" if lacks else "adds_columns"
            raise InputError(say(f"unreadable.{code}", file=file, first=first, lacks=lacks, adds=adds))
    return {name: _common_type(name, {own[name]: file for file, own in schemas.items()}) for name in columns}


def _common_type(name: str, files: dict[pl.DataType, str]) -> pl.DataType:
    """`files` names a file for each type that a column has."""
    dtypes = [dtype for dtype in files if dtype != pl.Null] or [pl.String()]
    kinds = {_kind(dtype): files.get(dtype) for dtype in dtypes}
    if len(kinds) > 1:
        where = [Message(f"stored.{kind}", detail=more, file=file) for (kind, more), file in kinds.items()]
        raise InputError(say("unreadable.mixed_types", column=name, kinds=where))
    if ("text", "") in kinds and len(dtypes) > 1:
        return pl.String()
    empty = [pl.DataFrame(schema={"column": dtype}) for dtype in dtypes]
    return pl.concat(empty, how="vertical_relaxed").dtypes[0]


def _kind(dtype: pl.DataType) -> tuple[str, str]:
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return "text", ""
    if dtype in (pl.Date, pl.Datetime):
        return ("zoned_dates", zone) if (zone := getattr(dtype, "time_zone", None)) else ("dates", "")
    return ("numbers", "") if dtype.is_numeric() else ("other", str(dtype))
