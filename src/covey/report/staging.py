"""Scratch folders that do not outlive a run for good, and files that move into place together."""

import os
import re
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

# Not hidden, so that what a killed run leaves can be seen.
_SCRATCH = re.compile(r"covey-unfinished-(\d+)-(\d+)-[a-z0-9_]{8}")
_NEW, _OLD, _CLEARED = "new", "old", "cleared"


@contextmanager
def scratch(parent: Path, rescue: Callable[[Path], None] = lambda _: None) -> Iterator[Path]:
    """A new folder in `parent` that is deleted afterwards, even if the process is told to end.

    Nothing can be done at a SIGKILL or a power cut. So the folder is named after its process, and those of
    processes that are gone are deleted here, once they have been passed to `rescue`.
    """
    for left in list(parent.glob("covey-unfinished-*")):
        found = _SCRATCH.fullmatch(left.name)
        if found and not left.is_symlink() and not _runs(*map(int, found.groups())):
            with suppress(OSError):  # it is another user's
                rescue(left)
                shutil.rmtree(left)
    prefix = f"covey-unfinished-{os.getpid()}-{int(psutil.Process().create_time())}-"
    with _exiting_cleanly(), tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as folder:
        yield Path(folder)


@contextmanager
def staging(folder: Path, stale: Sequence[str] = (), index: str = "") -> Iterator[Path]:
    """A scratch folder whose contents move into `folder` if all goes well, as those named `stale` move out.

    If one cannot move, the others move back. All old files leave before a new one comes, and the `index` of
    the others is the last to leave and the first to come. So `folder` never holds a mixture of two runs.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with scratch(folder, _finish_moving) as place:
        new, old = place / _NEW, place / _OLD
        new.mkdir()
        old.mkdir()
        yield new
        names = sorted((path.name for path in new.iterdir()), key=lambda name: (name != index, name))
        try:
            _move([name for name in (*stale, *names[::-1]) if (folder / name).exists()], folder, old)
            (place / _CLEARED).touch()
            _move(names, new, folder)
        except BaseException:  # Ctrl-C, or a file that is open in Excel
            _move([name for name in names[::-1] if not (new / name).exists()], folder, new)
            (place / _CLEARED).unlink(missing_ok=True)
            _finish_moving(place)
            raise


def _move(names: Sequence[str], source: Path, target: Path) -> None:
    for name in names:
        (source / name).replace(target / name)


def _finish_moving(place: Path) -> None:
    """Make the files beside a scratch folder whole: the new ones if the old had all left, or else the old."""
    source = place / (_NEW if (place / _CLEARED).exists() else _OLD)
    absent = [path.name for path in source.glob("*") if not os.path.lexists(place.parent / path.name)]
    _move(absent, source, place.parent)


def _runs(pid: int, started: int) -> bool:
    """Whether a process still runs. Its number may have passed to another."""
    try:
        process = psutil.Process(pid)
        return abs(process.create_time() - started) < 3 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.AccessDenied)


@contextmanager
def _exiting_cleanly() -> Iterator[None]:
    """Turn the signals that would end the process on the spot into `SystemExit`."""
    numbers = [signal.SIGTERM, *([signal.SIGHUP] if sys.platform != "win32" else [])]
    is_main = threading.current_thread() is threading.main_thread()
    fatal = [number for number in numbers if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)
