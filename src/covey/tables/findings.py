"""Decisions about one column's cells, with the facts that later steps take from them."""

from collections.abc import Iterable
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
import polars as pl

from covey.text import Decision, Remedy

_Fact = TypeVar("_Fact")


class Unread(NamedTuple):
    """So many cells were written in but could not be read, like the `example`."""

    number: int
    example: str

    @classmethod
    def of(cls, cells: pl.Series, rows: np.ndarray) -> Self:
        """Of the cells that the mask `rows` marks."""
        return cls(int(rows.sum()), str(cells[int(rows.argmax())]))


class Ambiguous(NamedTuple):
    """The cells read in two ways, and one was chosen. It may take a mark for that of `thousands`."""

    thousands: str = ""


class Finding(Decision, Generic[_Fact]):
    """A decision about a `column`, and any `fact` behind it. In each part of a table it has the same `topic`."""

    def __init__(
        self, code: str, option: str = "", fact: Any = None, /, *, column: str, **fields: Any
    ) -> None:
        super().__init__(code, option, column=column, **fields)
        self.fact: _Fact = fact
        self.column, self.columns, self.topic = column, (column,), (code, column)

    def remedied(self, *remedies: Remedy) -> Self:
        return self.about(self.columns, *remedies)


def findings(decisions: Iterable[Decision], kind: type[_Fact]) -> list[Finding[_Fact]]:
    """The decisions that have this kind of fact."""
    return [one for one in decisions if isinstance(one, Finding) and isinstance(one.fact, kind)]
