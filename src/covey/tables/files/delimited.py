"""Split delimited text into cells. Polars is the parser, so loose quoting or spacing is first made standard."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from covey.tables.cells.numbers import is_number
from covey.tables.files.records import Record, count_settings
from covey.tables.files.sheet import check_size
from covey.tables.files.text import TextFile, count
from covey.text import InputError, say

_NAMED = {"comma": ",", "semicolon": ";", "pipe": "|", "tab": "\t", "space": " ", "whitespace": " "}
_HINT = re.compile(r'"?sep=(.)"?(?=[\r\n])')  # a first line that tells Excel the separator
_CANDIDATES = "\t;,|， "  # the first wins a tie
_ONE_NUMBER = re.compile(r"-?\d+(,\d+)?")
_LF, _CR, _SPACE, _QUOTE = b'\n\r "'


class Shape(NamedTuple):
    """Each row's first byte, its line and its number of cells, and where all the separators are."""

    starts: np.ndarray
    lines: np.ndarray
    widths: np.ndarray
    separators: np.ndarray


@dataclass(frozen=True)
class Piece:
    """Whole rows of standard CSV, which take up `n_lines` lines from `line`."""

    text: bytes
    separator: str
    line: int
    n_lines: int
    last: bool
    of_workbook: bool = False

    def frame(self, width: int) -> pl.DataFrame:
        """Every row as text, cut or padded to this width, with null for an empty cell."""
        names = _byte(self.separator).join(b"%d" % at for at in range(width))
        return self._parse(names + b"\n" + self.text, width, {}, truncate_ragged_lines=True)

    def even_frame(self, width: int, types: Mapping[int, Any]) -> pl.DataFrame | None:
        """Every row, if each has this width and its cells have these `types`."""
        try:
            frame = self._parse(self.text, width, types, has_header=False)
        except (pl.exceptions.PolarsError, OSError):  # Polars takes text that starts with x^ for compressed
            return None
        if not frame.to_series(-1).has_nulls():  # it pads a short row without a word
            return frame
        found = len(self.shape().separators) if b'"' in self.text else count(self.text, _byte(self.separator))
        return frame if found == frame.height * (width - 1) else None

    def _parse(self, text: bytes, width: int, types: Mapping[int, Any], **options: Any) -> pl.DataFrame:
        check_size(0, 4 * width * self.n_lines)  # short rows are padded
        schema = {str(at): types.get(at, pl.String) for at in range(width)}
        if b'"' in text or b"N" in text:  # looking for them has a cost in every cell
            options["null_values"] = {str(at): "NA" if at in types else "" for at in range(width)}
        return pl.read_csv(text, separator=_byte(self.separator).decode(), schema=schema, **options)

    def shape(self) -> Shape:
        data = np.frombuffer(self.text, np.uint8)
        breaks, separators = (np.flatnonzero(data == byte) for byte in (_LF, _byte(self.separator)[0]))
        ends = breaks
        if b'"' in self.text:
            quoted = np.logical_xor.accumulate(data == _QUOTE)
            ends, separators = breaks[~quoted[breaks]], separators[~quoted[separators]]
        starts = np.append(0, ends + 1)
        lines = np.arange(len(ends)) if self.n_lines == len(ends) else breaks.searchsorted(starts[:-1])
        return Shape(starts, self.line + lines, np.diff(separators.searchsorted(starts)) + 1, separators)

    def records(self, shape: Shape, rows: np.ndarray) -> list[Record]:
        """These rows, however many cells each has."""
        data = np.frombuffer(self.text, np.uint8).copy()
        data[shape.separators] = _LF
        text = b"".join(data[shape.starts[row] : shape.starts[row + 1]].tobytes() for row in rows)
        cells = replace(self, text=text).frame(1).to_series().fill_null("").to_list()
        spans = zip(shape.lines[rows].tolist(), shape.widths[rows], shape.widths[rows].cumsum(), strict=True)
        return [Record(line, cells[end - width : end]) for line, width, end in spans]

    def from_line(self, line: int) -> "Piece":
        """The rows that start on this line or later."""
        if line <= self.line:
            return self
        starts, lines, *_ = self.shape()
        row = lines.searchsorted(line)
        skipped = int(lines[row]) - self.line if row < len(lines) else self.n_lines
        text = self.text[starts[row] :]
        return replace(self, text=text, line=self.line + skipped, n_lines=self.n_lines - skipped)


Pieces = Callable[[], Iterable[Piece]]


def as_pieces(cells: pl.DataFrame) -> Pieces:
    """Cells of text, none of which is known to be a name, as the one piece of a file."""
    text = cells.write_csv(include_header=False).encode()
    return [Piece(text, ",", 1, cells.height, last=True, of_workbook=True)].copy


def all_cells(pieces: Pieces) -> pl.DataFrame:
    """Every row as text, as wide as the widest."""
    return pl.concat([piece.frame(int(piece.shape().widths.max())) for piece in pieces()], how="diagonal")


def split(file: TextFile, separator: str | None) -> Iterator[Piece]:
    """The pieces of a file. A `separator` of None is worked out."""
    separator, line = separator and _NAMED.get(separator.lower(), separator.replace(r"\t", "\t")), 1
    if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
        raise InputError(say("unreadable.separator", separator=separator))
    for text, last in file.pieces():
        if line == 1 and (hint := _HINT.match(text[:16].decode(errors="ignore"))):
            separator, text = separator or hint[1], text.removeprefix(hint[0].encode())
        separator = separator or _find_separator(text.decode())
        text += b"" if text.endswith(b"\n") else b"\n"
        if not _is_standard(text, separator):
            text = _standardised(text.decode(), separator, line).encode()
        yield (piece := Piece(text, separator, line, count(text, b"\n"), last))
        line += piece.n_lines


def _byte(separator: str) -> bytes:
    """What stands for a separator in standard text, where it has to be one byte."""
    return separator.encode() if separator.isascii() else b"\x1f"


def _quoted_cell(separators: str) -> re.Pattern[str]:
    inside, padding = f"[^{re.escape(separators)}\r\n]", "" if " " in separators else " *+"
    return re.compile(f'(?<!{inside}){padding}("(?:[^"]++|"")*+"){padding}(?!{inside})')


def _find_separator(text: str) -> str:
    """The character that splits most lines into the same number of cells, outside quotes."""
    bare = _quoted_cell(_CANDIDATES).sub("x", text) if '"' in text else text
    rows = [re.sub("  +", " ", row.strip(" ")) for row in re.split("\r*\n|\r", bare, maxsplit=2000)]
    numbered = [(at, row) for at, row in enumerate(rows) if not re.match("#[# ]|#?$", row)]
    marks = [mark for mark in _CANDIDATES if mark in bare]
    starts = (count_settings(Record(at, row.split(mark)) for at, row in numbered) for mark in marks)
    lines = [row for _, row in numbered[max(starts, default=0) :][:60]]
    if lines[1:] and not re.search("[,\t|]", lines[0]) and all(map(_ONE_NUMBER.fullmatch, lines[1:])):
        return ";"  # one column, whose commas mark decimals
    scores = {}
    for mark in _CANDIDATES:
        counts = np.trim_zeros([line.count(mark) for line in lines], "f")  # from the first line that has it
        [(usual, alike)] = Counter(filter(None, counts)).most_common(1) or [(0, 0)]
        if mark in "， ":  # which also part the words of one cell
            triangle = len(counts) > 3 and set(np.diff(counts)) in ({1}, {-1})
            if triangle or (alike > len(lines) / 2 and (mark in lines[0] or usual > 2)):
                scores[mark] = 0.5
        elif alike > max(1, 0.8 * len(counts)) or (
            np.count_nonzero(counts) > len(lines) / 2 and (mark in ",\t" or mark in lines[0])
        ):
            scores[mark] = alike
    for mark in [mark for mark in scores if mark != ","]:
        with_comma = (cell for line in lines for cell in line.split(mark) if "," in cell)
        if all(is_number(cell) and not cell.endswith(",") for cell in with_comma):
            scores.pop(",", None)
    return max(scores, key=scores.__getitem__, default=",")


def _is_standard(text: bytes, separator: str) -> bool:
    """Whether quotes only enclose whole cells, lines end in LF, and no spaces are there to align."""
    data, mark = np.frombuffer(text, np.uint8), _byte(separator)[0]
    if not separator.isascii() or (b"\r" in text and ((data[:-1] == _CR) & (data[1:] != _LF)).any()):
        return False
    if mark == _SPACE:
        beside = (np.roll(data, 1) <= _SPACE) | (np.roll(data, -1) <= _SPACE)
        if b"\t" in text or (beside & (data == _SPACE)).any():
            return False
    if b'"' not in text:
        return True
    quotes = np.flatnonzero(data == _QUOTE)
    around = data[np.append(quotes[::2] - 1, quotes[1::2] + 1)].tobytes()
    return len(quotes) % 2 == 0 and not around.translate(None, bytes([mark, _LF, _CR, _QUOTE]))


def _standardised(text: str, separator: str, line: int) -> str:
    """The same cells in standard text. A quote within a cell, as in 5" nail, is part of it."""
    mark = _byte(separator).decode()
    inside = f"[^{re.escape(mark)}\n]"
    with_quote = re.compile(f'(?<!{inside})(?={inside}*?"){inside}+')

    def enclose(cell: re.Match[str]) -> str:
        if cell[0].lstrip()[0] == '"' and cell[0].count('"') % 2:
            before = "".join([*parts[:at], cell.string[: cell.start()]])
            raise InputError(say("unreadable.open_quote", line=line + before.count("\n")))
        return '"' + cell[0].replace('"', '""') + '"'

    parts = _quoted_cell(" \t" if separator == " " else separator).split(text)
    for at in range(0, len(parts), 2):  # the text between quoted cells
        part = re.sub("\r+\n|\r", "\n", parts[at]).replace(separator, mark)
        if separator == " ":
            part = re.sub("  +", " ", part.replace("\t", " ")).replace(" \n", "\n").replace("\n ", "\n")
            part = part if at else part.lstrip(" ")
        parts[at] = with_quote.sub(enclose, part) if '"' in part else part
    return "".join(parts)
