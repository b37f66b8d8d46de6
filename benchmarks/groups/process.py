"""The whole `covey analyze` process, report included, against the usual script."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks import data
from benchmarks.race import Race

# A child's peak starts from its parent's, so a small process stands in between.
_WATCH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def peak_megabytes(*arguments):
    """Run Python with these arguments, and return the most memory that it held."""
    command = [sys.executable, "-S", "-c", _WATCH, sys.executable, *map(str, arguments)]
    peak = int(subprocess.run(command, capture_output=True, check=True).stdout.split()[-1])
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def first_run(*arguments):
    """The same with an empty kernel cache, as after an install."""
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, *map(str, arguments)]
        subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, capture_output=True, check=True)


def races():
    with tempfile.TemporaryDirectory() as folder:
        for n, d, k, target in ((200, 13, 3, 0.7), (9_000, 17, 10, 2), (1_000_000, 16, 10, 5)):
            table = Path(folder, f"{n}.csv")
            pl.DataFrame(data.groups(n, d, k)).write_csv(table, float_precision=4)
            command = "-m", "covey", "analyze", table, "--out", Path(folder, f"{n}-clusters")
            ours = partial(peak_megabytes, *command)
            yield Race(
                f"covey analyze, {n:,} x {d}",
                ours,
                {"the usual script": partial(peak_megabytes, "-m", "benchmarks.usual_script", table)},
                lambda ours, theirs: f"peak {ours:.0f} MB against {theirs:.0f} MB",
                target,
            )
            if n == 200:
                cold = partial(first_run, *command)
                yield Race(
                    "First run, 200 x 13", cold, {"a warm run": ours}, lambda *_: "the same code", 1 / 3.5
                )
