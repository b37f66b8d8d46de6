"""Turn rows of uneven length into columns, mending a shifted row where only one reading makes sense."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from covey.tables.layout import Layout, Record, kind_of, left_out
from covey.text import Decision, say

_SUBTOTAL = re.compile(r"\s*(sub-? ?total|小\s*计)[:：]?\s*", re.IGNORECASE)
_HABIT = 3  # this many short rows are a way of saving, and fewer are an accident


@dataclass
class RowFitter:
    """Collects what had to be done to a file's rows, one run of them at a time."""

    layout: Layout
    separator: str = ""
    notes: list[Record] = field(default_factory=list)
    padded: list[int] = field(default_factory=list)
    rejoined: list[int] = field(default_factory=list)
    short: list[Record] = field(default_factory=list)

    def columns(self, records: list[Record]) -> tuple[pl.DataFrame, np.ndarray]:
        """These rows as columns of text, with null for an empty cell, and their lines."""
        names = self.layout.names
        spare = bool(self.separator) and self.layout.spare
        rows: list[Sequence[str]] = []
        lines = []
        for record in records:
            cells = record.cells
            if self._is_note(record) or (rows and _closes_group(cells, rows[-1])):
                self.notes.append(record)
                continue
            if len(cells) != len(names) or (spare and cells[-1].strip() and self.layout.misfits(cells)):
                cells = self._fit(record, records)
            rows.append(cells)
            lines.append(record.line)
        by_column = pl.Series(
            [cell or None for column in zip(*rows, strict=True) for cell in column], dtype=pl.String
        )
        series = [by_column.slice(at * len(rows), len(rows)).alias(name) for at, name in enumerate(names)]
        return pl.DataFrame(series), np.array(lines, dtype=np.int64)

    def decisions(self) -> list[Decision]:
        """What was done, once every row has been seen."""
        if 0 < len(self.short) < _HABIT:
            raise self._shifted(self.short[0])
        decisions = [left_out(self.notes, "reading.within")] if self.notes else []
        short = [record.line for record in self.short]
        found = {"reading.padding": self.padded, "doubt.rejoined": self.rejoined, "doubt.short_rows": short}
        decisions += [Decision(code, lines=at, separator=self.separator) for code, at in found.items() if at]
        return decisions

    def _is_note(self, record: Record) -> bool:
        cells, names = record.cells, self.layout.names
        if len(cells) != len(names) and (record.is_comment() or (len(cells) == 1 and cells[0][0] == "#")):
            return True
        if len(names) > 1 and cells[-1] == names[-1] and list(cells) == names:
            return True
        return _SUBTOTAL.fullmatch(cells[0] or cells[min(1, len(cells) - 1)]) is not None

    def _fit(self, record: Record, others: list[Record]) -> Sequence[str]:
        cells, layout = list(record.cells), self.layout
        width = len(layout.names)
        if len(cells) > width and self.separator == "\t" and len(record.filled()) == width:
            self.padded.append(record.line)
            return record.filled()
        if not layout.misfits(cells) and not "".join(cells[width:]).strip():
            if "number" in layout.kinds[len(cells) :] or len(cells) == 1:
                self.short.append(record)
            return (cells + [""] * width)[:width]
        if len(cells) >= width and (joined := self._rejoin(cells, others)):
            self.rejoined.append(record.line)
            return joined
        raise self._shifted(record)

    def _rejoin(self, cells: list[str], others: list[Record]) -> list[str] | None:
        """The row with two neighbouring texts joined, if one such pair fits the other rows best."""
        width, scored = len(self.layout.names), []
        words = [at for at, kind in enumerate(self.layout.kinds) if kind == "word"]
        if self.separator.isspace() or "".join(cells[width + 1 :]).strip():
            return None
        seen = Counter(
            pair for other in others[:300] if other.cells != cells for pair in enumerate(other.cells)
        )
        for at in words:
            pair = cells[at : at + 2]
            row = [*cells[:at], self.separator.join(pair), *cells[at + 2 :], ""][:width]
            if [*map(kind_of, pair)] == ["word", "word"] and not self.layout.misfits(row):
                scored.append((sum(seen[column, row[column]] for column in words), row))
        scored.sort(reverse=True)
        return scored[0][1] if len(scored) == 1 or (scored and scored[0][0] > scored[1][0]) else None

    def _shifted(self, record: Record) -> ValueError:
        found, width = len(record.cells), len(self.layout.names)
        code = "unreadable.short_row" if found < width else "unreadable.long_row"
        text = self.separator.join(record.cells)
        return ValueError(
            say(code, line=record.line, text=text, found=found, width=width, separator=self.separator)
        )


def _closes_group(cells: Sequence[str], above: Sequence[str]) -> bool:
    """Whether a row is the "East Total" that a spreadsheet puts under the rows of "East"."""
    return any(
        cell.endswith((" Total", " 汇总")) and cell.rpartition(" ")[0] == group
        for cell, group in zip(cells[:3], above, strict=False)
    )
