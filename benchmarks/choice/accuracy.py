"""How often `covey.analyze` is right with default settings: python -m benchmarks.choice.accuracy [FOLDER ...]

Without a folder, it runs on simulated tables that the weights were not fitted to.
"""

import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np

import covey
from benchmarks.choice.one_population import one_population
from benchmarks.choice.tables import tables_in
from benchmarks.choice.with_groups import planted, shapes
from benchmarks.choice.without_groups import without_groups
from covey.metrics import adjusted_rand_score

FIRST_SEED, PARTS = 1000, 3


def false_alarms() -> None:
    for make, count in ((without_groups, 240), (one_population, 130)):
        tables = map(make, range(FIRST_SEED, FIRST_SEED + count))
        verdicts = Counter((covey.analyze(table).verdict, kind) for kind, table in tables)
        for verdict in ("clear", "weak"):
            kinds = {kind: times for (given, kind), times in verdicts.items() if given == verdict}
            print(f"{make.__name__}: {sum(kinds.values())} of {count} {verdict} {kinds}", flush=True)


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
    """Agreement with the known groups, and with whole new analyses of 90% of the rows."""
    results = []
    for example in tables_in(folder):
        table, found = example.table, covey.analyze(example.table)
        parts = [
            np.random.default_rng(seed).permutation(len(table))[: len(table) * 9 // 10]
            for seed in range(PARTS)
        ]
        steady = np.mean(
            [adjusted_rand_score(found.labels[rows], covey.analyze(table[rows]).labels) for rows in parts]
        )
        results.append((example.agreement(found.labels), steady, found.verdict == "clear"))
        answer = f"{found.k} {found.goal}, {found.verdict}, by {found.method}"
        print(f"{example.name[:26]:26} {results[-1][0]:5.2f} {steady:5.2f}  {answer}", flush=True)
    agreement, steady, is_clear = np.array(results).T
    print(f"Adjusted Rand {agreement.mean():.3f}, and {steady.mean():.3f} with analyses of other rows")
    print(
        f"Of {is_clear.sum():.0f} clear results, {is_clear @ (steady < 0.8):.0f} agree with those below 0.8"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:]:
        real(Path(name))
    if not sys.argv[1:]:
        false_alarms()
        simulated()
