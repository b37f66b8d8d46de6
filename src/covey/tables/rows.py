"""Take the rows of data from a file, leaving out notes and mending a row where only one reading fits."""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from covey.tables.delimited import Piece, Record
from covey.tables.layout import Layout, find_layout, kind_of, left_out
from covey.tables.numbers import MISSING_NUMBER, are_among, decimal_mark
from covey.tables.sheet import Sheet
from covey.text import Decision, say

_AHEAD = 4  # pieces in hand at once: Polars alone leaves threads idle at the start and end of each
_HEAD_CELLS, _TAIL_ROWS = 10_000, 100
_HABIT = 3  # this many short rows are a way of saving, and fewer are an accident
_PLAIN = re.compile(r" *(?!0\d|\d{16})[-+]?\d*(\.\d*)?([eE][-+]?\d+)?|NA")  # 007 is a code
_NOTE = re.compile(
    r"(?i)^([#*©(`†].* |(notes?|sources?|data from|last updated|generated)\b|```|（|注|备注|说明)|: |：|来源"
)


def read_rows(
    pieces: Callable[[], Iterable[Piece]],
    header: bool | None,
    decimal: str | None,
    keep_empty: bool,
    stored: pl.DataFrame | None = None,
) -> Sheet:
    """The table in some `pieces`. With `keep_empty`, a row that has all its cells counts even if they are empty.

    `stored` has a workbook's own numbers, cell for cell.
    """
    first = next(rest := iter(pieces()))
    shape = first.shape()
    n_head = max(10, shape.widths.cumsum().searchsorted(_HEAD_CELLS))
    head = first.records(shape, np.arange(min(n_head, len(shape.lines))))
    layout = find_layout([record for record in head if record.filled()], header)
    layout = layout if stored is None else replace(layout, spare=False)  # a workbook's cells cannot shift
    decimal, usual = decimal or layout.decimal, None if first.separator == ";" else "."

    # Columns that start as plain numbers are never held as text, unless the file is small.
    sample = [row for row in layout.sample if len(row) == len(layout.names) and not first.last]
    columns = dict(enumerate(zip(*sample[:10], *sample[-10:], strict=True)))
    plain = [
        at
        for at, cells in columns.items()
        if layout.kinds[at] == "number" and all(map(_PLAIN.fullmatch, cells))
    ]
    reader = _Reader(layout, first.separator, keep_empty, plain, (decimal or usual) == ".")
    batches = list(reader.read(chain([first], rest)))
    frame = pl.concat((batch.frame for batch in batches), how="vertical_relaxed")
    frame.columns = layout.names
    lines = np.concatenate([batch.lines for batch in batches])

    names = [name for name in layout.names if name not in layout.unnamed or frame[name].count()]
    cells = partial(_cell_batches, replace(reader, plain=[]), pieces, names)
    again = [
        name for at in plain if frame.to_series(at).dtype == pl.String and (name := layout.names[at]) in names
    ]
    unsure = [frame.to_series(at) for at in plain if not decimal_mark(columns[at])]
    if any(map(_may_be_thousands, unsure)):
        again += [values.name for values in unsure if values.dtype == pl.Float64 and values.name in names]
    if again:  # as text, since numbers have lost how they were written
        frame = frame.with_columns(pl.concat(batch[again] for batch in cells()).get_columns())
    frame = frame[names] if len(names) < frame.width else frame
    decisions = [
        *layout.decisions,
        *reader.decisions([one for batch in batches for one in batch.changes], lines),
    ]
    numbers = {} if stored is None else dict(zip(layout.names, stored[lines - 1], strict=False))
    return Sheet(
        frame,
        [frame].copy if first.last else cells,
        lines,
        layout.unnamed,
        decimal,
        usual,
        decisions,
        stored=numbers,
    )


class _Batch(NamedTuple):
    """A piece's rows and their lines, and what was done to each row that did not fit."""

    frame: pl.DataFrame
    lines: np.ndarray
    changes: list[tuple[str, Record]]


@dataclass(frozen=True)
class _Reader:
    """Reads every piece alike. The columns in `plain` come as numbers, wherever that loses nothing."""

    layout: Layout
    separator: str
    keep_empty: bool
    plain: list[int]
    decimal_points: bool

    def read(self, pieces: Iterable[Piece]) -> Iterator[_Batch]:
        waiting: deque[Future[_Batch]] = deque()
        with ThreadPoolExecutor(_AHEAD) as pool:
            for piece in pieces:
                waiting.append(pool.submit(self._read, piece.from_line(self.layout.start)))
                while len(waiting) > _AHEAD * (not piece.last):
                    yield waiting.popleft().result()

    def decisions(self, changes: list[tuple[str, Record]], lines: np.ndarray) -> Iterator[Decision]:
        for change in dict.fromkeys(change for change, _ in changes):
            records = [record for one, record in changes if one == change]
            if change == "doubt.short_rows" and len(records) < _HABIT:
                raise self._shifted(records[0])
            if change in ("within", "below"):
                yield left_out(records, change)
            elif change != "blank":
                yield Decision(change, lines=[record.line for record in records], separator=self.separator)
            elif blank := sum(lines[0] < record.line < lines[-1] for record in records if len(lines)):
                yield Decision("reading.blank_rows", count=int(blank))

    def _read(self, piece: Piece) -> _Batch:
        types = dict.fromkeys(
            self.plain, pl.Float64 if self.decimal_points and b"." in piece.text else pl.Int64
        )
        frame = None
        for attempt in (types, {}):
            with suppress(pl.exceptions.ComputeError):
                frame = piece.frame(len(self.layout.names), attempt) if frame is None else frame
        if frame is not None and self._is_regular(piece, frame):
            lines = (
                piece.line + np.arange(frame.height) if frame.height == piece.n_lines else piece.shape().lines
            )
            batch = _Batch(frame, lines, [])
        else:
            batch = self._mended(piece)
        if any(dtype == pl.String and at in types for at, dtype in enumerate(batch.frame.dtypes)):
            columns = [_as_numbers(cells, types.get(at)) for at, cells in enumerate(batch.frame)]
            return batch._replace(frame=pl.DataFrame(columns))
        return batch

    def _is_regular(self, piece: Piece, frame: pl.DataFrame) -> bool:
        last = frame.to_series(-1)
        if (self.layout.spare and last.count()) or (piece.last and not last.tail(1).count()):
            return False
        return piece.fills(frame) and not any(len(_rows_like(frame, cells)) for cells in self._not_data())

    def _not_data(self) -> list[list[str]]:
        """The cells of an empty row, and of each row of the header, which may come back on every page."""
        width, words = len(self.layout.names), set(self.layout.kinds) == {"word"}
        above = [
            cells
            for _, cells in self.layout.above[-4:]
            if width > 1 and (words or self.layout.compare(cells)[1])
        ]
        return [[*cells, *[""] * width][:width] for cells in [*above, *[[]] * (not self.keep_empty)]]

    def _mended(self, piece: Piece) -> _Batch:
        layout, width = self.layout, len(self.layout.names)
        shape, frame = piece.shape(), piece.frame(width, {}, ragged=True)
        end, changes = self._footer(piece, frame) if piece.last else (frame.height, [])
        odd = (shape.widths != width) | (layout.spare & frame.to_series(-1).is_not_null().to_numpy())
        idle = {row for cells in self._not_data() for row in _rows_like(frame, cells)}
        odd[list(idle)] = True
        rows, mended = np.flatnonzero(odd[:end]), {}
        for row, record in zip(rows, piece.records(shape, rows), strict=True):
            if not record.filled():
                change = "blank"
            elif (row in idle and "".join(record.cells[:width]).strip()) or record.is_comment():
                change = "within"
            else:
                change, cells = self._fitted(record)
                mended[row] = [cell or None for cell in cells]
            changes += [(change, record)] * bool(change)
        kept = np.flatnonzero(~odd[:end])
        frame = pl.concat([frame[kept], pl.DataFrame(list(mended.values()), frame.schema, orient="row")])
        order = np.argsort(kept := np.array([*kept, *mended], dtype=int))
        return _Batch(frame[order], shape.lines[kept[order]], changes)

    def _footer(self, piece: Piece, frame: pl.DataFrame) -> tuple[int, list[tuple[str, Record]]]:
        """How many rows come before the notes below the data, and those notes."""
        rows = np.setdiff1d(np.arange(frame.height), _rows_like(frame, [""] * frame.width))[-_TAIL_ROWS:]
        records, start = piece.records(piece.shape(), rows), len(rows)
        while start > 1 and self._is_sparse(records[start - 1]):
            start -= 1
        # A sparse row may be a thing about which nothing is known, so notes start with one that reads so.
        for at in range(start, len(rows)):
            text, before = records[at].filled()[0], ["".join(record.filled()[:1]) for record in records[:at]]
            if (
                len(records[at].cells) < frame.width
                or (_NOTE.search(text) and not _NOTE.search(before[-1]))
                or (len(text.encode()) > max(30, 2 * max(len(label.encode()) for label in before)))
                or (
                    " " in text and (rows[at] > rows[at - 1] + 1 or self.layout.compare(records[at].cells)[1])
                )
            ):
                return rows[at - 1] + 1, [("below", record) for record in records[at:]]
        return frame.height, []

    def _is_sparse(self, record: Record) -> bool:
        filled, width = record.filled(), len(self.layout.names)
        few = len(record.cells) < width - 1 or len(filled) <= min(2, width // 2)
        return few and bool(filled) and not self.layout.compare(record.cells)[0]

    def _fitted(self, record: Record) -> tuple[str, Sequence[str]]:
        """What has to be done to give a row the table's width, and its cells after that."""
        cells, filled, layout = list(record.cells), record.filled(), self.layout
        width = len(layout.names)
        if len(cells) > width and "".join(cells[width - layout.spare :]).strip():
            used = [
                at
                for at in range(width)
                if any(len(row) == width and row[at].strip() for row in layout.sample)
            ]
            places = dict(zip(used, filled, strict=False))
            padded = [places.get(at, "") for at in range(width)]
            if len(filled) == len(used) and (self.separator == "\t" or not layout.compare(padded)[1]):
                return "reading.padding" if self.separator == "\t" else "doubt.padding", padded
        if not layout.compare(cells)[1] and not "".join(cells[width:]).strip():
            short = "number" in layout.kinds[len(cells) :] or len(cells) == 1
            return "doubt.short_rows" * short, (cells + [""] * width)[:width]
        if len(cells) >= width and (joined := self._rejoined(cells)):
            return "doubt.rejoined", joined
        raise self._shifted(record)

    def _rejoined(self, cells: list[str]) -> list[str] | None:
        """The row with two neighbouring texts joined, if one such pair fits the other rows best."""
        width, scored = len(self.layout.names), []
        words = [at for at, kind in enumerate(self.layout.kinds) if kind == "word"]
        if self.separator.isspace() or "".join(cells[width + 1 :]).strip():
            return None
        seen = Counter(pair for other in self.layout.sample if other != cells for pair in enumerate(other))
        for at in words:
            pair = cells[at : at + 2]
            row = [*cells[:at], self.separator.join(pair), *cells[at + 2 :], ""][:width]
            if [*map(kind_of, pair)] == ["word", "word"] and not self.layout.compare(row)[1]:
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


def _rows_like(frame: pl.DataFrame, cells: list[str]) -> np.ndarray:
    """The rows that hold just these cells, apart from spaces."""
    first = frame.to_series()
    alike = first.str.ends_with(cells[0] or " ") if first.dtype == pl.String else first.is_null()
    rows = alike.fill_null(not cells[0]).arg_true()
    for at, cell in enumerate(cells):
        if len(rows):
            found = frame.to_series(at).gather(rows).cast(pl.String).str.strip_chars(" \t\ufeff")
            rows = rows.filter(found.fill_null("") == cell.strip())
    return rows.to_numpy()


def _as_numbers(cells: pl.Series, dtype: type[pl.DataType] | None) -> pl.Series:
    """The cells as this type, if all that are no numbers are missing values."""
    if dtype is None or cells.dtype != pl.String:
        return cells
    numbers = cells.cast(dtype, strict=False)
    return numbers if are_among(cells.filter(numbers.is_null()).drop_nulls(), MISSING_NUMBER).all() else cells


def _may_be_thousands(values: pl.Series) -> bool:
    """Whether these numbers could have been written as 3.771 beside 318."""
    if values.dtype != pl.Float64:
        return False
    size = np.abs(values.drop_nulls().to_numpy())
    whole = size == np.rint(size)
    if whole.all() or size.max() >= 1000 or size[~whole].min() < 1:
        return False
    return bool(whole[size.argmax()] or np.count_nonzero(size[whole]) > len(size) / 400)


def _cell_batches(
    reader: _Reader, pieces: Callable[[], Iterable[Piece]], names: list[str]
) -> Iterator[pl.DataFrame]:
    for frame, _, _ in reader.read(pieces()):
        frame.columns = reader.layout.names
        yield frame[names]
