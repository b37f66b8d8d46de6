"""From a file's bytes, compressed or not, to its text in pieces that end with a whole row."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from covey.tables.files.sheet import check_size
from covey.text import InputError, Message, Question, Remedy, remedy, say

_HELD_BYTES = 32 << 20
_PIECE, _FIRST_PIECE, _FIRST_LINES = 3 << 20, 1 << 15, 10
_WORD = re.compile(rb"(?:[\x81-\xfe]\d[\x81-\xfe]\d|[@-\xff])+")  # GB18030 has digits within rare characters
# Every further candidate makes a short Chinese or Western file likelier to be misread.
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 gb18030 cp1252"
# Words that are not valid in these encodings by chance.
_UNLIKE_CHANCE = {
    "utf-8": rb"[\xe0-\xf4]|.{5}|[A-Za-z]\xc3|\xc2[\xa3\xb0\xb5]",
    "gb18030": rb"[\x80-\xff]{4}",
}


def _only_member(stream: IO[bytes]) -> IO[bytes]:
    with zipfile.ZipFile(stream) as archive:
        members = [one for one in archive.namelist() if not re.search(r"/$|(^|/)\.[^/]*$", one)]
        if len(members) != 1:
            raise InputError(say("unreadable.archive", count=len(members)))
        try:
            return archive.open(members[0])
        except RuntimeError:  # a password, or a rare kind of compression
            raise InputError(say("unreadable.locked_archive")) from None


_UNPACKERS = {b"\x1f\x8b": gzip.open, b"BZh.1AY": bz2.open, b"\xfd7zXZ": lzma.open, b"PK\3\4": _only_member}


def other_encodings(tried: str | None = None) -> list[Remedy]:
    """The usual encodings, for a file that could not be read."""
    usual = (name for name in ("utf-8", "gb18030", "cp1252") if name != tried)
    return [remedy(Message("remedy.encoding", encoding=name), encoding=name) for name in usual]


class TextFile:
    """A file that can be read twice. A small or compressed one is held, so it need not outlive the reading.

    `start` has its first bytes, unpacked. An `encoding` of None is settled when the text needs one.
    """

    def __init__(self, path: Path, magic: bytes, encoding: str | None) -> None:
        try:
            "".encode("utf-8" if encoding is None else encoding)
        except LookupError:
            raise InputError(say("unreadable.unknown_encoding", encoding=encoding)) from None
        self.path, self.encoding, self._status = path, encoding, path.stat()
        check_size(0, size := self._status.st_size)
        self._unpack: Any = next((one for key, one in _UNPACKERS.items() if re.match(key, magic)), None)
        self._content = path.read_bytes() if self._unpack or size <= _HELD_BYTES else None
        with self._open() as stream:
            self.start = stream.read(_FIRST_PIECE)

    def unpacked(self) -> bytes:
        """All the bytes."""
        return b"".join(piece for piece, _ in _cut(self._open(), self._status.st_size))

    def text(self) -> str:
        """All the text, if there is room for the objects that a parser makes of it."""
        content = b"".join(piece for piece, _ in self.pieces())
        check_size(0, 4 * len(content))
        return content.decode()

    def pieces(self) -> Iterator[tuple[bytes, bool]]:
        """The text as UTF-8, and whether each piece is the last. The first is short, and the last is not."""
        wide = b"\0" in self.start  # then a line's end cannot be found in the bytes
        stream: IO[Any] = self._open()
        stream = io.TextIOWrapper(stream, self._settle(self.start), newline="") if wide else stream
        try:
            for piece, last in _cut(stream, self._status.st_size):
                if not (wide or piece.isascii()):
                    piece = piece.decode(self._settle(piece)).encode()
                yield piece.removeprefix(codecs.BOM_UTF8), last
        except UnicodeError:
            with io.TextIOWrapper(self._open(), self.encoding, "replace") as text:
                lines = [number for number, line in enumerate(text, 1) if "\ufffd" in line]
            fields = {"file": self.path.name, "encoding": self.encoding, "lines": lines}
            raise Question(say("unreadable.bad_bytes", **fields), *other_encodings(self.encoding)) from None

    def _settle(self, sample: bytes) -> str:
        if self.encoding is None and b"\0" in sample:
            self.encoding = _detect(sample)
        elif self.encoding is None and (sample.startswith(codecs.BOM_UTF8) or _is_valid(sample, "utf-8")):
            self.encoding = "utf-8"
        elif self.encoding is None:  # numbers, or one word many times over, would drown the evidence
            lines = (line for piece, _ in _cut(self._open(), 0) for line in piece.splitlines())
            found = _WORD.findall(b" ".join(islice((line for line in lines if not line.isascii()), 2000)))
            self.encoding = _encoding_of([word for word in dict.fromkeys(found) if not word.isascii()])
        if self.encoding is None:
            raise InputError(say("unreadable.not_text", file=self.path.name))
        return self.encoding

    def _open(self) -> IO[bytes]:
        if self._content is not None:
            return self._unpack(io.BytesIO(self._content)) if self._unpack else io.BytesIO(self._content)
        now, then = self.path.stat(), self._status
        if (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns):
            raise OSError(say("unreadable.changed", path=self.path))
        return self.path.open("rb")


def _encoding_of(words: list[bytes]) -> str:
    """To chardet one stray byte rules an encoding out, which would garble all the other words."""
    for name, shape in _UNLIKE_CHANCE.items():
        if 4 * sum(_is_valid(word, name) for word in words if re.search(shape, word)) >= len(words):
            return name
    return _detect(b" ".join(words)) or "utf-8"


def _detect(sample: bytes) -> str | None:
    import chardet

    return chardet.detect(sample, include_encodings=_ENCODINGS.split())["encoding"]


def _is_valid(text: bytes, encoding: str) -> bool:
    return text.decode(encoding, "ignore").encode(encoding) == text


def count(text: bytes, byte: bytes) -> int:
    """Many times faster than `bytes.count`, in steps that stay in the cache."""
    data, step = np.frombuffer(text if byte in text else b"", np.uint8), 1 << 17
    return sum(int(np.count_nonzero(data[at : at + step] == byte[0])) for at in range(0, len(data), step))


def _cut(stream: IO[Any], allowed: int) -> Iterator[tuple[bytes, bool]]:
    """The pieces of a stream. Beyond the `allowed` bytes, which are known to fit, memory is checked."""
    following: list[bytes] = []
    piece, quotes, size, step = b"", 0, 0, _FIRST_PIECE
    with stream:
        while text := stream.read(0 if following else step) + stream.readline(_PIECE):
            following.append(text := text.encode() if isinstance(text, str) else text)
            quotes += count(text, b'"')
            if (size := size + len(text)) > allowed:
                check_size(0, allowed := size + _PIECE)
            # After an odd number of quotes a cell goes on. The first piece needs rows to find the layout in.
            if quotes % 2 or not text.endswith(b"\n") or (not piece and len(following) < _FIRST_LINES):
                continue
            text, following = b"".join(following), []
            if not piece:  # a piece has a cost for each column, so that of a wide table holds 1,000 rows
                step = min(max(_PIECE, 1000 * len(text) // text.count(b"\n")), 20 * _PIECE)
            elif len(text) >= _FIRST_PIECE:
                yield piece, False
                piece = b""
            piece += text
    if piece and sum(map(len, following)) >= _FIRST_PIECE:
        yield piece, False
        piece = b""
    yield b"".join([piece, *following]), True
