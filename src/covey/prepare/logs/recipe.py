"""How a log is summed up. A model keeps this, and sums up each new log in the same way."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import polars as pl

from covey.engine.checks import malformed
from covey.tables.table import Column, Role
from covey.text.catalogue import catalogue
from covey.text.language import LANGUAGES

PARTS = ("date", "amount", "quantity", "price", "refund", "currency", "invoice", "kind", "status", "category")
NUMBERS = ("amount", "quantity", "price", "refund")
MEASURES = ("recency", "frequency", "total", "mean", "tenure", "returns")


@dataclass(frozen=True)
class Recipe:
    """`parts` names the customer's column and that of each of the `PARTS` that the log has.

    `attributes` stay the same for a customer, `outcomes` are added up, and `columns` says how all are read.
    `patterns` tell which cells of "customer" are nobody, of "invoice" and "kind" a return, and of "status" void,
    and which of the void were "returned". Purchases have the `sign`. An invoice's amount may be repeated on
    each line (`per_invoice`), or stand on one (`amount_once`).
    `measures` names the summary's columns, and `shares` that of each main category, in lower case.
    `period` is the first and the last day of the fitted log, counted from 1970 unless it `counts_days` itself.
    Its `stray_days` lay far outside that.
    """

    columns: tuple[Column, ...]
    parts: dict[str, str]
    attributes: tuple[str, ...]
    patterns: dict[str, str]
    sign: int
    per_invoice: bool
    measures: dict[str, str]
    shares: dict[str, str]
    period: tuple[int, int] | None = None
    stray_days: tuple[int, ...] = ()
    outcomes: tuple[str, ...] = ()
    amount_once: bool = False
    ignore_case: bool = False
    currency: str = ""

    def __post_init__(self) -> None:
        named = {*self.parts.values(), *self.attributes, *self.outcomes} <= {one.name for one in self.columns}
        marked = {"status" if key == "returned" else key for key in self.patterns} | {"customer"}
        if not (named and marked <= self.parts.keys() and self.measures.keys() <= set(MEASURES)):
            raise malformed("log")
        try:
            pl.select(pl.lit("").str.contains(pattern).alias(at) for at, pattern in self.patterns.items())
        except pl.exceptions.PolarsError as error:
            raise malformed("patterns") from error

    def for_columns(self, names: Collection[str]) -> "Recipe":
        """The recipe with only these attributes and no outcomes, so that a new log needs no others."""
        attributes = tuple(name for name in self.attributes if name in names)
        columns = tuple(one for one in self.columns if one.name in (*self.parts.values(), *attributes))
        return replace(self, columns=columns, attributes=attributes, outcomes=())

    @property
    def counts_days(self) -> bool:
        """Whether the log has day numbers in place of dates."""
        return any(one.name == self.parts.get("date") and one.role is Role.NUMERIC for one in self.columns)


def translated(name: str, lang: str) -> str:
    """What a language calls a column of a log's summary. Any other name stays as it is.

    >>> translated("recency", "zh"), translated("食品占比", "en"), translated("age", "zh")
    ('距上次消费天数', 'share_食品', 'age')
    """
    for code, template in (pair for other in LANGUAGES for pair in catalogue(other).items()):
        pattern = code.startswith("measure.") and re.escape(template).replace(
            r"\{category\}", "(?P<category>.+)"
        )
        if pattern and (found := re.fullmatch(pattern, name)):
            return catalogue(lang)[code].format(**found.groupdict())
    return name


def amount_columns(parts: dict[str, str]) -> list[str]:
    """The columns whose product is a line's amount."""
    factors = ["amount"] if "amount" in parts else ["quantity", "price"]
    return [parts[part] for part in factors if part in parts]
