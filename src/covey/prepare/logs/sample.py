"""A sample with all the lines of some customers, in which to find what each column of a log is for."""

import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from covey.prepare.logs.recipe import PARTS
from covey.prepare.logs.totals import matches
from covey.tables.names import find_column, name_key
from covey.tables.table import Table
from covey.text import Decision, Message, Remedy, remedy

_WORDS = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
CELLS: dict[str, str] = _WORDS["cells"]
NEARLY_ALL = 0.98


class LogSample:
    """The lines, the `parts` that the user's `settings` name or that were found so far, and any `doubts`."""

    def __init__(self, table: Table, by: str, settings: Mapping[str, Any]) -> None:
        self.table, self.frame, self.settings = table, table.frame, settings
        self.parts = {"customer": by} | named_parts(settings, table.columns)
        self.attributes = [name for name in self.free if self.is_constant(name, by) is not False]
        self.doubts: list[Decision] = []

    @property
    def free(self) -> list[str]:
        """The columns without a part."""
        return [name for name in self.frame.columns if name not in self.parts.values()]

    @property
    def numbers(self) -> list[str]:
        """The columns of numbers without a part."""
        return [name for name in self.free if self.frame[name].dtype.is_numeric()]

    def take(self, part: str, names: Iterable[str]) -> None:
        """Give a part that is still open to the first of these columns."""
        if part not in self.settings and part not in self.parts and (name := next(iter(names), None)):
            self.parts[part] = name

    def find(self, part: str, names: Iterable[str]) -> None:
        """Give a part to the best named of these columns. One that varies for a customer comes first."""
        named = [name for name in names if is_named(part, name)]
        self.take(part, sorted(named, key=lambda name: (name in self.attributes, rank(part, name), name)))

    def is_constant(self, name: str, key: str) -> bool | None:
        """Whether a column has one value for nearly each value of `key`. None if no `key` repeats."""
        pairs = self.frame.select(key=pl.col(key), value=pl.col(name)).drop_nulls()
        groups = pairs.group_by("key").agg(pl.len(), pl.col("value").n_unique()).filter(pl.col("len") > 1)
        return (groups["value"] == 1).sum() >= NEARLY_ALL * groups.height if groups.height else None

    def is_invoice_total(self, name: str) -> bool:
        """Whether each line of an invoice repeats one value."""
        if (invoice := self.parts.get("invoice")) in (None, name, self.parts.get("date")):
            return False
        repeated = self.frame[invoice].drop_nulls().is_duplicated()
        is_usual = repeated.sum() >= max(10, len(repeated) / 10)  # or some lines were merely saved twice
        return is_usual and name not in self.attributes and bool(self.is_constant(name, invoice))

    def marked(self, name: str, *words: str) -> pl.Series:
        """Which cells of a column are among these kinds of `CELLS`."""
        return matches(self.frame[name], "(?i)^(?:" + "|".join(CELLS[kind] for kind in words) + ")$")


def named_parts(settings: Mapping[str, Any], columns: Collection[str]) -> dict[str, str]:
    """The column of each part that the user's settings name."""
    return {part: find_column(settings[part], columns) for part in PARTS if settings.get(part) is not None}


def as_part(part: str, column: str | None) -> Remedy:
    """The remedy of taking this column for a part of the log, or none."""
    label = Message(
        "remedy.part" if column else "remedy.no_part", column=column, part=Message(f"part.{part}")
    )
    return remedy(label, log={part: column})


def rank(part: str, name: str) -> int | None:
    """How surely a name is that of a part, surest at 0."""
    found = (at for at, pattern in enumerate(_WORDS["names"][part]) if re.search(pattern, name_key(name)))
    return None if is_unlike(part, name) else next(found, None)


def is_unlike(part: str, name: str) -> bool:
    """Whether a name says that its column is something else."""
    return part in _WORDS["unlike"] and bool(re.search(_WORDS["unlike"][part], name_key(name)))


def is_named(part: str, name: str) -> bool:
    """Whether a name has a word of this part."""
    return rank(part, name) is not None


def is_plain(part: str, name: str) -> bool:
    """Whether a name says nothing else. One that does may be of another thing than the sale.

    >>> is_plain("amount", "Order Total"), is_plain("amount", "GST Total"), is_plain("flag", "return_customer")
    (True, False, False)
    """
    return is_named(part, name) and not qualifier(part, name)


def qualifier(part: str, name: str) -> str:
    """What a name says besides the words of this part, and those of any sale."""
    return re.sub("|".join([*_WORDS["names"][part], _WORDS["filler"], " "]), "", name_key(name))


def share(are_so: pl.Series) -> float:
    """The share of the known values that are true."""
    return int(are_so.sum()) / max(1, are_so.count())
