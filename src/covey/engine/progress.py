"""A progress bar that appears only when work turns out to be long and a person is watching."""

import sys
import threading
import time
from typing import Any, Self

from covey.text import Message

Label = Message | str
PATIENCE_SECONDS = 1.5


class Progress:
    """Report progress towards `total` steps. It costs a clock reading a step until the bar appears.

    Only the main thread draws, on a terminal's standard error, and the bar is gone afterwards.

    >>> with Progress("Counting", 3) as progress:
    ...     for step in range(3):
    ...         progress.reach(step + 1)
    """

    _display: Any = None  # shared by nested bars, because a terminal has one live region

    def __init__(self, label: Label, total: float) -> None:
        self._label, self._total = label, total
        self._due = time.monotonic() + PATIENCE_SECONDS
        self._task: Any = None

    def __enter__(self) -> Self:
        return self

    def reach(self, done: float) -> None:
        """Record that `done` steps are finished."""
        if self._task is not None:
            Progress._display.update(self._task, completed=done)
        elif time.monotonic() > self._due:
            self._due = float("inf")
            if threading.current_thread() is threading.main_thread() and sys.stderr and sys.stderr.isatty():
                self._show(done)

    def _show(self, done: float) -> None:
        from rich import console, progress

        if Progress._display is None:
            terminal = console.Console(stderr=True)
            Progress._display = progress.Progress(console=terminal, transient=True, redirect_stdout=False)
            Progress._display.start()
        self._task = Progress._display.add_task(str(self._label), total=self._total, completed=done)

    def __exit__(self, *_: object) -> None:
        if self._task is not None:
            Progress._display.remove_task(self._task)
            if not Progress._display.tasks:
                Progress._display.stop()
                Progress._display = None
