"""Fit the weights of the score, and cross-validate them by table: python -m benchmarks.choice.fit FOLDER ...

The folders hold real tables, as `tables_in` reads them. Parts of those and simulated tables are added.
"""

import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from benchmarks.choice.tables import tables_in
from benchmarks.choice.with_groups import Example, part_of, planted, shapes
from covey.analysis.dataset import prepare_dataset
from covey.analysis.options import Options
from covey.analysis.pipeline import first_with_groups
from covey.engine.blas import one_blas_thread
from covey.prepare.column_choice import choose_columns
from covey.selection.constants import WEIGHTS
from covey.selection.score import Contest
from covey.tables.read import load_table

FOLDS = 10
SHARPNESS = 10  # a candidate that is 0.1 worse than the best is 1/e as right
RIDGE = 0.003


class Case(NamedTuple):
    """The candidates for one table: their features, and their agreement with its `k` true groups."""

    kind: str
    name: str
    features: np.ndarray
    agreement: np.ndarray
    k: int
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
    yield from (("simulated shapes", shapes(seed)) for seed in range(120))


@one_blas_thread()
def case(kind: str, example: Example) -> Case:
    table, truth = load_table(example.table), example.references[0]
    k = len(np.unique(truth[truth >= 0]))
    found = first_with_groups(prepare_dataset(table, choose_columns(table), Options(k=k)).without_noise())[1]
    agreement = np.array([example.agreement(one.measures.labels, found.sample.rows) for one in found.trials])
    features = np.column_stack([found.features[name] for name in WEIGHTS])
    return Case(kind, example.name, features, agreement / example.ceiling, k, found.contest)


def fit(cases: list[Case]) -> np.ndarray:
    """The weights under which the softmax favours good candidates, among all and among those with the true k."""
    spread = np.vstack([one.features - one.features.mean(axis=0) for one in cases]).std(axis=0)
    kinds = [one.kind for one in cases]
    contests = [
        (
            one.features[rivals] / spread,
            SHARPNESS * one.agreement[rivals],
            share / np.sqrt(kinds.count(one.kind)),
        )
        for one in cases
        for rivals, share in ((one.contest.k > 1, 2), (one.contest.k == one.k, 1))
        if rivals.any()
    ]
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
    print("Adjusted Rand on the sample, cross-validated by table: unaided, told k, and the best candidate")
    for kind in dict.fromkeys(one.kind for one in cases):
        rows = [
            [
                *(
                    one.agreement[one.contest.best(one.features @ held_out[one.fold], ks)]
                    for ks in (None, [one.k])
                ),
                one.agreement.max(),
            ]
            for one in cases
            if one.kind == kind
        ]
        print(f"{kind:20}{len(rows):4} tables", *(f"{mean:7.3f}" for mean in np.mean(rows, axis=0)))
    print("WEIGHTS =", dict(zip(WEIGHTS, fit(cases).round(2).tolist(), strict=True)))


if __name__ == "__main__":
    report([case(*pair) for pair in examples([Path(name) for name in sys.argv[1:]])])
