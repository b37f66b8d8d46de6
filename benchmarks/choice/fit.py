"""Fit the weights of the score, and cross-validate them by table: python -m benchmarks.choice.fit FOLDER ...

The folders hold real tables, as `tables_in` reads them. Parts of those and simulated tables are added.
"""

import sys
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from benchmarks.choice.tables import tables_in
from benchmarks.choice.with_groups import Example, part_of, planted, shapes
from covey.analysis.candidates import Candidates
from covey.analysis.options import Options
from covey.analysis.reading import read_variables
from covey.analysis.search import Search
from covey.engine.blas import one_blas_thread
from covey.selection.constants import WEIGHTS
from covey.selection.score import Contest

FOLDS = 10
RIDGE = 2e-5
TEMPERATURE = (
    3  # the fitted chances are too sure. With softer ones, more candidates have a say in the choice.
)


class Case(NamedTuple):
    """The candidates for one table, perhaps when told its true `ks`: their features, and how right each is.

    `without` names a kind of candidate that was left out.
    """

    kind: str
    name: str
    ks: list[int] | None
    features: dict[str, np.ndarray]
    agreement: np.ndarray
    contest: Contest
    without: str = ""

    @property
    def fold(self) -> int:
        """The same for a table and its parts, and for two copies of it whose names end alike."""
        return zlib.crc32(self.name[-4:].encode()) % FOLDS

    def outcome(self, weights: dict[str, float]) -> float:
        """How right the choice is under some weights."""
        scores = sum(weight * self.features[name] for name, weight in weights.items())
        return self.agreement[self.contest.best(scores, self.ks)]


def examples(folders: Iterable[Path]) -> Iterator[tuple[str, Example]]:
    for folder in folders:
        for at, example in enumerate(tables_in(folder)):
            yield folder.name, example
            if example.table.width > 3:
                yield from (("parts", part_of(example, 4 * at + part)) for part in range(3))
    yield from (("planted", planted(seed)) for seed in range(108))
    yield from (("simulated shapes", shapes(seed)) for seed in range(144))


def cases_of(
    kind: str, example: Example, narrow: Callable[[Search], dict[str, Search]] = lambda found: {}
) -> Iterator[Case]:
    """Unaided, and told k. `narrow` may give searches with fewer candidates, each by what it is without."""
    candidates = Candidates(*read_variables(example.table, Options()))
    truth, found = example.references[0], None
    k = len(np.unique(truth[truth >= 0]))
    for ks in (None, [k]):
        if found is None or k not in found.sweep:
            found = candidates.groups.search.asking(ks)
            right = {one: example.agreement(one.measures.labels, found.sample.rows) for one in found.trials}
            searches = {"": found, **narrow(found)}
        for without, one in searches.items():
            agreement = np.array([right[trial] for trial in one.trials]) / example.ceiling
            yield Case(kind, example.name, ks, one.features, agreement, one.contest, without)


def fit(cases: Sequence[Case], names: Collection[str] = WEIGHTS) -> dict[str, float]:
    """The weights under which a candidate that is drawn by the softmax of the scores is most right."""
    kinds, contests = Counter(one.kind for one in cases), []
    for one in cases:
        if (rivals := one.contest.k > 1 if one.ks is None else np.isin(one.contest.k, one.ks)).any():
            own = np.column_stack([one.features[name][rivals] for name in names])
            weight = (1 if one.ks else 2) / kinds[one.kind] ** 0.75  # lest the many simulations rule
            contests.append((own - own.mean(axis=0), one.agreement[rivals], weight))
    features, agreements, shares = zip(*contests, strict=True)
    sizes, shares = np.array([len(one) for one in agreements]), np.array(shares) / sum(shares)
    X, right, starts = np.vstack(features), np.concatenate(agreements), np.cumsum(sizes) - sizes
    spread = X.std(axis=0).clip(1e-9)  # without its candidate, a feature may be 0 throughout

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = X @ (weights / spread)
        chances = np.exp(scores - np.logaddexp.reduceat(scores, starts).repeat(sizes))
        expected = np.add.reduceat(chances * right, starts)
        slope = chances * (right - expected.repeat(sizes)) * shares.repeat(sizes) @ X / spread
        return RIDGE * weights @ weights - shares @ expected, 2 * RIDGE * weights - slope

    best = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", tol=1e-9).x
    return dict(zip(names, (best / spread / TEMPERATURE).round(2).tolist(), strict=True))


def cross_validated(cases: Sequence[Case], names: Collection[str] = WEIGHTS) -> dict[str, float]:
    """For each kind of table, the mean adjusted Rand under weights that were fitted without the table."""
    held_out = [fit([one for one in cases if one.fold != fold], names) for fold in range(FOLDS)]
    results = defaultdict(list)
    for one in cases:
        results[one.kind + ", told k" * bool(one.ks)].append(one.outcome(held_out[one.fold]))
    return {kind: float(np.mean(outcomes)) for kind, outcomes in results.items()}


if __name__ == "__main__":
    with one_blas_thread():
        found = [case for pair in examples(map(Path, sys.argv[1:])) for case in cases_of(*pair)]
        print("Adjusted Rand on the sample, cross-validated by table")
        for kind, mean in cross_validated(found).items():
            print(f"{kind:26}{mean:7.3f}")
        print("WEIGHTS =", fit(found))
