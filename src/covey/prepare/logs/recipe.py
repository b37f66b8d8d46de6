"""How a log is summed up. A model keeps this, and sums up each new log in the same way."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import polars as pl

from covey.tables.table import Column, Role

PARTS = ("date", "amount", "quantity", "price", "refund", "invoice", "kind", "status", "category")
MONEY = ("amount", "quantity", "price")
MEASURES = ("recency", "frequency", "total", "mean")


@dataclass(frozen=True)
class Recipe:
    """`parts` names the customer's column and that of each of the `PARTS` that the log has.

    `attributes` are the columns that stay the same for a customer, and `columns` says how all these are read.
    `patterns` tell which cells of "customer" are nobody, of "invoice" and "kind" a return, and of "status" void.
    Purchases have the `sign`, and the amount may be repeated `per_invoice` on each of its lines.
    `measures` names the summary's columns, and `shares` that of each main category, in lower case.
    `period` is the first and the last day of the fitted log, counted from 1970 unless it `counts_days` itself.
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

    def __post_init__(self) -> None:
        named = {*self.parts.values(), *self.attributes} <= {column.name for column in self.columns}
        if not (named and "customer" in self.parts and self.measures.keys() <= set(MEASURES)):
            raise ValueError("The summary of a log does not match its columns.")
        try:
            pl.select(pl.lit("").str.contains(pattern).alias(at) for at, pattern in self.patterns.items())
        except pl.exceptions.PolarsError as error:
            raise ValueError("The summary of a log has a faulty pattern.") from error

    def for_columns(self, names: Collection[str]) -> "Recipe":
        """The recipe with only these attributes, so that a new log needs no others."""
        attributes = tuple(name for name in self.attributes if name in names)
        columns = tuple(one for one in self.columns if one.name in (*self.parts.values(), *attributes))
        return replace(self, columns=columns, attributes=attributes)

    @property
    def counts_days(self) -> bool:
        """Whether the log has day numbers in place of dates."""
        return any(one.name == self.parts.get("date") and one.role is Role.NUMERIC for one in self.columns)

    @property
    def has_amounts(self) -> bool:
        return any(part in self.parts for part in MONEY)
