"""Take the rows of data from the pieces of a file, and mend or leave out those that do not fit."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from covey.tables.cells.numbers import MISSING_NUMBER, are_among, may_be_thousands
from covey.tables.files.delimited import Piece, Pieces, all_cells, as_pieces
from covey.tables.files.layout import Layout, find_layout, left_out
from covey.tables.files.records import Record, compare, count_settings_below, kind_of
from covey.tables.files.reshaped import read_triangle, transposed
from covey.tables.files.sheet import Sheet
from covey.tables.words import pattern
from covey.text import Decision, InputError, Message, Question, remedy, say

_AHEAD = 4  # pieces in hand at once: Polars alone leaves threads idle at the start and end of each
_HEAD_CELLS, _HEAD_ROWS, _TAIL_ROWS = 3000, 30, 100
_HABIT = 3  # this many short rows are a way of saving, and fewer are an accident
_PLAIN = re.compile(r"(?:(?: *+(?!0\d|\d{16})[-+]?\d*+(?:\.\d*+)?(?:[eE][-+]?\d+)?|NA)\n)*+")  # 007 is a code
_OPEN_POINT = re.compile(r"[^.]*(\.\d{3})?")
_NOTE, _LIKE_A_NOTE = pattern("cells", "note"), pattern("cells", "like_a_note")

Changes = list[tuple[str, Record]]  # what was done to each row that did not fit
Batch = tuple[pl.DataFrame, np.ndarray, Changes]  # a piece's rows, and their lines


class Opening(NamedTuple):
    """The options of `read_table` that say where the cells are. A model `expected` these columns."""

    expected: Sequence[str] = ()
    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    decimal: str | None = None
    transpose: bool = False


def read_rows(pieces: Pieces, reading: Opening, keep_empty: bool = False) -> Sheet:
    """The table in some `pieces`. With `keep_empty`, and for a model, a row of empty cells is a row too."""
    decimal, transpose = reading.decimal, reading.transpose
    pieces = as_pieces(transposed(all_cells(pieces))) if transpose else pieces
    first = next(rest := iter(pieces()))
    shape = first.shape()
    n_head = max(_HEAD_ROWS, int(shape.widths.cumsum().searchsorted(_HEAD_CELLS)))
    head = [record for record in first.records(shape, np.arange(len(shape.lines))[:n_head]) if record.filled]
    usual = None if first.separator == ";" else "."
    if not transpose and (triangle := read_triangle(head, pieces, decimal or usual)):
        return triangle
    layout = find_layout(head, reading.header, keep_empty or bool(reading.expected))
    layout = replace(layout, spare=layout.spare and not first.of_workbook)
    decimal = decimal or layout.decimal

    # Columns that start as plain numbers are never held as text, unless the file is small.
    sample = [row for row in layout.sample[:20] if len(row) == len(layout.names) and not first.last]
    starts = list(zip(*sample, strict=True))
    plain = [at for at, cells in enumerate(starts) if _PLAIN.fullmatch("\n".join(cells) + "\n")]
    reader = _Reader(layout, [at for at in plain if layout.kinds[at] == "number"], (decimal or usual) == ".")
    # Words among the first numbers, as among those of invoices, would have the whole file read twice.
    batch = reader.read_piece(first)
    reader = replace(reader, plain=[at for at, dtype in enumerate(batch[0].dtypes) if dtype != pl.String])
    frames, numbers, changes = zip(batch, *reader.read(rest), strict=True)
    frame, lines = pl.concat(frames, how="vertical_relaxed"), np.concatenate(numbers)
    frame.columns = layout.names
    names = [name for name in layout.names if name not in layout.unnamed or frame[name].count()]
    cells = partial(replace(reader, plain=[]).cells, pieces, names)

    # Where the way that numbers were written turns out to matter, they are read again as text.
    typed = frame[:, reader.plain]
    points = [at for at in reader.plain if _OPEN_POINT.fullmatch(starts[at][0])]
    doubtful = any(may_be_thousands(frame.to_series(at), starts[at]) for at in points)
    if again := [one.name for one in (typed if doubtful else typed.select(pl.col(pl.String))) if one.count()]:
        frame = frame.with_columns(pl.concat(batch[again] for batch in cells()).get_columns())
    frame = frame[names] if len(names) < frame.width else frame
    decisions = [*layout.decisions, *_decisions([*chain(*changes)], lines, layout, first.separator)]
    declared = {name: one for name, one in layout.declared.items() if name in frame}
    batches = [frame].copy if first.last else cells
    return Sheet(frame, batches, lines, layout.unnamed, decimal, usual, decisions, declared=declared)


def turned(sheet: Sheet, reading: Opening) -> Sheet:
    """A table that has types, with its columns as rows. Where its first column holds numbers, that is data too."""
    named = not sheet.frame.dtypes[0].is_numeric() or sheet.frame.columns[0] in sheet.labels
    cells = sheet.frame.cast(pl.String)
    if len(sheet.unnamed) < cells.width:
        names = {name: None if name in sheet.unnamed else name for name in cells.columns}
        cells = pl.concat([pl.DataFrame([names], cells.schema), cells])
    header, decimal = named if reading.header is None else reading.header, reading.decimal or "."
    return read_rows(as_pieces(cells), reading._replace(header=header, decimal=decimal), keep_empty=True)


def _decisions(changes: Changes, lines: np.ndarray, layout: Layout, separator: str) -> Iterator[Decision]:
    for change in dict.fromkeys(change for change, _ in changes):
        records = [record for one, record in changes if one == change]
        if change == "doubt.short_rows" and len(records) < _HABIT:
            raise _shifted(records[0], len(layout.names), separator)
        if change in ("within", "below"):
            yield left_out(records, change)
        elif change != "blank":
            yield Decision(change, lines=[record.line for record in records], separator=separator)
        elif blank := sum(lines[0] < record.line < lines[-1] for record in records if len(lines)):
            yield Decision("reading.blank_rows", count=int(blank))


@dataclass(frozen=True)
class _Reader:
    """The columns in `plain` come as numbers, in each piece where that loses nothing."""

    layout: Layout
    plain: list[int]
    decimal_points: bool

    def read(self, pieces: Iterable[Piece]) -> Iterator[Batch]:
        waiting: deque[Future[Batch]] = deque()
        with ThreadPoolExecutor(_AHEAD) as pool:
            for piece in pieces:
                waiting.append(pool.submit(self.read_piece, piece))
                while len(waiting) > _AHEAD * (not piece.last):
                    yield waiting.popleft().result()

    def cells(self, pieces: Pieces, names: list[str]) -> Iterator[pl.DataFrame]:
        for frame, _, _ in self.read(pieces()):
            frame.columns = self.layout.names
            yield frame[names]

    def read_piece(self, piece: Piece) -> Batch:
        layout, dtype = self.layout, pl.Float64 if self.decimal_points and b"." in piece.text else pl.Int64
        piece, types = piece.from_line(layout.start), dict.fromkeys(self.plain, dtype)
        if (frame := piece.even_frame(len(layout.names), types)) is not None:
            last = frame.to_series(-1)
            notes = piece.last and not last.tail(1).count()
            if not (notes or (layout.spare and last.count()) or _rows_like(frame, layout.not_data)):
                even = frame.height == piece.n_lines
                return frame, piece.line + np.arange(frame.height) if even else piece.shape().lines, []
        frame, lines, changes = self._mended(piece)
        columns = [_as_numbers(cells, dtype) if at in types else cells for at, cells in enumerate(frame)]
        return pl.DataFrame(columns), lines, changes

    def _mended(self, piece: Piece) -> Batch:
        layout, width = self.layout, len(self.layout.names)
        shape, frame = piece.shape(), piece.frame(width)
        end, changes, mended = frame.height, [], {}
        if piece.last:
            rows = np.setdiff1d(np.arange(end), _rows_like(frame, [[""] * width]))[-_TAIL_ROWS:]
            if n := _count_footnotes(tail := piece.records(shape, rows), layout):
                end, changes = rows[-n - 1] + 1, [("below", note) for note in tail[-n:] if note.filled]
        idle = set(_rows_like(frame, layout.not_data))
        odd = (shape.widths != width) | (layout.spare & frame.to_series(-1).is_not_null().to_numpy())
        odd[list(idle)] = True
        rows = np.flatnonzero(odd[:end])
        for row, record in zip(rows, piece.records(shape, rows), strict=True):
            if not record.filled:
                change = "blank"
            elif row in idle or record.is_comment():
                change = "within"
            else:
                change, cells = _fitted(record, layout, piece.separator)
                mended[row] = [cell or None for cell in cells]
            changes += [(change, record)] * bool(change)
        kept = np.flatnonzero(~odd[:end])
        frame = pl.concat([frame[kept], pl.DataFrame(list(mended.values()), frame.schema, orient="row")])
        order = np.argsort(kept := np.append(kept, np.array([*mended], int)))
        return frame[order], shape.lines[kept[order]], changes


def _rows_like(frame: pl.DataFrame, patterns: list[list[str]]) -> list[int]:
    """The rows that hold just the cells of one of the `patterns`, apart from spaces."""
    missing = pl.Series([True])
    for column in frame:  # no pattern holds a number, which rules out most pieces at once
        if column.dtype != pl.String and not (missing := column.is_null() & missing).sum():
            return []
    first, found = frame.to_series(), []
    for cells in patterns:
        alike = first.str.ends_with(cells[0] or " ") if first.dtype == pl.String else first.is_null()
        rows = alike.fill_null(not cells[0]).arg_true()
        for column, cell in zip(frame, cells, strict=True):
            if len(rows):
                text = column.gather(rows).cast(pl.String).str.strip_chars(" \t\ufeff").fill_null("")
                rows = rows.filter(text == cell.strip())
        found += rows.to_list()
    return found


def _as_numbers(cells: pl.Series, dtype: type[pl.DataType]) -> pl.Series:
    """The cells as this type, if all that are no numbers are missing values."""
    numbers = cells.cast(dtype, strict=False)
    return numbers if are_among(cells.filter(numbers.is_null()).drop_nulls(), MISSING_NUMBER).all() else cells


def _fitted(record: Record, layout: Layout, separator: str) -> tuple[str, list[str]]:
    """The code of the decision, if any, that gives a row the table's width, and its cells after that."""
    cells, width = list(record.cells), len(layout.names)
    padded = record.filled + [""] * layout.spare
    too_long = len(cells) > len(padded) == width and "".join(cells[width - layout.spare :]).strip()
    if too_long and (separator == "\t" or not compare(padded, layout.kinds)[1]):
        return "reading.padding" if separator == "\t" else "doubt.padding", padded
    if not compare(cells, layout.kinds)[1] and not "".join(cells[width:]).strip():
        short = "number" in layout.kinds[len(cells) :] or len(cells) == 1
        return "doubt.short_rows" * short, (cells + [""] * width)[:width]
    if len(cells) >= width and not separator.isspace() and (joined := _rejoined(cells, layout, separator)):
        return "doubt.rejoined", joined
    raise _shifted(record, width, separator)


def _shifted(record: Record, width: int, separator: str) -> InputError:
    code = "unreadable.short_row" if len(record.cells) < width else "unreadable.long_row"
    fields = {"line": record.line, "found": len(record.cells), "width": width, "separator": separator}
    others = (one for one in ",;|\t" if one != separator and one in "".join(record.cells))
    remedies = (remedy(Message("remedy.separator", separator=one), separator=one) for one in others)
    return Question(say(code, text=separator.join(record.cells), **fields), *remedies)


def _count_footnotes(records: list[Record], layout: Layout) -> int:
    """How many of a file's last rows are notes. They are sparse, and the first of them reads like a note.

    Where each row is to get a label, one that has all its cells must say that it is a note, or stand apart.
    """
    width, count = len(layout.names), count_settings_below(records)
    labels = ["".join(record.filled[:1]) for record in records]
    for at in range(len(records) - 1 - count, 0, -1):
        line, cells, label = records[at].line, records[at].cells, labels[at]
        fit, misfit = compare(cells, layout.kinds)
        if fit or (len(cells) >= width - 1 and len(records[at].filled) > min(2, width // 2)):
            break
        apart = line > records[at - 1].line + 1 + "".join(records[at - 1].cells).count("\n")
        long = len(label.encode()) > max(30, *(2 * len(other.encode()) for other in labels[:at]))
        words = _NOTE if layout.keep_empty else _LIKE_A_NOTE
        worded = words.search(label.lower()) and not words.search(labels[at - 1].lower())
        long &= not layout.keep_empty or apart or misfit > 0
        if label and (len(cells) < width or long or worded or (label.count(" ") > 1 and (apart or misfit))):
            count = len(records) - at
    return count


def _rejoined(cells: list[str], layout: Layout, separator: str) -> list[str] | None:
    """The row with two neighbouring texts joined, if one such pair fits the other rows best."""
    width, scored = len(layout.names), []
    words = [at for at, kind in enumerate(layout.kinds) if kind == "word"]
    seen = Counter(pair for other in layout.sample if other != cells for pair in enumerate(other))
    for at in words:
        row = [*cells[:at], separator.join(pair := cells[at : at + 2]), *cells[at + 2 :], ""]
        fits = not compare(row, layout.kinds)[1] and not "".join(row[width:]).strip()
        if fits and [*map(kind_of, pair)] == ["word", "word"]:
            scored.append((sum(seen[column, row[column]] for column in words), row[:width]))
    scored.sort(reverse=True)
    return scored[0][1] if len(scored) == 1 or (scored and scored[0][0] > scored[1][0]) else None
