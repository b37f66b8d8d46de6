"""Read CSV, TSV and whitespace text.

Python's reader takes the two ends of a file, where titles and footnotes are, and any stretch with an uneven
row. Polars takes the rest.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from covey.tables.layout import Layout, Record, find_layout, trim_footer
from covey.tables.numbers import MISSING_NUMBER, are_among
from covey.tables.ragged import RowFitter
from covey.tables.sheet import Sheet, check_size
from covey.tables.table import as_words
from covey.tables.text import TextFile
from covey.text import Decision, say

_SEPARATORS = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "\\t": "\t",
    "pipe": "|",
    "space": " ",
    "whitespace": " ",
}
_HINT = re.compile(r'"?sep=(.)"?\n')  # a first line that tells Excel the separator
_AHEAD = 4  # pieces in hand at once: Polars alone leaves threads idle at the start and end of each
_COMMENT = re.compile("#([# ]|$)")
_CODE = re.compile(r"\s*(0\d+|\d{16,})\s*")


def read_delimited(
    path: Path, encoding: str | None, separator: str | None, header: bool | None, decimal: str | None
) -> Sheet:
    """The table in a text file. What is given as None is worked out."""
    file = TextFile(path, encoding)
    try:
        sheet = _read(file, separator, header, decimal)
    except UnicodeError:
        raise ValueError(say("unreadable.wrong_encoding", file=path.name, encoding=file.encoding)) from None
    if encoding is None and not (file.encoding or "utf-8").lower().startswith("utf"):
        sheet.decisions.insert(0, Decision("reading.encoding", "--encoding", encoding=file.encoding))
    return sheet


def _read(file: TextFile, separator: str | None, header: bool | None, decimal: str | None) -> Sheet:
    start = _decoded(next(file.pieces())[0])
    separator = _sniff(start) if separator is None else _SEPARATORS.get(separator.lower(), separator)
    if len(separator) != 1 or separator in '"\r\n':
        raise ValueError(say("unreadable.separator", separator=separator))
    check_size(max(line.count(separator) for line in start.split("\n", 3)[:3]) * (separator != " "))
    head = _records(start, separator, 1)
    layout = find_layout(head, header)
    decimal, usual = decimal or layout.decimal, None if separator == ";" else "."

    reader = _Reader(file, RowFitter(layout, separator), _plain_columns(head, layout, decimal or usual), head)
    frames, lines = zip(*reader.batches(), strict=True)
    frame = _stack(frames)
    names = layout.in_use(frame)
    decisions = [*layout.decisions, *reader.body.decisions(), *reader.decisions]
    if reader.blank:
        decisions.append(Decision("reading.blank_rows", count=reader.blank))
    cells = partial(_cell_batches, file, layout, separator, names)
    frame = frame.drop(set(layout.names) - set(names)) if len(names) < frame.width else frame
    return Sheet(frame, cells, np.concatenate(lines), layout.unnamed, decimal, usual, decisions)


def _decoded(piece: bytes) -> str:
    return io.StringIO(piece.decode(), newline=None).getvalue()


def _sniff(text: str) -> str:
    from clevercsv import Detector

    if hint := _HINT.match(text):
        return hint[1]
    # The time goes by the number of cells, and the first fifty of a line say as much as all of them.
    rows = (line.strip(" ")[:4000] for line in text.split("\n") if line.strip())
    lines = [re.sub(" +", " ", row) for row in islice((row for row in rows if not _COMMENT.match(row)), 30)]
    sample = "\n".join(re.sub(r"^((?:[^,;\t| ]*[,;\t| ]){50}).*", r"\g<1>0", line) for line in lines)
    dialect = Detector().detect(sample.replace("\0", ""), delimiters=list(",;\t| ，"))
    return dialect.delimiter if dialect and dialect.delimiter else ","


def _records(text: str, separator: str, first_line: int) -> list[Record]:
    """The rows of `text` that are not blank."""
    lines = text.removesuffix("\n").split("\n")
    if separator == " ":
        lines = [line.strip().replace("\t", " ") for line in lines]
    if first_line == 1 and _HINT.match(text):
        lines[0] = ""
    # Spaces before a cell are kept as written, unless they would hide its opening quote.
    padded = separator == " " or f'{separator} "' in text
    read = partial(csv.reader, delimiter=separator, skipinitialspace=padded)
    reader, records, done = read(line + "\n" for line in lines), [], 0
    try:
        for cells in reader:
            if reader.line_num > done + 1:  # a cell over several lines, or a quote that swallowed them
                list(read((line + "\n" for line in lines[done : reader.line_num]), strict=True))
            if any(map(str.strip, cells)):
                records.append(Record(first_line + done, cells))
            done = reader.line_num
    except csv.Error:
        raise ValueError(say("unreadable.open_quote", line=first_line + done)) from None
    return records


def _plain_columns(head: list[Record], layout: Layout, decimal: str | None) -> dict[str, type[pl.DataType]]:
    """The columns that start as plain numbers, which are then never held as text."""
    rows = [cells for line, cells in head if line >= layout.start and len(cells) == len(layout.names)][:10]
    return {
        name: pl.Float64 if decimal == "." else pl.Int64
        for name, kind, cells in zip(layout.names, layout.kinds, zip(*rows, strict=True), strict=False)
        if kind == "number" and not any(map(_CODE.fullmatch, cells))
    }


@dataclass
class _Reader:
    """One pass over a file. The columns in `plain` come as numbers, for as long as that loses nothing."""

    file: TextFile
    body: RowFitter
    plain: dict[str, type[pl.DataType]]
    head: list[Record] = field(default_factory=list)  # the first piece, if it has been split already
    decisions: list[Decision] = field(default_factory=list)
    blank: int = 0
    typed: bool = True

    def batches(self) -> Iterator[tuple[pl.DataFrame, np.ndarray]]:
        """Each piece's rows, and their lines."""
        line = 1
        for piece, last, frame in self._parsed_ahead():
            # Numbers that failed to parse once, as NA does, will probably fail again.
            if frame is None and line > 1 and not last and (frame := self._even(piece, {})) is not None:
                self.typed = False
            if frame is not None and not self.typed:
                frame = self._narrow(frame)
            if frame is not None:
                yield frame, np.arange(line, line := line + frame.height)
            else:
                yield self._uneven(text := _decoded(piece), line, last)
                line += text.count("\n")

    def _parsed_ahead(self) -> Iterator[tuple[bytes, bool, pl.DataFrame | None]]:
        """Each piece, whether it is the last, and its frame if it is even. The next are parsed meanwhile."""
        pieces = self.file.pieces()
        first, last = next(pieces)
        yield first, last, None
        waiting: deque[tuple[bytes, bool, Future[pl.DataFrame | None] | None]] = deque()
        with ThreadPoolExecutor(_AHEAD) as pool:
            for piece, last in pieces:
                types = dict(self.plain) if self.typed else {}
                waiting.append((piece, last, None if last else pool.submit(self._even, piece, types)))
                while len(waiting) > _AHEAD * (not last):
                    done, is_last, parsing = waiting.popleft()
                    yield done, is_last, parsing.result() if parsing else None

    def _uneven(self, text: str, line: int, last: bool) -> tuple[pl.DataFrame, np.ndarray]:
        layout = self.body.layout
        records = self.head if line == 1 and self.head else _records(text, self.body.separator, line)
        records = [record for record in records if record.line >= layout.start]
        self.blank += _blank_rows(records)
        if last and records:
            records, self.decisions = trim_footer(records, layout)
        frame, lines = self.body.columns(records)
        return frame if last and line == 1 else self._narrow(frame), lines

    def _even(self, piece: bytes, types: dict[str, type[pl.DataType]]) -> pl.DataFrame | None:
        """The rows of a piece, if each is one line with the right number of cells."""
        separator, layout = self.body.separator, self.body.layout
        mark = separator.encode()
        if len(mark) > 1 or (mark == b" " and (b"\t" in piece or b"  " in piece)):
            return None
        schema = {name: types.get(name, pl.String) for name in layout.names}
        try:
            frame = pl.read_csv(piece, has_header=False, separator=separator, schema=schema)
        except pl.exceptions.PolarsError:
            return None
        last = frame.to_series(-1)
        if b'"' in piece and (_count(piece, b"\n") != frame.height or mark + b' "' in piece):
            return None
        if layout.spare and last.count():
            return None
        if last.has_nulls():  # Polars pads a short or blank row without a word
            texts = (cells for cells in frame if cells.dtype == pl.String and b'"' in piece)
            inside = sum(cells.str.count_matches(separator, literal=True).sum() for cells in texts)
            if _count(piece, mark) - inside != frame.height * (frame.width - 1):
                return None
            empty = pl.all_horizontal(pl.all().is_null()).any()
            if all(cells.has_nulls() for cells in frame) and frame.select(empty).item():
                return None
        return frame

    def _narrow(self, frame: pl.DataFrame) -> pl.DataFrame:
        columns = frame.get_columns()
        for at, cells in enumerate(columns):
            if cells.name in self.plain and cells.dtype == pl.String:
                numbers = cells.cast(self.plain[cells.name], strict=False)
                if numbers.null_count() == cells.null_count() or (
                    are_among(cells.filter(numbers.is_null()).drop_nulls(), MISSING_NUMBER).all()
                ):
                    columns[at] = numbers
                else:
                    del self.plain[cells.name]
        return pl.DataFrame(columns)


def _count(piece: bytes, byte: bytes) -> int:
    """Many times faster than `bytes.count` for a byte that is common."""
    return int(np.count_nonzero(np.frombuffer(piece, np.uint8) == byte[0]))


def _blank_rows(records: list[Record]) -> int:
    """How many lines between these rows belong to none of them."""
    if not records or (spare := records[-1].line - records[0].line + 1 - len(records)) == 0:
        return 0
    return spare - sum(cell.count("\n") for record in records[:-1] for cell in record.cells)


def _stack(frames: tuple[pl.DataFrame, ...]) -> pl.DataFrame:
    """One frame. A column that turned out not to be plain numbers goes back to text."""
    dtypes = frames[-1].dtypes
    text = {name for name, dtype in zip(frames[-1].columns, dtypes, strict=True) if dtype == pl.String}
    alike = [
        frame
        if frame.dtypes == dtypes
        else pl.DataFrame([as_words(c) if c.name in text else c for c in frame])
        for frame in frames
    ]
    return reduce(pl.DataFrame.vstack, alike)


def _cell_batches(file: TextFile, layout: Layout, separator: str, names: list[str]) -> Iterator[pl.DataFrame]:
    for frame, _ in _Reader(file, RowFitter(layout, separator), {}).batches():
        yield frame[names]
