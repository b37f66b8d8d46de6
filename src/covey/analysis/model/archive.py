"""The `model.covey` format: a zip of one JSON document and the `.npy` arrays that it names. Never a pickle."""

import io
import math
import zipfile
import zlib
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from covey import __version__
from covey.engine.memory import require

FORMAT = 1
_DOCUMENT = "model.json"

State = TypeVar("State")


class _Document(msgspec.Struct):
    format: int
    covey: str = ""
    model: Any = None


def write_archive(state: Any, path: Path) -> None:
    """Store a tree of dataclasses. The same state gives the same bytes."""
    with zipfile.ZipFile(path, "w") as archive:

        def add(name: str, content: bytes) -> str:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
            return name

        def encode(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            return add(f"{len(archive.namelist())}.npy", buffer.getvalue())

        document = msgspec.json.encode(_Document(FORMAT, __version__, state), enc_hook=encode)
        add(_DOCUMENT, msgspec.json.format(document, indent=1))


def read_archive(path: Path, kind: type[State]) -> State:
    """Read a tree of dataclasses, checking every field against its annotation."""
    content = path.read_bytes()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(member.file_size for member in archive.infolist())
            require(size, f"Unpacking {path.name}", "Check that the file is whole")
            document = msgspec.json.decode(archive.read(_DOCUMENT), type=_Document)
            if document.format == FORMAT:
                return msgspec.convert(
                    document.model, kind, dec_hook=lambda _, name: _array(archive.read(name))
                )
    except (
        *(zipfile.BadZipFile, zlib.error, msgspec.MsgspecError),
        *(EOFError, LookupError, OSError, RuntimeError, ValueError),
    ) as error:
        raise ValueError(f"{path.name} is damaged, or is not a covey model: {error}") from error
    if document.format > FORMAT:
        raise ValueError(
            f"{path.name} was saved by a newer covey, in format {document.format}. "
            f"This one reads format {FORMAT}: upgrade covey to open it."
        )
    raise ValueError(f"{path.name} is damaged: there is no model format {document.format}.")


def _array(content: bytes) -> np.ndarray:
    """An array of numbers. Its header is not trusted to say how much memory to take."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in "biuf" or math.prod(shape) * dtype.itemsize != len(content) - stream.tell():
        raise ValueError("an array does not hold the numbers that its header promises")
    return np.load(io.BytesIO(content), allow_pickle=False)
