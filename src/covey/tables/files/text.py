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

import numpy as np

from covey.tables.files.sheet import check_size
from covey.text import say

_HELD_BYTES = 32 << 20
_PIECE, _FIRST_PIECE, _FIRST_LINES = 3 << 20, 1 << 15, 10
_WORD = re.compile(rb"(?:[\x81-\xfe]\d[\x81-\xfe]\d|[@-\xff])+")  # GB18030 has digits within rare characters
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

    def start(self) -> bytes:
        """The first bytes, unpacked."""
        with self._open() as stream:
            return stream.read(_FIRST_PIECE)

    def pieces(self) -> Iterator[tuple[bytes, bool]]:
        """The text as UTF-8, and whether each piece is the last. The first is short, and the last is not."""
        start = self.start()
        with self._open() as stream:
            wide = b"\0" in start  # then a line's end cannot be found in the bytes
            if wide or start.startswith(codecs.BOM_UTF8):
                self._find_encoding(start)
            source = io.TextIOWrapper(stream, self.encoding, newline="") if wide else stream
            for piece, last in _cut(source, self.stamp[0]):
                if not (wide or piece.isascii() or self._find_encoding(piece).lower().startswith("utf-8")):
                    piece = piece.decode(self._find_encoding(piece)).encode()
                yield piece.removeprefix(codecs.BOM_UTF8), last

    def _find_encoding(self, sample: bytes) -> str:
        import chardet

        if self.encoding is None:
            if b"\0" not in sample:  # numbers, or one word many times over, would drown the evidence
                words = dict.fromkeys(_WORD.findall(sample))
                sample = b" ".join(word for word in words if not word.isascii())
            self.encoding = chardet.detect(sample, include_encodings=_ENCODINGS.split())["encoding"]
        if self.encoding is None:
            raise ValueError(say("unreadable.not_text", file=self.path.name))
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


def count(text: bytes, byte: bytes) -> int:
    """Many times faster than `bytes.count`, in steps that stay in the cache."""
    data, step = np.frombuffer(text if byte in text else b"", np.uint8), 1 << 17
    return sum(int(np.count_nonzero(data[at : at + step] == byte[0])) for at in range(0, len(data), step))


def _cut(stream: IO[Any], allowed: int) -> Iterator[tuple[bytes, bool]]:
    """The pieces of a stream. Beyond the `allowed` bytes, which are known to fit, memory is checked."""
    following: list[bytes] = []
    piece, quotes, size, step = b"", 0, 0, _FIRST_PIECE
    while text := stream.read(0 if following else step) + stream.readline(_PIECE):
        following.append(text := text.encode() if isinstance(text, str) else text)
        quotes += count(text, b'"')
        if (size := size + len(text)) > allowed:
            check_size(0, allowed := size + _PIECE)
        # After an odd number of quotes a cell goes on. The first piece needs rows to find the layout in.
        if quotes % 2 or not text.endswith(b"\n") or (not piece and len(following) < _FIRST_LINES):
            continue
        text, following = b"".join(following), []
        if not piece:  # a piece has a cost for each column, so that of a wide table holds 400 rows
            step = min(max(_PIECE, 400 * len(text) // text.count(b"\n")), 8 * _PIECE)
        elif len(text) >= _FIRST_PIECE:
            yield piece, False
            piece = b""
        piece += text
    if piece and sum(map(len, following)) >= _FIRST_PIECE:
        yield piece, False
        piece = b""
    yield b"".join([piece, *following]), True
