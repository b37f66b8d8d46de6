"""How often `covey.analyze` is right with default settings: python -m benchmarks.accuracy [FOLDER ...]

Without a folder, it counts false alarms on simulated tables that have no clusters. A folder holds CSV files whose
columns named known* are reference partitions, with an empty cell for noise.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

import covey
from covey.metrics import adjusted_rand_score

KINDS = ("uniform", "correlated", "skewed", "log-normal", "heavy-tailed", "rounded")
TABLES = 240


def without_clusters(seed: int) -> tuple[str, pl.DataFrame]:
    """100 to 5,000 rows and 2 to 20 numbers. One table in three also has unrelated categories."""
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    shape = n, _ = rng.choice([100, 200, 500, 1000, 2000, 5000]), rng.choice([2, 3, 5, 10, 20])
    normal = rng.normal(size=shape) + rng.uniform(0, 3) * rng.normal(size=(n, 1))
    numbers = {
        "uniform": rng.random(shape),
        "correlated": normal,
        "skewed": rng.exponential(size=shape),
        "log-normal": np.exp(normal / normal.std()),
        "heavy-tailed": rng.standard_t(3, shape),
        "rounded": normal.round(),
    }[kind]
    categories = {f"kind_{levels}": rng.choice(list("abcde"[:levels]), n) for levels in (2, 3, 5)}
    return kind, pl.DataFrame(numbers).with_columns(**categories if rng.random() < 1 / 3 else {})


def false_alarms() -> None:
    tables = map(without_clusters, range(TABLES))
    verdicts = Counter((kind, covey.analyze(table).verdict) for kind, table in tables)
    alarms = {key: count for key, count in verdicts.items() if key[1] != "none"}
    print(
        f"{sum(alarms.values())} of {TABLES} tables without clusters got another verdict than none: {alarms}"
    )


def agreement(folder: Path) -> None:
    results = []
    for path in sorted(folder.glob("*.csv")):
        table = pl.read_csv(path, infer_schema_length=None)
        references = table.select("^known.*$")
        found = covey.analyze(table.drop(references.columns))
        score = max(
            adjusted_rand_score(known.drop_nulls().to_numpy(), found.labels[known.is_not_null().to_numpy()])
            for known in references
        )
        results.append((score, found.verdict))
        print(f"{path.stem:26} {score:5.2f}  k={found.k}  {found.method}  {found.verdict}", flush=True)
    good = [verdict for score, verdict in results if score > 0.8]
    print(f"Mean adjusted Rand {np.mean([score for score, _ in results]):.3f}")
    print(f"{good.count('none')} of the {len(good)} tables above 0.8 got the verdict none")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        agreement(Path(name))
    if not sys.argv[1:]:
        false_alarms()
