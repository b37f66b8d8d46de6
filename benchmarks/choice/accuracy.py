"""How often `covey.analyze` is right with default settings: python -m benchmarks.choice.accuracy [FOLDER ...]

Without a folder, it runs on simulated tables that the weights were not fitted to.
"""

import sys
import warnings
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np

import covey
from benchmarks.choice.tables import tables_in
from benchmarks.choice.with_groups import planted, shapes
from benchmarks.choice.without_groups import without_groups
from covey.metrics import adjusted_rand_score

FIRST_SEED, SEEDS = 1000, range(3)


def false_alarms(count: int = 240) -> None:
    tables = map(without_groups, range(FIRST_SEED, FIRST_SEED + count))
    verdicts = Counter((covey.analyze(table).verdict, kind) for kind, table in tables)
    for verdict in ("clear", "weak"):
        kinds = {kind: times for (given, kind), times in verdicts.items() if given == verdict}
        print(f"Without groups: {sum(kinds.values())} of {count} {verdict} {kinds}", flush=True)


def simulated(count: int = 90) -> None:
    for make in (planted, shapes):
        results = []
        for example in map(make, range(FIRST_SEED, FIRST_SEED + count)):
            found = covey.analyze(example.table)
            results.append((example.agreement(found.labels) / example.ceiling, found.verdict == "none"))
        share, denied = np.mean(results, axis=0)
        print(
            f"{make.__name__}: {share:.3f} of the true model's adjusted Rand, and none on {denied:.0%}",
            flush=True,
        )


def real(folder: Path) -> None:
    results = []
    for example in tables_in(folder):
        runs = [covey.analyze(example.table, seed=seed) for seed in SEEDS]
        pairs = [
            (adjusted_rand_score(a.labels, b.labels), (a.k, a.verdict) == (b.k, b.verdict))
            for a, b in combinations(runs, 2)
        ]
        results.append((example.agreement(runs[0].labels), *np.mean(pairs, axis=0)))
        answers = ", ".join(f"{one.k} {one.verdict} by {one.method}" for one in runs)
        print(f"{example.name[:26]:26} {results[-1][0]:5.2f} {results[-1][1]:5.2f}  {answers}", flush=True)
    agreement, between, same = np.mean(results, axis=0)
    print(
        f"Adjusted Rand {agreement:.3f}. Between seeds {between:.3f}, and the same k and verdict in {same:.0%}"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:]:
        real(Path(name))
    if not sys.argv[1:]:
        false_alarms()
        simulated()
