"""From a file's bytes, compressed or not, to its text in pieces that end with a whole row."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from covey.tables.sheet import check_size

_HELD_BYTES = 32 << 20
_PIECE = 8 << 20
_EDGE = 1 << 15
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh91AY": bz2.open, b"\xfd7zXZ": lzma.open}
# Every further candidate makes a short Chinese or Western file likelier to be misread.
_ENCODINGS = (
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "gb18030",
    "cp1252",
)


@dataclass(frozen=True)
class TextFile:
    """A file that can be read twice. A small one is kept in memory, so it need not outlive the reading."""

    path: Path
    content: bytes | None
    stamp: tuple[int, int]

    @classmethod
    def at(cls, path: Path) -> "TextFile":
        stamp = _stamp(path)
        check_size(0, stamp[0])
        return cls(path, path.read_bytes() if stamp[0] <= _HELD_BYTES else None, stamp)

    def encoding(self) -> str:
        """The encoding, judged from the first stretch that is not plain ASCII."""
        import chardet

        sample = next((piece for piece in self._bytes() if not piece.isascii() or b"\0" in piece), b"")
        if b"\0" not in sample:
            sample = b"".join(line for line in sample.splitlines(keepends=True) if not line.isascii())
        found = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
        if found is None:
            raise ValueError(
                f"{self.path.name} is not text, Excel or Parquet. Save the table as one of those."
            )
        return "utf-8" if found == "ascii" else found

    def pieces(self, encoding: str) -> Iterator[tuple[str, bool]]:
        """The text, and whether each piece is the last. The first and the last are short."""
        try:
            codecs.lookup(encoding)
            stream = io.TextIOWrapper(self._open(), encoding=encoding)
        except LookupError:
            raise ValueError(f"Unknown encoding {encoding!r}. Try utf-8, gbk, cp1252 or utf-16.") from None
        with stream:
            try:
                yield from _cut(stream)
            except UnicodeError:
                raise ValueError(
                    f"{self.path.name} is not {encoding} text throughout. Give its encoding with --encoding."
                ) from None

    def _bytes(self) -> Iterator[bytes]:
        with self._open() as stream:
            size = 0
            while piece := stream.read(1 << 20):
                size += len(piece)
                if size % _HELD_BYTES == 0:  # a compressed file tells its size only now
                    check_size(0, size)
                yield piece + (b"" if piece.isascii() else stream.readline(1 << 20))

    def _open(self) -> IO[bytes]:
        if self.content is None and _stamp(self.path) != self.stamp:
            raise OSError(f"{self.path} has changed since it was read. Run the analysis again.")
        with io.BytesIO(self.content) if self.content is not None else self.path.open("rb") as stream:
            start = stream.read(8)
        source: Any = self.path if self.content is None else io.BytesIO(self.content)
        if start.startswith(b"PK\x03\x04"):
            return _only_member(zipfile.ZipFile(source))
        start = start[:3] + b"9" + start[4:] if start.startswith(b"BZh") else start  # any level of bzip2
        unpack = next((unpack for magic, unpack in _UNPACKERS.items() if start.startswith(magic)), None)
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
            raise ValueError(
                f"The archive holds {len(members)} files. Unpack it, and give the one to analyse."
            )
        return archive.open(members[0])


def _cut(stream: IO[str]) -> Iterator[tuple[str, bool]]:
    def with_whole_rows(text: str) -> str:
        # An odd number of quotes is a cell that goes on, or else an inch mark, which nothing will close.
        lines = [text, stream.readline(_PIECE * 8)]
        quotes = (text.count('"') if '"' in text else 0) + lines[1].count('"')
        while quotes % 2 and len(lines) < 1000 and lines[-1]:
            lines.append(stream.readline(_PIECE))
            quotes += lines[-1].count('"')
        return "".join(lines)

    head = "".join(stream.readlines(_EDGE) + [stream.readline(_PIECE) for _ in range(20)])
    piece, size = with_whole_rows(head.removeprefix("\ufeff")), 0
    following = with_whole_rows(stream.read(_PIECE))
    if len(following) <= _EDGE:
        yield piece + following, True
        return
    while following:
        yield piece, False
        check_size(0, size := size + len(following))
        piece, following = following, with_whole_rows(stream.read(_PIECE))
        if len(following) <= _EDGE:
            piece, following = piece + following, ""
    cut = piece.rfind("\n", 0, len(piece) - _EDGE) + 1
    while cut and piece.count('"', cut) % 2:
        cut = piece.rfind("\n", 0, cut - 1) + 1 if len(piece) - cut < 4 * _EDGE else 0
    if cut:
        yield piece[:cut], False
    yield piece[cut:], True
