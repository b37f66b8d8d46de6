"""Each threshold of the choice decides some table. `benchmarks.choice.ablation` measures the weights."""

import numpy as np
import pytest

import covey
from benchmarks.choice import ablation
from benchmarks.choice.fit import cases_of
from benchmarks.choice.with_groups import planted, shapes
from covey.analysis import search
from covey.selection import constants, score, verdict
from covey.selection.gaps import GapTests, boundaries, saddle, spacing, valley
from tests.analysis import examples


def test_the_ablation_has_a_row_for_each_feature_and_candidate():
    tables = [planted(seed, rows=200) for seed in range(3)] + [shapes(1)]
    cases = [case for one in tables for case in cases_of("simulated", one, ablation.without_each)]
    rows = dict(ablation.ablations(cases))
    assert list(rows)[1:] == [
        *(f"feature {name}" for name in constants.WEIGHTS),
        *(f"candidate {name}" for name in ablation.CANDIDATES),
    ]
    sizes = {one.without: len(one.agreement) for one in cases[: len(ablation.CANDIDATES) + 1]}
    assert all(sizes[name] < sizes[""] for name in ablation.CANDIDATES)


def two_humps(apart, n=2000, d=2):
    X = np.random.default_rng(0).normal(size=(n, d))
    X[::2, 0] += apart
    return X


def gaps_of(X, labels=None):
    return GapTests(X).gaps(X[:, 0] > np.median(X[:, 0]) if labels is None else labels)


def has_strays(size):
    return score.measure((np.arange(100) < size).astype(int), GapTests(two_humps(0, 100))).has_strays


def touching_rings():
    """Rows of noise between the rings leave no long step."""
    X = np.vstack([examples.rings()[0], np.random.default_rng(0).uniform(-2, 2, (300, 2))])
    return X, np.hypot(*X.T) > 1.5


HOLDS = [
    (search, "TWIN_BAR", 0, lambda: covey.analyze(two_humps(0, 300, 4)).verdict == "none"),
    (search, "TWIN_BAR", 9, lambda: covey.analyze(planted(2000, 500, 3, 0.6).table).verdict == "weak"),
    (verdict, "GAP_BAR", 9, lambda: covey.analyze(two_humps(5, 200)).verdict == "clear"),
    (verdict, "CLEAR_DEPTH", 0, lambda: covey.analyze(two_humps(3.4)).verdict == "weak"),
    (saddle, "SADDLE_CHANCE", 5, lambda: gaps_of(*touching_rings()).loss == 0),
    (valley, "VALLEY_CHANCE", 0, lambda: gaps_of(two_humps(2, 40, 10)).gain == 0),
    (valley, "VALLEY_DEPTH", 0, lambda: gaps_of(two_humps(2.8, 6000)).gain == 0),
    (spacing, "SPACING_CHANCE", 2, lambda: gaps_of(*examples.spirals()).loss == 0),
    (boundaries, "FALSE_BOUNDARY_COST", 1, lambda: gaps_of(two_humps(0)).loss > np.log(2)),
    (score, "PARAMETER_COST", 0, lambda: covey.analyze(planted(0).table).k == 4),
    (score, "SMALLEST_CLUSTER", 0, lambda: has_strays(4) and not has_strays(5)),
]


@pytest.mark.parametrize(
    ("module", "name", "off", "holds"), HOLDS, ids=[f"{row[1]}={row[2]}" for row in HOLDS]
)
def test_each_threshold_is_needed(module, name, off, holds, monkeypatch):
    assert holds()
    monkeypatch.setattr(module, name, off)
    assert not holds()
