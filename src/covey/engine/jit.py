"""The one way that covey compiles a function."""

import hashlib
import pickle
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
from numpy.typing import ArrayLike, DTypeLike

from covey.engine.compiler import KernelCompiler, StepCompiler

_ROOT = Path(__file__).parents[2]
# No kernel uses `covey.text`, so a change of wording compiles nothing.
_IMPORT = re.compile(r"^from (covey(?!\.text)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_OPTIONS = {"no_cfunc_wrapper": True, "error_model": "numpy", "fastmath": False, "_nrt": False}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first call, without the GIL, with IEEE arithmetic, and cache the result on disk.

    A kernel cannot allocate or return an array. In exchange it does not count references to the arrays that it is
    given. Numba counts them atomically, which can cost ten times as much as a short step, and is slow to compile.
    """
    return _compile(function)


def summing_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `kernel` whose sums may be reordered so that they vectorise. NaN and infinity keep their meaning."""
    return _compile(function, fastmath={"reassoc", "contract"})


def allocating_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `kernel` that makes arrays of its own, and so counts references."""
    return _compile(function, _nrt=True)


def lean(function: Callable[..., Any]) -> Callable[..., Any]:
    """A step of other kernels, never called from Python. LLVM merges it into each caller. It cannot allocate."""
    return numba.njit(
        function, pipeline_class=StepCompiler, forceinline=True, no_cpython_wrapper=True, **_OPTIONS
    )


def frozen(array: ArrayLike, dtype: DTypeLike = np.float64) -> np.ndarray:
    """A read-only, C-ordered view, copied only if it must be.

    Numba compiles once for each layout and writability, so inputs are all brought to this one.
    """
    view = np.ascontiguousarray(array, dtype=dtype).view()
    view.flags.writeable = False
    return view


class _CheckedFiles(IndexDataCacheFile):
    """Cache entries with a checksum. Damaged machine code can unpickle well, and then crash every process."""

    def save(self, key: Any, data: Any) -> None:
        content = self._dump(data)
        super().save(key, (zlib.crc32(content), content))

    def load(self, key: Any) -> Any:
        checksum, content = super().load(key) or (None, b"")
        return pickle.loads(content) if zlib.crc32(content) == checksum else None


class _Cache(FunctionCache):
    """Numba's cache, in which a damaged file or a full disk costs only a compile."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _CheckedFiles

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            rtsys.initialize(context)  # Numba would load all of its compiler here, and SciPy's linear algebra
            return self._load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *args: Any) -> None:
        with suppress(Exception):
            super().save_overload(*args)


def _compile(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    # Numba keys its cache on the function's own file alone, so it would serve old code after a callee
    # or an option changed. The qualified name is part of the cache file's name: put the rest there.
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename))
    compiled = numba.njit(function, pipeline_class=KernelCompiler, nogil=True, **_OPTIONS | options)
    with suppress(RuntimeError):  # nowhere to write: compile in every process instead
        compiled._cache = _Cache(function)
    return compiled


@cache
def _digest(path: Path) -> str:
    """A hash of a source file, every covey module that it reaches by imports, and bounds checking."""
    reached, pending = set(), [path]
    while pending:
        if (source := pending.pop()) not in reached:
            reached.add(source)
            pending += _imports(source)
    content = b"".join(source.read_bytes() for source in sorted(reached))
    return hashlib.sha256(content + repr(numba.config.BOUNDSCHECK).encode()).hexdigest()[:12]


@cache
def _imports(path: Path) -> list[Path]:
    candidates = []
    for module, names in _IMPORT.findall(path.read_text(encoding="utf-8")):
        base = _ROOT.joinpath(*module.split("."))
        candidates += [base.with_suffix(".py"), base / "__init__.py"]
        candidates += [base / f"{name}.py" for name in re.findall(r"\w+", names)]
    return [candidate for candidate in candidates if candidate.is_file()]
