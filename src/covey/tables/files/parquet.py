"""A table in many Parquet files, or in one too large to hold, as slices that can be read one at a time."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from covey.engine.memory import budget
from covey.engine.rows import is_dask
from covey.tables.files.arrow import any_time_zone, ordered_types, rare_dates
from covey.tables.files.sheet import check_size
from covey.text import Message, say

MARK = "covey"  # the key, in a file's metadata, by which covey knows that it wrote the file
_SLICE_CELLS, _SLICE_ROWS = 5_000_000, 500_000
_WORD_CELLS = 8  # a word takes more room than a number, and becomes several indicators
_LOGS = ("_delta_log/*", "metadata/*.metadata.json", ".hoodie/*")  # of Delta Lake, Iceberg and Hudi
_SAVED_INDEX = re.compile(r"__(null_dask_index|index_level_\d+)__")


@dataclass(frozen=True)
class Slice:
    """`n_rows` rows of a file from `start`. `keys` are the columns that its folders' names give."""

    path: Path
    name: str
    start: int
    n_rows: int
    keys: dict[str, str | None]

    def read(self, schema: dict[str, pl.DataType]) -> pl.DataFrame:
        """These columns, with these types."""
        with _scanning(self.path, self.keys) as scan:
            frame = scan.slice(self.start, self.n_rows).select(pl.selectors.by_name(*schema)).collect()
            return pl.DataFrame([frame.get_column(name).cast(dtype) for name, dtype in schema.items()])


@dataclass(frozen=True)
class Dataset:
    """The `files` that `path` stands for, with the `schema` that holds them all."""

    path: str
    files: list[Path]
    schema: dict[str, pl.DataType]
    slices: list[Slice]


def is_partitioned(source: Any) -> bool:
    """Whether `source` is a Dask collection, a folder, a pattern, or a Parquet file too large to hold."""
    if not isinstance(source, str | os.PathLike):
        return is_dask(source) or isinstance(source, Dataset)
    path = Path(source).expanduser().absolute()
    if not _is_parquet(path):
        return path.is_dir() or _root(path) != path
    schema, n_rows = _survey(path, {})
    try:
        check_size(len(schema), 8 * len(schema) * n_rows)
    except MemoryError:
        return True
    return False


def path_of(source: Any) -> str | None:
    """The file, the folder or the pattern that a table is in, as the user wrote it."""
    if isinstance(source, Dataset):
        return source.path
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def base_name(source: str | os.PathLike[str]) -> str:
    """A short name for a file, a folder or a pattern.

    >>> base_name("data/sales.csv.gz"), base_name("data/parts/*.parquet")
    ('sales', 'parts')
    """
    return Path(os.path.normpath(_root(Path(source)).absolute())).name.partition(".")[0] or "table"


def open_dataset(source: str | os.PathLike[str]) -> Dataset:
    """Find the files and check that they have the same columns. Only their footers are read."""
    path = Path(source).expanduser().absolute()
    root = _root(path)
    files, schemas, sizes = _find(path, root), {}, {}
    for file in files:
        schema, n_rows = _survey(file, _keys(file, root))
        if n_rows:  # a file without rows often has arbitrary types
            schemas[_name(file, root)], sizes[file] = schema, n_rows
    if not sizes:
        raise ValueError(say("unreadable.no_rows"))
    schema = _common_schema(schemas)
    width = sum(1 if dtype.is_numeric() or dtype.is_temporal() else _WORD_CELLS for dtype in schema.values())
    most, slices = rows_within(_SLICE_CELLS, width, _SLICE_ROWS), []
    for file, n_rows in sizes.items():
        count = -(-n_rows // most)
        for start, stop in pairwise(n_rows * at // count for at in range(count + 1)):
            slices.append(Slice(file, _name(file, root), start, stop - start, _keys(file, root)))
    return Dataset(os.fspath(source), files, schema, slices)


@any_time_zone()
def read_columnar(path: Path) -> pl.DataFrame:
    """All of one Parquet or Arrow file, as a frame."""
    parquet = _is_parquet(path)
    with path.open("rb") as file:
        scan = pl.scan_parquet(file) if parquet else pl.scan_ipc(file)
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
    except (OSError, pl.exceptions.PolarsError):
        return False
    return True


def _is_parquet(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _root(path: Path) -> Path:
    """The path up to its first wildcard."""
    return next(
        part for part in (path, *path.parents) if part.exists() or glob.escape(str(part)) == str(part)
    )


def _name(file: Path, root: Path) -> str:
    return file.name if file == root else file.relative_to(root).as_posix()


def _find(path: Path, root: Path) -> list[Path]:
    """The files in the order of their names, with part-2 before part-10."""
    matches = filter(Path.exists, [path]) if path == root else root.glob(str(path.relative_to(root)))
    found = set()
    for match in matches:
        inside = [file for file in match.rglob("*") if file.suffix == ".parquet" or _is_parquet(file)]
        found |= {file for file in [match, *inside] if not file.is_dir()}
    # Writers keep their own records under names such as _SUCCESS, and covey may have put results there.
    files = [
        file for file in found if not re.search(r"(^|/)[._][^/=]*(/|$)", _name(file, root)) or file == root
    ]
    results = {folder for folder in {file.parent for file in files} - {root} if is_marked(folder)}
    files = [file for file in files if file.parent not in results] or files
    if not files:
        raise FileNotFoundError(say("unreadable.no_parquet", path=path))
    for folder in {folder for file in files if file != root for folder in file.parents}:
        if any(next(folder.glob(log), None) for log in _LOGS):
            raise ValueError(say("unreadable.logged_table", folder=folder))
    return sorted(files, key=lambda file: (re.sub(r"\d+", lambda run: run[0].zfill(20), str(file)), file))


def _keys(file: Path, root: Path) -> dict[str, str | None]:
    """The columns of a layout such as year=2024/part-0.parquet."""
    pairs = (unquote(part).split("=", 1) for part in file.relative_to(root).parts[:-1] if "=" in part)
    return {name: None if value == "__HIVE_DEFAULT_PARTITION__" else value for name, value in pairs}


@contextmanager
def _scanning(path: Path, keys: dict[str, str | None]) -> Iterator[pl.LazyFrame]:
    try:
        with any_time_zone():
            scan, _ = rare_dates(pl.scan_parquet(path, glob=False, hive_partitioning=False))
            own = scan.collect_schema()
            yield scan.with_columns(
                pl.lit(keys[name], pl.String).alias(name) for name in keys if name not in own
            )
    except pl.exceptions.PolarsError as error:
        raise ValueError(say("unreadable.damaged", file=path.name)) from error


def _survey(path: Path, keys: dict[str, str | None]) -> tuple[dict[str, pl.DataType], int]:
    """A file's columns, without the row numbers that pandas and Dask save, and its number of rows."""
    if path.suffix != ".parquet" and not _is_parquet(path):
        raise ValueError(say("unreadable.not_parquet", file=path.name))
    with _scanning(path, keys) as scan:
        columns = scan.collect_schema().items()
        schema = {
            name: kind for name, kind in columns if not (kind.is_integer() and _SAVED_INDEX.match(name))
        }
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
    first, columns = next(iter(schemas.items()))
    for file, own in schemas.items():
        lacks, adds = (
            [name for name in columns if name not in own],
            [name for name in own if name not in columns],
        )
        if lacks or adds:
            code = "other_columns" if lacks and adds else "lacks_columns" if lacks else "adds_columns"
            raise ValueError(say(f"unreadable.{code}", file=file, first=first, lacks=lacks, adds=adds))
    return {name: _common_type(name, {own[name]: file for file, own in schemas.items()}) for name in columns}


def _common_type(name: str, files: dict[pl.DataType, str]) -> pl.DataType:
    """`files` names a file for each type that a column has."""
    dtypes: Sequence[pl.DataType] = [dtype for dtype in files if dtype != pl.Null] or [pl.String()]
    kinds = {_kind(dtype): files.get(dtype) for dtype in dtypes}
    if len(kinds) > 1:
        where = [
            Message(f"stored.{kind}", detail=detail, file=file) for (kind, detail), file in kinds.items()
        ]
        raise ValueError(say("unreadable.mixed_types", column=name, kinds=where))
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
