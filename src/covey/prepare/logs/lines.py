"""A log in memory. `parts.py` has the same for a log on Dask."""

from dataclasses import replace
from typing import Any

import polars as pl

from covey.prepare.logs.recipe import Recipe
from covey.prepare.logs.totals import LineCounts, count_lines, of_customers, totals, typed_lines
from covey.tables.files.sheet import Sheet
from covey.tables.files.source import load_sheet
from covey.tables.read import load_table, origin_of
from covey.text import Decision

SAMPLE_LINES = 100_000
_OF_CELLS = ("day_first", "missing")  # the reading options that only typing needs


class Lines:
    """The cells of a log, of which only the columns that a recipe needs are ever given types."""

    def __init__(self, source: Any, reading: dict[str, Any]) -> None:
        self.reading = {name: value for name, value in reading.items() if name in ("decimal", *_OF_CELLS)}
        opening = {name: value for name, value in reading.items() if name not in _OF_CELLS}
        if opening.keys() <= {"decimal"} and (cells := origin_of(source)):
            self.name, self.sheet = cells.name, cells.sheet
            given = {"entries": cells.entries, "decimal": cells.given[0], "day_first": cells.given[1]}
            self.reading = given | self.reading
        else:
            self.name, self.sheet = load_sheet(source, **opening)
        self.columns = self.sheet.frame.columns

    def sample(self, by: str) -> Sheet:
        """All the lines of some customers."""
        sheet, kept = self.sheet, sampled(self.sheet.frame[by], self.sheet.frame.height)
        lines = None if sheet.lines is None else sheet.lines[kept]
        stored = {name: numbers[kept] for name, numbers in sheet.stored.items()}
        return replace(sheet, frame=sheet.frame[kept], lines=lines, stored=stored)

    def count(self, recipe: Recipe, as_of: int | None) -> tuple[LineCounts, list[Decision]]:
        """Count all the lines, and say how they were read."""
        table = load_table(self.sheet, like=recipe.columns, **self.reading)
        self._lines = typed_lines(table.frame, recipe, as_of)
        return count_lines(self._lines), table.decisions

    def totals(self, recipe: Recipe, as_of: int | None) -> pl.DataFrame:
        """Each customer's totals, after the `count`."""
        return totals(of_customers(self._lines, recipe), recipe)


def sampled(customers: pl.Series, n_lines: int) -> pl.Series:
    """The positions of a sample among some of a log's `n_lines`. Whether a line is in it depends on its customer."""
    step = n_lines // SAMPLE_LINES + 1
    rows = (customers.hash() % step == 0).arg_true()
    if len(rows) < len(customers) / step / 10:  # there are too few customers to choose among
        rows = pl.int_range(0, len(customers), step, eager=True)
    return rows.gather_every(len(rows) // (4 * SAMPLE_LINES) + 1)
