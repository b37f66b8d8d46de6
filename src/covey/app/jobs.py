"""One thread does all the analysis, a job at a time, so the server is always free to answer."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

from covey.engine.progress import Progress, watching
from covey.text import Message

Value = TypeVar("Value")


class Cancelled(Exception):
    """A job was stopped."""


class Job:
    """Some work that the user waits for under a `label`, or without one, work for spare time."""

    def __init__(self, label: Message | None) -> None:
        self.label, self.cancelled = label, asyncio.Event()
        self.bar: Progress | None = None  # the outermost

    def watch(self, progress: Progress) -> None:
        if self.cancelled.is_set() and not progress.is_over:
            raise Cancelled
        if self.bar is None or self.bar.is_over:
            self.bar = progress

    def run(self, function: Callable[[], Value]) -> Value:
        if self.cancelled.is_set():
            raise Cancelled
        with watching(self.watch):
            return function()


class Worker:
    """The thread, and the jobs that are running or waiting."""

    def __init__(self) -> None:
        self._thread, self.jobs = ThreadPoolExecutor(1, "covey-app"), list[Job]()

    async def run(self, function: Callable[[], Value], label: Message | None = None) -> Value:
        """What a function gives. A job with a label cancels those for spare time.

        A cancelled job raises at once, though the thread goes on until it next reports its progress.
        """
        for spare in (job for job in self.jobs if label and not job.label):
            spare.cancelled.set()
        self.jobs.append(job := Job(label))
        done = asyncio.wrap_future(self._thread.submit(copy_context().run, job.run, function))
        done.add_done_callback(lambda _: done.cancelled() or done.exception())  # nobody may wait for it
        waits: list[Any] = [done, asyncio.ensure_future(job.cancelled.wait())]
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            if job.cancelled.is_set():
                raise Cancelled
            return done.result()
        finally:
            job.cancelled.set()
            self.jobs.remove(job)

    def cancel(self) -> None:
        """Stop all the jobs."""
        for job in self.jobs:
            job.cancelled.set()

    def stop(self) -> None:
        """Wait for the thread to end."""
        self._thread.shutdown(cancel_futures=True)
