"""One score for every candidate partition, and the choice among them.

The score weighs several kinds of evidence. Its softmax says how likely each candidate is to be the right one, and
the choice is the candidate that agrees best with all the others under those chances. So a near tie does not flip it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from covey.engine.jit import frozen, kernel
from covey.selection.constants import PARAMETER_COST, SMALLEST_CLUSTER, WEIGHTS
from covey.selection.gaps import Gaps, GapTests
from covey.selection.gaps.boundaries import least_share

_NEIGHBOURS, _COMPARED_ROWS = 10, 1500
_NO_MODEL = 1e300


class Likelihood(NamedTuple):
    """How well a model of some `family` fits. Those of the same `values` can be compared."""

    family: str
    values: str
    log_likelihood: float
    n_parameters: int
    bic: float
    dependence: float = 0.0  # that it leaves between columns, where 1 is chance


class Measures(NamedTuple):
    """What one partition shows by itself."""

    labels: np.ndarray
    sizes: np.ndarray
    gaps: Gaps
    cut: float  # the share of rows' nearest neighbours that are in another cluster
    explained: float  # the share of the variance that lies between the clusters

    @property
    def has_strays(self) -> bool:
        """Whether some cluster is only a few stray rows."""
        n = len(self.labels)
        return self.sizes.min() < min(SMALLEST_CLUSTER, n // 8) or self.sizes.max() > (1 - least_share(n)) * n


def measure(labels: np.ndarray, tests: GapTests) -> Measures:
    """Measure a partition of the tests' centred rows, whose clusters are numbered from 0."""
    sizes, X = np.bincount(labels), tests.points
    cut = (labels[tests.neighbours[:, :_NEIGHBOURS]] != labels[:, None]).mean()
    sums = (labels == np.arange(len(sizes))[:, None]) @ X
    explained = (sums**2).sum(axis=1) @ (1 / sizes) / (np.vdot(X, X) or 1)
    return Measures(labels, sizes, tests.gaps(labels), float(cut), float(explained))


def agreements(partitions: Sequence[Measures]) -> np.ndarray:
    """The adjusted Rand index of each pair of partitions, on their first rows."""
    distinct = {id(one): one.labels[:_COMPARED_ROWS] for one in partitions}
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
    gain, loss = np.array([(one.gaps.gain, one.gaps.loss) for one in partitions]).T
    net, likeness = gain - loss, agreement.clip(0) ** 3
    # A mixture of more components than its dimensions can span may only be tiling a curved shape.
    credible = np.exp(-(k - d - 1).clip(0) / 2)
    deviance, is_final = _deviances(models)
    is_latent = np.array([bool(model and model.family == "latent") for model in models])
    values = next((model.values for model in models if model and model.family == "latent"), None)
    rivals = np.where(
        [bool(model and values in (None, model.values)) for model in models], deviance, _NO_MODEL
    )
    best, gaussian = rivals.argmin(), np.where(is_latent, _NO_MODEL, deviance)
    dependence = np.array([model.dependence if model else 0 for model in models])
    return {
        "gaps": (net / max((net * sound).max(), 0.05)).clip(0, 1) ** 8,
        "like_gaps": likeness[(gain * sound).argmax()] * (gain * sound).any(),
        "false_boundaries": loss,
        "cut": np.log([one.cut + 0.003 for one in partitions]) / d,
        "model": np.exp((rivals[best] - rivals) / 10) * credible[best] * is_final[best],
        "like_mixture": likeness[gaussian.argmin()]
        * credible[gaussian.argmin()]
        * (gaussian.min() < _NO_MODEL),
        "independence": is_latent * (2 / dependence.clip(2) * (1 - 1 / d)) ** 2,
        "evenness": np.array([one.sizes.min() / one.sizes.mean() for one in partitions]),
        "log_k": np.log(k),
        "explained": np.array([one.explained for one in partitions]) * max(1 - 3 / d, 0),
    }


def _deviances(models: Sequence[Likelihood | None]) -> tuple[np.ndarray, np.ndarray]:
    """Each model's penalised deviance, and from 0 to 1 how nearly the larger ones of its family gain only by chance."""
    deviance, is_final = np.full(len(models), _NO_MODEL), np.zeros(len(models))
    for at, model in enumerate(models):
        if model:
            deviance[at] = PARAMETER_COST * model.n_parameters - 2 * model.log_likelihood
            gains = [
                (other.log_likelihood - model.log_likelihood) / (other.n_parameters - model.n_parameters)
                for other in models
                if other and other.family == model.family and other.n_parameters > model.n_parameters
            ]
            is_final[at] = np.exp(-2 * max(max(gains) - 0.8, 0)) if len(gains) > 1 else 0
    return deviance, is_final


def scores(evidence: dict[str, np.ndarray], weights: dict[str, float] = WEIGHTS) -> np.ndarray:
    """The weighted sum of the `features`."""
    return np.array([weight * evidence[name] for name, weight in weights.items()]).sum(axis=0)


class Contest(NamedTuple):
    """Candidates with `k` clusters each. Only `eligible` ones can win, and those that are `sound` go first."""

    agreement: np.ndarray
    k: np.ndarray
    eligible: np.ndarray
    sound: np.ndarray

    def best_by_k(self, score: np.ndarray) -> dict[int, int]:
        """The position of the best candidate for each k, as if that k were known to be right."""
        best = {}
        for k in np.unique(self.k[self.eligible]).tolist():
            rivals = self._voters(self.k == k)
            best[k] = self._consensus(score, rivals, rivals)
        return best

    def best(self, score: np.ndarray, ks: Sequence[int] | None = None) -> int:
        """The position of the best of those, for one of the `ks` if possible."""
        voters, by_k = self._voters(self.k > 1 if ks is None else np.isin(self.k, ks)), self.best_by_k(score)
        return self._consensus(score, voters, np.array([by_k[k] for k in np.unique(self.k[voters])]))

    def _voters(self, wanted: np.ndarray) -> np.ndarray:
        masks = self.eligible & wanted & self.sound, self.eligible & wanted, self.eligible
        return next(np.flatnonzero(mask) for mask in masks if mask.any())

    def _consensus(self, score: np.ndarray, voters: np.ndarray, options: np.ndarray) -> int:
        support = self.agreement[np.ix_(options, voters)] @ np.exp(score[voters] - score[voters].max())
        return int(options[np.argmax(support.round(9))])
