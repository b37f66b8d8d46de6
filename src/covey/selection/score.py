"""One score for every candidate partition, and the choice among them.

The score weighs several kinds of evidence. Its softmax says how likely each candidate is to be the right one, and
the choice is the candidate that agrees best with all the others under those chances. So a near tie does not flip it.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from covey.engine.jit import frozen, kernel
from covey.selection.constants import (
    CHANCE_GAIN,
    COMPARED_ROWS,
    CUT_NEIGHBOURS,
    DEVIANCE_SCALE,
    LEAST_CUT,
    LEAST_GAIN,
    LIKE_GAPS_POWER,
    NEAR_TIE,
    PARAMETER_COST,
    RESOLUTION,
    ROWS_A_DIMENSION,
    SHAPES_POWER,
    SMALLEST_CLUSTER,
    VISIBLE_DIMENSIONS,
    WEIGHTS,
)
from covey.selection.gaps import Gaps, GapTests
from covey.selection.gaps.boundaries import least_share


class Likelihood(NamedTuple):
    """How well a model of some `family` fits. Those of the same `values` can be compared."""

    family: str
    values: str
    log_likelihood: float
    n_parameters: int
    bic: float
    dependence: float | None = None  # that latent classes leave between the columns, where 1 is chance

    @property
    def deviance(self) -> float:
        """With a cost for each parameter."""
        return PARAMETER_COST * self.n_parameters - 2 * self.log_likelihood


class Measures(NamedTuple):
    """What one partition shows by itself."""

    labels: np.ndarray
    sizes: np.ndarray
    gaps: Gaps
    cut: float  # the share of rows' nearest neighbours that are in another cluster

    @property
    def depth(self) -> float:
        """That of the gaps around the average row's cluster."""
        return float(np.average(self.gaps.depths, weights=self.sizes))

    @property
    def has_strays(self) -> bool:
        """Whether some cluster is only a few stray rows."""
        n = len(self.labels)
        return self.sizes.min() < min(SMALLEST_CLUSTER, n // 8) or self.sizes.max() > (1 - least_share(n)) * n


def measure(labels: np.ndarray, tests: GapTests) -> Measures:
    """Measure a partition of the tests' centred rows, whose clusters are numbered from 0."""
    cut = (labels[tests.neighbours[:, :CUT_NEIGHBOURS]] != labels[:, None]).mean()
    return Measures(labels, np.bincount(labels), tests.gaps(labels), float(cut))


def explained(X: np.ndarray, labels: np.ndarray) -> float:
    """The share of the variance of centred rows that lies between their clusters."""
    sizes = np.bincount(labels)
    sums = (labels == np.arange(len(sizes))[:, None]) @ X
    return float((sums**2).sum(axis=1) @ (1 / sizes) / (np.vdot(X, X) or 1))


def agreements(partitions: Sequence[Measures]) -> np.ndarray:
    """The adjusted Rand index of each pair of partitions, on their first rows."""
    distinct = {id(one): one.labels[:COMPARED_ROWS] for one in partitions}
    labels = frozen(list(distinct.values()), np.int32)
    (m, n), k = labels.shape, labels.max() + 1
    together = np.zeros((m, m))
    _pairs_together(labels, np.zeros((k, k), np.int32), together)
    own = together.diagonal()
    chance, most = np.outer(own, own) / max(n * (n - 1) / 2, 1), (own + own[:, None]) / 2
    index = np.divide(together - chance, most - chance, out=np.ones((m, m)), where=most > chance)
    places = {key: at for at, key in enumerate(distinct)}
    at = [places[id(one)] for one in partitions]
    return index[np.ix_(at, at)]


@kernel
def _pairs_together(labels: np.ndarray, table: np.ndarray, together: np.ndarray) -> None:
    """For each two partitions, the pairs of rows that share a cluster in both."""
    for a in range(len(labels)):
        for b in range(a + 1):
            pairs = 0
            for i in range(labels.shape[1]):
                pairs += table[labels[a, i], labels[b, i]]
                table[labels[a, i], labels[b, i]] += 1
            for i in range(labels.shape[1]):
                table[labels[a, i], labels[b, i]] = 0
            together[a, b] = together[b, a] = pairs


def features(
    partitions: Sequence[Measures], models: Sequence[Likelihood | None], agreement: np.ndarray, d: int
) -> dict[str, np.ndarray]:
    """The evidence for each candidate, in `d` dimensions. Some candidates come from `models`."""
    k, sound = np.array([(len(one.sizes), not one.has_strays) for one in partitions]).T
    gain, loss, cut = np.array([(one.gaps.gain, one.gaps.loss, one.cut) for one in partitions]).T
    shares, like = [one.sizes / one.sizes.sum() for one in partitions], agreement.clip(0)
    high = max(1 - VISIBLE_DIMENSIONS / d, 0)
    gaps = ((gain - loss) / max(((gain - loss) * sound).max(), LEAST_GAIN)).clip(0, 1) ** SHAPES_POWER
    modularity = 1 - cut - RESOLUTION * np.array([own @ own for own in shares])
    # A mixture of more components than its dimensions can span may only be tiling a curved shape.
    credible = np.exp(-(k - d - 1).clip(0) / 2)
    mixtures = {at: one.deviance for at, one in enumerate(models) if one and one.dependence is None}
    classes = {at: one.bic for at, one in enumerate(models) if one and one.dependence is not None}
    best_mixture, best_classes = (min(own, key=own.__getitem__, default=0) for own in (mixtures, classes))
    like_mixture = like[best_mixture] * credible[best_mixture] * bool(mixtures)
    return {
        "shapes": gaps * (1 - high),
        "like_gaps": like[(gain * sound).argmax()] ** LIKE_GAPS_POWER * (gain * sound).any(),
        "false_boundaries": loss,
        "cut": np.log(cut + LEAST_CUT) / d,
        "like_communities": like[(modularity * sound).argmax()] * high,
        "model": best_model(models) * credible * min(len(partitions[0].labels) / (ROWS_A_DIMENSION * d), 1),
        "like_models": like_mixture + like[best_classes] * bool(classes),
        "independence": independence(models) * high,
        "evenness": np.array([own.min() / own.mean() for own in shares]),
    }


def independence(models: Sequence[Likelihood | None]) -> np.ndarray:
    """From 0 to 1, how nearly latent classes leave only the dependence between columns that chance does."""
    return np.array(
        [1 / max(one.dependence, 1) if one and one.dependence is not None else 0 for one in models]
    )


def best_model(models: Sequence[Likelihood | None]) -> np.ndarray:
    """From 0 to 1, how nearly each is the best model, if it leaves nothing that larger ones could explain."""
    found, fitted = np.zeros(len(models)), {at: model for at, model in enumerate(models) if model}
    latent = [model for model in fitted.values() if model.dependence is not None]
    # Latent classes model the columns as they are, so they take the lead where the two cannot be compared.
    if rivals := [at for at in fitted if not latent or fitted[at].values == latent[0].values]:
        deviances = np.array([fitted[at].deviance for at in rivals])
        adequacy = _adequacy(fitted[rivals[deviances.argmin()]], fitted.values())
        left = [max(fitted[at].dependence or 1, 1) for at in rivals]
        found[rivals] = adequacy * np.exp((deviances.min() - deviances) / DEVIANCE_SCALE) / left
    return found


def _adequacy(model: Likelihood, others: Iterable[Likelihood]) -> float:
    """From 0 to 1, how nearly the larger models of its family gain only what chance gives."""
    gains = [
        (other.log_likelihood - model.log_likelihood) / (other.n_parameters - model.n_parameters)
        for other in others
        if other.family == model.family and other.n_parameters > model.n_parameters
    ]
    return math.exp(-2 * max(max(gains) - CHANCE_GAIN, 0)) if len(gains) > 1 else 0.0


def scores(evidence: dict[str, np.ndarray]) -> np.ndarray:
    """The weighted sum of the `features`."""
    return np.array([weight * evidence[name] for name, weight in WEIGHTS.items()]).sum(axis=0)


class Contest(NamedTuple):
    """Candidates with `k` clusters each. Those with the least `faults` go first."""

    agreement: np.ndarray
    k: np.ndarray
    faults: np.ndarray

    def best_by_k(self, score: np.ndarray) -> dict[int, int]:
        """The position of the best candidate for each k, as if that k were known to be right."""
        best = {}
        for k in np.unique(self.k).tolist():
            rivals = self._voters(self.k == k)
            best[k] = self._consensus(score, rivals, rivals)
        return best

    def best(self, score: np.ndarray, ks: Sequence[int] | None = None) -> int:
        """The position of the best of those, for one of the `ks` if possible."""
        voters, by_k = self._voters(self._allowed(ks)), self.best_by_k(score)
        return self._consensus(score, voters, np.array([by_k[k] for k in np.unique(self.k[voters])]))

    def support(self, score: np.ndarray, ks: Sequence[int] | None, agreement: np.ndarray) -> float:
        """A partition's mean `agreement` with the candidates that could have won, weighted by their chances."""
        voters = self._voters(self._allowed(ks))
        return float(agreement[voters] @ _chances(score[voters]))

    def _allowed(self, ks: Sequence[int] | None) -> np.ndarray:
        return self.k > 1 if ks is None else np.isin(self.k, ks)

    def _voters(self, wanted: np.ndarray) -> np.ndarray:
        able = wanted if wanted.any() else ~wanted
        return np.flatnonzero(able & (self.faults == self.faults[able].min()))

    def _consensus(self, score: np.ndarray, voters: np.ndarray, options: np.ndarray) -> int:
        support = self.agreement[np.ix_(options, voters)] @ _chances(score[voters])
        return int(options[np.argmax(support >= support.max() - NEAR_TIE)])


def _chances(score: np.ndarray) -> np.ndarray:
    odds = np.exp(score - score.max())
    return odds / odds.sum()
