"""From a file's bytes, compressed or not, to its text in pieces that end with a whole row."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from covey.tables.sheet import check_size
from covey.text import say

_HELD_BYTES = 32 << 20
_PIECE, _LONGEST_LINE = 3 << 20, 16 << 20
_EDGE, _EDGE_LINES = 1 << 15, 8
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh.1AY": bz2.open, b"\xfd7zXZ": lzma.open}
# Every further candidate makes a short Chinese or Western file likelier to be misread.
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 gb18030 cp1252"


@dataclass
class TextFile:
    """A file that can be read twice. A small one is kept in memory, so it need not outlive the reading.

    An `encoding` of None is settled by the first stretch that is not plain ASCII, if there is one.
    """

    path: Path
    encoding: str | None

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(say("unreadable.unknown_encoding", encoding=self.encoding)) from None
        self.stamp = _stamp(self.path)
        check_size(0, self.stamp[0])
        self.content = self.path.read_bytes() if self.stamp[0] <= _HELD_BYTES else None

    def pieces(self) -> Iterator[tuple[bytes, bool]]:
        """The text as UTF-8, and whether each piece is the last. The first and the last are short."""
        with self._open() as stream:
            start = stream.read(_EDGE)
        with self._open() as stream:
            # Lines can be found in the bytes, unless characters are wide or lines end as on old Macs.
            if b"\0" in start or (b"\r" in start and b"\n" not in start):
                yield from _cut(io.BufferedReader(_Recoded(stream, self._settle(start))), self.stamp[0])
                return
            if start.startswith(codecs.BOM_UTF8):
                self._settle(start)
            for piece, last in _cut(stream, self.stamp[0]):
                if not piece.isascii() and not self._settle(piece).lower().startswith("utf-8"):
                    piece = piece.decode(self._settle(piece)).encode()
                yield piece, last

    def _settle(self, sample: bytes) -> str:
        import chardet

        if self.encoding is None:
            if b"\0" not in sample:  # a few words among many numbers are otherwise overlooked
                sample = b"".join(line for line in sample.splitlines(keepends=True) if not line.isascii())
            found = chardet.detect(sample, include_encodings=_ENCODINGS.split())["encoding"]
            if found is None:
                raise ValueError(say("unreadable.not_text", file=self.path.name))
            self.encoding = "utf-8" if found == "ascii" else found
        return self.encoding

    def _open(self) -> IO[bytes]:
        if self.content is None and _stamp(self.path) != self.stamp:
            raise OSError(say("unreadable.changed", path=self.path))
        with io.BytesIO(self.content) if self.content is not None else self.path.open("rb") as stream:
            start = stream.read(8)
        source: Any = self.path if self.content is None else io.BytesIO(self.content)
        if start.startswith(b"PK\x03\x04"):
            return _only_member(zipfile.ZipFile(source))
        unpack = next((unpack for magic, unpack in _UNPACKERS.items() if re.match(magic, start)), None)
        return unpack(source) if unpack else self.path.open("rb") if self.content is None else source


class _Recoded(io.RawIOBase):
    """A stream of text in any encoding, as UTF-8 with LF at the end of each line."""

    def __init__(self, stream: IO[bytes], encoding: str) -> None:
        self._text = io.TextIOWrapper(stream, encoding=encoding)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._text.read(max(len(buffer) // 4, 1)).encode()
        buffer[: len(data)] = data
        return len(data)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _only_member(archive: zipfile.ZipFile) -> IO[bytes]:
    with archive:
        members = [
            m for m in archive.infolist() if not m.is_dir() and not Path(m.filename).name.startswith(".")
        ]
        if len(members) != 1:
            raise ValueError(say("unreadable.archive", count=len(members)))
        return archive.open(members[0])


def _cut(stream: IO[bytes], allowed: int) -> Iterator[tuple[bytes, bool]]:
    """The pieces of a stream. Beyond the `allowed` bytes, which are known to fit, memory is checked."""

    def with_whole_rows(text: bytes) -> bytes:
        # An odd number of quotes is a cell that goes on, or else an inch mark, which nothing will close.
        lines = [text, stream.readline(_LONGEST_LINE)]
        quotes = (text.count(b'"') if b'"' in text else 0) + lines[1].count(b'"')
        while quotes % 2 and len(lines) < 1000 and lines[-1]:
            lines.append(stream.readline(_LONGEST_LINE))
            quotes += lines[-1].count(b'"')
        return b"".join(lines)

    head = b"".join([stream.read(_EDGE), *(stream.readline(_LONGEST_LINE) for _ in range(_EDGE_LINES))])
    piece, size = with_whole_rows(head.removeprefix(codecs.BOM_UTF8)), 0
    # A piece has a cost for each column, so that of a wide table holds 400 rows.
    step = min(max(_PIECE, 400 * len(head) // (head.count(b"\n") + 1)), 8 * _PIECE)
    while len(following := with_whole_rows(stream.read(step))) > _EDGE:
        yield piece, False
        if (size := size + len(following)) > allowed:
            check_size(0, size)
        piece = following
    piece += following
    # The last piece needs a few rows of data before any footnotes, and must start outside quotes.
    cut, lines = max(len(piece) - _EDGE, 0) * (size > 0), 0
    while cut and (lines < _EDGE_LINES or piece.count(b'"', cut) % 2):
        lines += 1
        cut = piece.rfind(b"\n", 0, cut - 1) + 1 if lines < 1000 else 0
    if cut:
        yield piece[:cut], False
    yield piece[cut:], True
