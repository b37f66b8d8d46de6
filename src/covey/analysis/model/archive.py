"""The `model.covey` format: a zip of one JSON document and the `.npy` arrays that it names. Never a pickle."""

import io
import math
import os
import zipfile
import zlib
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from covey import __version__
from covey.analysis.model import schema
from covey.analysis.model.conversion import from_record, to_record
from covey.analysis.model.migrations import MIGRATIONS, calibrated_on_donors
from covey.analysis.model.model import Model
from covey.engine.checks import malformed
from covey.engine.memory import require
from covey.text import InputError, say

_DOCUMENT = "model.json"


class _Document(msgspec.Struct):
    format: Annotated[int, msgspec.Meta(ge=1)]
    covey: str = ""
    model: Any = None


def write_archive(model: Model, path: Path) -> None:
    """Store a model in the current format. The same model gives the same bytes."""
    with zipfile.ZipFile(path, "w") as archive:

        def add(name: str, content: bytes) -> str:
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
            return name

        def encode(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            return add(f"{len(archive.namelist())}.npy", buffer.getvalue())

        document = msgspec.json.encode(
            _Document(schema.FORMAT, __version__, to_record(model)), enc_hook=encode
        )
        add(_DOCUMENT, msgspec.json.format(document, indent=1))


def load(path: str | os.PathLike[str]) -> Model:
    """Open a ``model.covey``, or the one in a folder of results. Nothing in the file is ever executed.

    >>> import covey, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = covey.analyze({"size": [1.1, 1.3, 1.2, 9.1, 9.4]}, k=2).save(folder)
    ...     covey.load(folder).predict({"size": [8.0, 2.0]})
    array([1, 0])
    """
    path = Path(path) / "model.covey" if Path(path).is_dir() else Path(path)
    content = path.read_bytes()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(member.file_size for member in archive.infolist())
            require(size, "memory.unpacking", file=path.name)
            document = msgspec.json.decode(archive.read(_DOCUMENT), type=_Document)
            if document.format <= schema.FORMAT:
                for older in range(document.format, schema.FORMAT):
                    MIGRATIONS[older](document.model)
                model = from_record(
                    msgspec.convert(
                        document.model, schema.Model, dec_hook=lambda _, name: _array(archive.read(name))
                    )
                )
                return calibrated_on_donors(model) if document.format == 1 else model
    except (
        *(zipfile.BadZipFile, zlib.error, msgspec.MsgspecError),
        *(AttributeError, EOFError, LookupError, OSError, RuntimeError, TypeError, ValueError),
    ) as error:
        raise InputError(say("model.damaged", file=path.name, detail=error)) from error
    raise InputError(say("model.newer", file=path.name, format=document.format, known=schema.FORMAT))


def _array(content: bytes) -> np.ndarray:
    """An array of numbers. Its header is not trusted to say how much memory to take."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in "biuf" or math.prod(shape) * dtype.itemsize != len(content) - stream.tell():
        raise malformed("ndarray")
    return np.load(io.BytesIO(content), allow_pickle=False)
