"""Analyse a table larger than the workers' memory: ``python -m benchmarks.beyond_memory [ROWS]``.

The table is ten overlapping groups in ten columns, as Parquet files that are sorted by group. It is analysed
as ``covey analyze`` does it, on two workers of 2 GB each.
"""

import argparse
import os
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
import psutil

import covey
from covey.analysis.distributed import source
from covey.cli.cluster import local_cluster
from covey.engine.distributed import DaskRows

COLUMNS, GROUPS, FILE_ROWS = 10, 10, 1_000_000
WORKERS, MEMORY = 2, "2GB"


def write_table(folder: Path, n_rows: int) -> None:
    """The model of `data.groups`, a file at a time."""
    folder.mkdir(parents=True)
    rng = np.random.default_rng(0)
    centres = rng.normal(scale=2, size=(GROUPS, COLUMNS))
    for number, start in enumerate(range(0, n_rows, FILE_ROWS)):
        group = np.arange(start, min(start + FILE_ROWS, n_rows)) * GROUPS // n_rows
        X = rng.normal(centres[group], np.hypot(1, 0.3))
        frame = pl.from_numpy(X, [f"x{column}" for column in range(COLUMNS)])
        frame.write_parquet(folder / f"part-{number:04}.parquet", compression="snappy")


class Phases:
    """Wall time and calls for each phase."""

    def __init__(self) -> None:
        self.seconds: Counter[str] = Counter()
        self.calls: Counter[str] = Counter()

    @contextmanager
    def __call__(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[name] += time.perf_counter() - start
        self.calls[name] += 1

    def watch(self, owner: object, function: str, name: str) -> object:
        """A context in which each call of the function counts towards a phase."""
        return patch.object(owner, function, self(name)(getattr(owner, function)))


@contextmanager
def peak_memory(pids: list[int]) -> Iterator[dict[int, int]]:
    """The most resident bytes that each process is seen with."""
    peaks, over = dict.fromkeys(pids, 0), threading.Event()

    def watch() -> None:
        while not over.wait(0.02):
            for pid in pids:
                peaks[pid] = max(peaks[pid], psutil.Process(pid).memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        over.set()
        watcher.join()


def measure(table: Path, out: Path) -> None:
    phase, start = Phases(), time.perf_counter()
    with ExitStack() as stack:
        with phase("Start the cluster"):
            client = stack.enter_context(local_cluster(WORKERS, MEMORY))
            workers = set(client.run(os.getpid).values())
        peaks = stack.enter_context(peak_memory([os.getpid(), *workers]))
        stack.enter_context(phase.watch(source, "draw_sample", "Draw the sample"))
        stack.enter_context(phase.watch(DaskRows, "reduce", "Fit all rows"))
        stack.enter_context(phase.watch(source, "tally_rows", "Label and profile all rows"))
        found = covey.analyze(table)
        phase.seconds["Choose, validate and explain"] = time.perf_counter() - start - phase.seconds.total()
        with phase("Write Parquet, report and model"):
            found.save(out)
        restarts = len(set(client.run(os.getpid).values()) - workers)
    total = time.perf_counter() - start

    print(f"{found.headline} Method: {found.method}.\n\n| Phase | Passes | Seconds |\n|---|---|---|")
    for name, seconds in phase.seconds.items():
        print(f"| {name} | {phase.calls[name] or ''} | {seconds:.1f} |")
    print(f"| All | | {total:.1f} |\n")
    of_workers = " and ".join(f"{peaks[pid] / 1e9:.2f}" for pid in workers)
    print(f"Peak GB: {of_workers} in the workers, {peaks[os.getpid()] / 1e9:.2f} in the client.")
    print(f"Workers restarted: {restarts}. Sizes: {[profile.size for profile in found.profiles]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", type=int, default=100_000_000)
    parser.add_argument("--keep", type=Path, help="a folder for the table: written if absent, else analysed")
    arguments = parser.parse_args()
    if arguments.keep and not arguments.keep.exists():
        return write_table(arguments.keep, arguments.rows)
    with tempfile.TemporaryDirectory() as scratch:
        table = arguments.keep or Path(scratch, "table")
        if not arguments.keep:
            write_table(table, arguments.rows)
        measure(table, Path(scratch, "results"))


if __name__ == "__main__":
    main()
