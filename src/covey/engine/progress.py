"""How far the work has come. A watcher is told, and may stop it. By default a terminal shows a bar."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

from covey.text import Message

Label = Message | str
Watcher = Callable[["Progress"], None]
PATIENCE_SECONDS = 1.5


class Progress:
    """Report progress towards `total` steps to the watcher, at each step and once more when it `is_over`.

    >>> with watching(lambda bar: print(bar.done, bar.is_over)), Progress("Counting", 2) as progress:
    ...     progress.reach(1)
    0 False
    1 False
    1 True
    """

    def __init__(self, label: Label, total: float) -> None:
        self.label, self.total, self.done, self.is_over = label, total, 0.0, False
        self._watcher = _watcher.get() or _TerminalBar()

    def __enter__(self) -> Self:
        self.reach(0)
        return self

    def reach(self, done: float) -> None:
        """Record that `done` steps are finished."""
        self.done = done
        self._watcher(self)

    def __exit__(self, *_: object) -> None:
        self.is_over = True
        self._watcher(self)


_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Tell a watcher of all progress within this thread and its tasks. What it raises ends the work."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


class _TerminalBar:
    """It appears only when work turns out to be long and a person is watching, and is gone afterwards.

    Until then it costs a clock reading a step. Only the main thread draws, on standard error.
    """

    _display: Any = None  # shared by nested bars, because a terminal has one live region

    def __init__(self) -> None:
        self._due = time.monotonic() + PATIENCE_SECONDS
        self._task: Any = None

    def __call__(self, progress: Progress) -> None:
        if progress.is_over:
            self._hide()
        elif self._task is not None:
            _TerminalBar._display.update(self._task, completed=progress.done)
        elif time.monotonic() > self._due:
            self._due = float("inf")
            if threading.current_thread() is threading.main_thread() and sys.stderr and sys.stderr.isatty():
                self._show(progress)

    def _show(self, shown: Progress) -> None:
        from rich import console, progress

        if _TerminalBar._display is None:
            terminal = console.Console(stderr=True)
            _TerminalBar._display = progress.Progress(console=terminal, transient=True, redirect_stdout=False)
            _TerminalBar._display.start()
        self._task = _TerminalBar._display.add_task(str(shown.label), total=shown.total, completed=shown.done)

    def _hide(self) -> None:
        if self._task is not None:
            _TerminalBar._display.remove_task(self._task)
            if not _TerminalBar._display.tasks:
                _TerminalBar._display.stop()
                _TerminalBar._display = None
