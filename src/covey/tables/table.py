"""A table that has been read: typed columns, what each one means, and the cells as they were written."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from covey.engine.checks import malformed
from covey.tables.names import suggests
from covey.tables.role import Role as Role
from covey.text import Decision, InputError, Message, say

_ROLES = frozenset(Role)


@dataclass(frozen=True)
class Column:
    """What a column means, and how to read it again in the same way.

    `levels` holds the names of an ordinal column of words from lowest to highest, of an asymmetric column
    with "present" last, and of a nominal column's commonest values. `decimal` is the decimal mark,
    `day_first` says how to take a date such as 01/02/2024 if any date showed it, and `unit` is what stood
    beside the numbers ("s" for durations, and "local" or "UTC" for times). `reason` is the key
    of a sentence in the catalogue's section ``role_reason``. The `missing_codes` count as missing values.

    A derived column is worked out from its written `sources` by a `rule` of `schema/apply.py`, with these `terms`.
    One of several that answer one question has a `share` of its weight. A file may give a column a `label`, and
    pair its codes with `value_labels`. `multiples` says whether 2m is two million, if any cell showed it. If none
    did, a model gives the `size` of the largest number that it saw.

    It is clustered on with a `weight`, unless it is `left_out` for a reason in that section of the catalogue.
    No guess may change what the user has `fixed`: its "role", its "missing" codes, its "use" or its "weight".
    """

    name: str
    role: Role
    missing: int = 0
    reason: str = ""
    levels: tuple[str, ...] = ()
    decimal: str = "."
    day_first: bool | None = None
    unit: str = ""
    missing_codes: tuple[str, ...] = ()
    rule: str = ""
    sources: tuple["Column", ...] = ()
    terms: tuple[str, ...] = ()
    share: float = 1.0
    label: str = ""
    value_labels: tuple[tuple[str, str], ...] = ()
    multiples: bool | None = None
    size: float = 0.0
    left_out: str = ""
    weight: float = 1.0
    fixed: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if self.role not in _ROLES or self.decimal not in (".", ","):
            raise malformed("decimal" if self.role in _ROLES else "role")
        object.__setattr__(self, "role", Role(self.role))
        if not 0 < self.share <= 1 or bool(self.rule) != bool(self.sources):
            raise malformed("rule" if 0 < self.share <= 1 else "share")
        if len(set(self.levels)) < len(self.levels):
            raise InputError(say("unreadable.repeated_level", column=self.name))

    @property
    def is_asked(self) -> bool:
        """Whether the user gave the role."""
        return self.reason == "asked"

    @property
    def is_duration(self) -> bool:
        """Whether its numbers are seconds."""
        return self.unit == "s"

    @property
    def why(self) -> Message:
        """The reason for the role, for the user to read."""
        return Message(f"role_reason.{self.reason}")


@dataclass(frozen=True, eq=False)
class Table:
    """One row per input row, in the original units.

    In `frame`, numbers are integers or floats, dates are dates or datetimes, ordered words are an Enum,
    and other words are strings. A category that was written as numbers keeps them. Every missing value is a null.
    `cell_batches()` yields the input as it was written, some rows at a time, so that a large file can be
    copied without being held in memory as text. `headerless` marks a file whose columns had no names.
    `weighted_by` names the column that says how much each row counts, if they do not all count alike.
    `amounts` are the columns that add up, if the user has named them. `lines` has the line of each row of a file.
    `is_triangle` says that the input was one triangle of distances, which has been mirrored.
    """

    frame: pl.DataFrame
    columns: dict[str, Column]
    cell_batches: Callable[[], Iterable[pl.DataFrame]]
    name: str = "table"
    decisions: list[Decision] = field(default_factory=list)
    headerless: bool = False
    weighted_by: str | None = None
    amounts: Sequence[str] | None = None
    lines: np.ndarray | None = None
    is_triangle: bool = False

    @property
    def n_rows(self) -> int:
        return self.frame.height

    @cached_property
    def derived(self) -> dict[str, list[str]]:
        """For each written column that other columns have taken the place of, their names."""
        found: dict[str, list[str]] = {}
        for name, column in self.columns.items():
            for source in column.sources:
                if source.name != name:
                    found.setdefault(source.name, []).append(name)
        return found

    @property
    def n_columns(self) -> int:
        """How many columns there are, without those that others have taken the place of."""
        return sum(name not in self.derived or not one.left_out for name, one in self.columns.items())

    @property
    def weights(self) -> np.ndarray | None:
        return None if self.weighted_by is None else self.numbers(self.weighted_by)

    def sizes(self, codes: np.ndarray, k: int = 0) -> np.ndarray:
        """The weight, or else the number, of the rows with the code -1, and then of those with each other."""
        return np.bincount(codes + 1, self.weights, k + 1)

    @property
    def row_ids(self) -> pl.Series | None:
        """The id column that names the rows best. One that is excluded does not, nor a form's record of a device."""

        def merit(column: Column) -> tuple[bool, bool, bool, int]:
            count, reason = self.frame[column.name].drop_nulls().n_unique(), column.reason
            return count >= 0.9 * self.n_rows, reason != "contact", reason != "counter", count

        ids = [one for one in self.columns.values() if one.role is Role.ID and one.left_out != "excluded"]
        named = (one for one in ids if one.is_asked or not suggests(one.name, "device"))
        best = max((one for one in named if 2 * one.missing <= self.n_rows), key=merit, default=None)
        return self.frame[best.name] if best and any(merit(best)[:2]) else None

    @property
    def used(self) -> list[str]:
        """The columns that are not left out."""
        return [name for name, column in self.columns.items() if not column.left_out]

    def with_columns(self, columns: Iterable[Column], *decisions: Decision) -> "Table":
        """The same values, described by these columns. New ones come last, so that positions hold."""
        described = self.columns | {column.name: column for column in columns}
        return replace(self, columns=described, decisions=[*self.decisions, *decisions])

    def place(self, row: int) -> Message:
        """Where the user will find a row: on its line, by its id if it sums up others, or else by its number."""
        if (first := next(iter(self.columns.values()), None)) and first.reason == "of_log":
            return Message("place.customer", column=first.name, name=self.frame[first.name][row])
        if self.lines is None:
            return Message("place.row", number=row + 1)
        return Message("place.line", number=int(self.lines[row]))

    def cells(self) -> pl.DataFrame:
        """Every input row and column, exactly as it was written."""
        return pl.concat(self.cell_batches())

    def numbers(self, name: str) -> np.ndarray:
        """A column as floats with NaN for a missing value. Ordered words count from 0, dates in days from 1970."""
        values = self.frame.get_column(name)
        dtype = values.dtype
        if isinstance(dtype, pl.Float64):
            return values.to_numpy()
        if dtype.is_temporal():
            values = values.cast(pl.Datetime("us")).dt.epoch("us") / 86_400e6
        elif isinstance(dtype, pl.Enum):
            values = values.to_physical()
        return values.cast(pl.Float64).to_numpy()

    def words(self, name: str) -> pl.Series:
        """A column as the names of its levels, so that the codes 1, 1.0 and "1" are all "1"."""
        return as_words(self.frame[name])

    def take(self, indices: np.ndarray) -> "Table":
        """The rows at these positions, or where this mask is true, with the same columns."""
        positions = np.arange(self.n_rows)[indices]

        def cell_batches() -> Iterator[pl.DataFrame]:
            yield self.cells()[positions]

        return replace(self, frame=self.frame[positions], cell_batches=cell_batches, lines=None)


def tally(values: pl.Series) -> pl.DataFrame:
    """Each "level" and its "count", with the commonest first."""
    counts = values.drop_nulls().alias("level").value_counts()
    return counts.sort(["count", "level"], descending=[True, False])


def present(column: pl.Series) -> np.ndarray:
    """The numbers that are not null."""
    if column.dtype == pl.Float64:
        x = column.to_numpy()
        return x[~np.isnan(x)] if column.has_nulls() else x
    column = column.drop_nulls() if column.has_nulls() else column
    return (column.cast(pl.Int8) if column.dtype == pl.Boolean else column).to_numpy()


def as_words(values: pl.Series) -> pl.Series:
    """Values as strings, with whole floats written as integers."""
    words = values.cast(pl.String)
    return words.str.strip_suffix(".0") if values.dtype.is_float() else words


def locate(cells: pl.Series, rows: np.ndarray, place: Callable[[int], Message]) -> Message:
    """The first of the `cells` that the mask `rows` marks, its `place`, and how many more there are."""
    row, more = int(rows.argmax()), int(rows.sum()) - 1
    cell = "" if cells[row] is None else cells[row]
    return Message("place.cells" if more else "place.cell", place=place(row), cell=cell, more=more)
