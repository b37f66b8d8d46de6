"""What each edit costs, as a share of the first analysis of the table $TABLE, or else of a simulated one."""

import os
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from statistics import median

import covey
from benchmarks import data

ROUNDS = 7


def timed(function):
    start = time.perf_counter()
    answer = function()
    return time.perf_counter() - start, answer


def table(match: str) -> Iterator[str]:
    """An analysis keeps what it has worked out, so each round starts from a new one. The first only compiles."""
    rows, shares = os.environ.get("TABLE") or data.groups(9_000, 17, 5), defaultdict(list)
    for _ in range(1 + ROUNDS):
        with warnings.catch_warnings(action="ignore"):
            whole, found = timed(partial(covey.analyze, rows))
            jobs = {(f"`choose({k})`", 0.1): partial(found.choose, k) for k in (3, 6, 10) if k != found.k}
            jobs["`merge(0, 1)`", 0.1] = partial(found.merge, 0, 1)
            jobs["`split(0)`", 0.25] = partial(found.split, 0)
            for method in ("kmeans", "ward", "mixture"):
                jobs[f"`method={method!r}, k=4`", 0.5] = partial(covey.analyze, rows, method=method, k=4)
            for key, job in jobs.items():
                if match in key[0]:
                    shares[key].append(timed(job)[0] / whole)
    yield "| Job | Share of the first analysis | Target |\n|---|---|---|"
    for (job, target), own in shares.items():
        share = median(own[1:])
        yield f"| {job} | {share:.2f} | {target:g}{' **missed**' * (share > target)} |"
