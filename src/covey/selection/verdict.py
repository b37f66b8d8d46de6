"""Are the clusters real? Compare their gaps with those that the same search finds where there are none."""

from dataclasses import dataclass

import numpy as np

from covey.cluster.genie import lumbermark_cuts
from covey.cluster.kmeans import kmeans
from covey.distances.space import Space
from covey.distances.spanning import spanning_tree
from covey.engine.threads import map_tasks
from covey.selection.gaps import Gaps, Terrain
from covey.selection.results import RECOVERED

_SIMULATIONS, _SIMULATED_ROWS = 12, 600
_BEYOND_DOUBT = 2.5  # a gap this far above the threshold is real, however poor the other boundaries are
_DEEP = 0.6


@dataclass(frozen=True)
class Chance:
    """The strength of the best gap in each of several simulated tables without clusters."""

    strengths: np.ndarray

    @property
    def threshold(self) -> float:
        """The strength that a real gap must exceed."""
        return float(self.strengths.max(initial=0))

    def explains(self, gaps: Gaps) -> bool:
        """Whether a table without clusters could have given these gaps."""
        return gaps.strength <= self.threshold + (0 if gaps.score > 0 else _BEYOND_DOUBT)


def simulate(points: np.ndarray, k: int, seed: int) -> Chance:
    """Search tables with the size and spread of `points`, drawn by turns from a box, a bell and a skewed cloud.

    A strength is already measured against chance, so it hardly depends on the number of rows, which is capped.
    """
    n, spread = (
        min(len(points), _SIMULATED_ROWS),
        np.linalg.svd(points - points.mean(axis=0), compute_uv=False),
    )
    spread = spread[spread > 1e-6 * spread[0]] / spread[0]
    ks = sorted({2, max(2, min(k, n // 10))})

    def best_gap(number: int) -> float:
        rng = np.random.default_rng([seed, number])
        draw = (rng.random, rng.standard_normal, rng.standard_exponential)[number % 3]
        table = draw((n, len(spread))) * spread
        tree = spanning_tree(Space(table), min(6, max(n // 4, 1)))
        partitions = [*lumbermark_cuts(tree, ks), *(kmeans(table, k, rng, refine=False).labels for k in ks)]
        return max(map(Terrain(table).gaps, partitions), key=lambda gaps: gaps.score).strength

    return Chance(np.array(map_tasks(best_gap, range(_SIMULATIONS), label="Simulating chance")))


def verdict(gaps: Gaps, chance: Chance, sizes: np.ndarray, depths: np.ndarray, stability: np.ndarray) -> str:
    """It is "none" if chance explains the gaps, "clear" if the clusters are deep and stable, or else "weak"."""
    if chance.explains(gaps):
        return "none"
    deep, stable = np.average(depths, weights=sizes), np.average(stability, weights=sizes)
    return "clear" if gaps.score > 0 and deep >= _DEEP and stable >= RECOVERED else "weak"
