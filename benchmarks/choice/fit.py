"""Fit the weights of the score, and cross-validate them by table: python -m benchmarks.choice.fit FOLDER ...

The folders hold real tables, as `tables_in` reads them. Parts of those and simulated tables are added.
"""

import sys
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from benchmarks.choice.tables import tables_in
from benchmarks.choice.with_groups import Example, part_of, planted, shapes
from covey.analysis.dataset import prepare_dataset
from covey.analysis.goals import find_groups
from covey.analysis.options import Options
from covey.analysis.reading import read_variables
from covey.engine.blas import one_blas_thread
from covey.selection.constants import WEIGHTS
from covey.selection.score import Contest

FOLDS = 10
SHARPNESS = 10  # a candidate that is 0.1 worse than the best is 1/e as right
RIDGE = 0.0005


class Case(NamedTuple):
    """The candidates for one table, perhaps when told its true `ks`: their features, and how right each is."""

    kind: str
    name: str
    ks: list[int] | None
    features: np.ndarray
    agreement: np.ndarray
    contest: Contest

    @property
    def fold(self) -> int:
        """The same for a table and its parts, and for two copies of it whose names end alike."""
        return zlib.crc32(self.name[-4:].encode()) % FOLDS


def examples(folders: list[Path]) -> Iterator[tuple[str, Example]]:
    for folder in folders:
        for at, example in enumerate(tables_in(folder)):
            yield folder.name, example
            if example.table.width > 3:
                yield from (("parts", part_of(example, 4 * at + part)) for part in range(3))
    yield from (("planted", planted(seed)) for seed in range(108))
    yield from (("simulated shapes", shapes(seed)) for seed in range(144))


def cases_of(kind: str, example: Example) -> Iterator[Case]:
    """Unaided, and told k."""
    table, truth = read_variables(example.table, Options())[0].table, example.references[0]
    k, found = len(np.unique(truth[truth >= 0])), None
    for ks in (None, [k]):
        if found is None or k not in found.sweep:
            datasets = prepare_dataset(table, Options(k=ks)).without_noise()
            found = find_groups(datasets).search
            right = np.array(
                [example.agreement(one.measures.labels, found.sample.rows) for one in found.trials]
            )
        features = np.column_stack([found.features[name] for name in WEIGHTS])
        yield Case(kind, example.name, ks, features, right / example.ceiling, found.contest)


def fit(cases: list[Case]) -> np.ndarray:
    """The weights under which the softmax of the scores favours the candidates that are most right."""
    spread = np.vstack([one.features - one.features.mean(axis=0) for one in cases]).std(axis=0)
    kinds, contests = Counter(one.kind for one in cases), []
    for one in cases:
        if (rivals := one.contest.k > 1 if one.ks is None else np.isin(one.contest.k, one.ks)).any():
            weight = (1 if one.ks else 2) / np.sqrt(kinds[one.kind])  # lest the many simulations rule
            contests.append((one.features[rivals] / spread, SHARPNESS * one.agreement[rivals], weight))
    total = sum(weight for *_, weight in contests)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = RIDGE * weights @ weights, 2 * RIDGE * weights
        for features, merit, weight in contests:
            score = features @ weights
            value += weight / total * (logsumexp(score) - logsumexp(score + merit))
            slope += weight / total * (softmax(score) - softmax(score + merit)) @ features
        return value, slope

    return minimize(loss, np.zeros(len(spread)), jac=True, method="L-BFGS-B", tol=1e-6).x / spread


def report(cases: list[Case]) -> None:
    held_out = [fit([one for one in cases if one.fold != fold]) for fold in range(FOLDS)]
    print("Adjusted Rand on the sample, cross-validated by table, and that of the best candidate")
    results = defaultdict(list)
    for one in cases:
        chosen = one.contest.best(one.features @ held_out[one.fold], one.ks)
        results[one.kind + ", told k" * bool(one.ks)].append((one.agreement[chosen], one.agreement.max()))
    for kind, rows in results.items():
        print(f"{kind:26}{len(rows):4} tables", *(f"{mean:7.3f}" for mean in np.mean(rows, axis=0)))
    print("WEIGHTS =", dict(zip(WEIGHTS, fit(cases).round(2).tolist(), strict=True)))


if __name__ == "__main__":
    with one_blas_thread():
        report([case for pair in examples([*map(Path, sys.argv[1:])]) for case in cases_of(*pair)])
