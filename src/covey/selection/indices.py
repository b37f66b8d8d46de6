"""NbClust's thirty indices: for each, its value at k and its rule for picking k."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from covey.engine.checks import check_choice
from covey.metrics.scatter import Scatter
from covey.selection import stopping
from covey.selection.partitions import Partitions, Undefined
from covey.text import InputError, say

Formula = Callable[[Partitions, int], float]


@dataclass(frozen=True)
class Index:
    """`neighbours` are the steps from k to other partitions that it needs. One of `pairs` may be sampled."""

    value: Formula
    rule: stopping.Rule
    neighbours: tuple[int, ...] = ()
    pairs: bool = False


def _several(p: Partitions, k: int) -> Scatter:
    if k < 2:
        raise Undefined("no_vote.one_cluster")
    return p.scatter(k)


def _krzanowski_lai(p: Partitions, k: int) -> float:
    power = 2 / _several(p, k).p
    before, here, after = (size**power * p.within(size) for size in (k - 1, k, k + 1))
    return abs((before - here) / (here - after))


def _hartigan(p: Partitions, k: int) -> float:
    return (p.within(k) / p.within(k + 1) - 1) * (p.scatter(k).n - k - 1)


def _marriot(p: Partitions, k: int) -> float:
    return k**2 * np.exp(np.log(p.unexplained(k)).sum() + p.axes(k).log_determinant)


def _gap(p: Partitions, k: int) -> float:
    return p.references(k).mean() - np.log(p.within(k))


def _gap_stops(p: Partitions, k: int) -> bool:
    following = p.references(k + 1)
    return _gap(p, k) >= _gap(p, k + 1) - following.std() * np.sqrt(1 + 1 / len(following))


def _frey(p: Partitions, k: int) -> float:
    here, after = p.pairs(k), p.pairs(k + 1)
    return (after.mean_between() - here.mean_between()) / (after.mean_within() - here.mean_within())


def _gamma(p: Partitions, k: int) -> float:
    below, above = p.concordance(k)
    return (below - above) / (below + above)


def _g_plus(p: Partitions, k: int) -> float:
    n_all = p.pairs(k).n_all
    return p.concordance(k)[1] / (n_all * (n_all - 1) / 2)


def _tau(p: Partitions, k: int) -> float:
    (below, above), n_all, n_within = p.concordance(k), p.pairs(k).n_all, p.pairs(k).n_within
    return (below - above) / np.sqrt(n_within * (n_all - n_within) * n_all * (n_all - 1) / 2)


def _hubert(p: Partitions, k: int) -> float:
    present = p.sampled_clusters(k)
    apart = p.scatter(k).centroid_distances[np.ix_(present, present)]
    return p.pairs(k).hubert(p.distances(k).variance, apart)


def _sd_index(p: Partitions, k: int) -> float:
    here, finest = _several(p, k), p.scatter(max(set(p.ks) - p.faults.keys()))
    return here.scattering() * finest.dispersion() + here.dispersion()


def _s_dbw(p: Partitions, k: int) -> float:
    return _several(p, k).scattering() + p.for_each_k("density", k, lambda k: p.scatter(k).density_between())


_DUDA = stopping.first(lambda p, k: p.split(k).needless_by_duda())
_BEALE = stopping.first(lambda p, k: p.split(k).needless_by_beale())

INDICES = {
    "kl": Index(_krzanowski_lai, stopping.largest, (-1, 1)),
    "ch": Index(lambda p, k: _several(p, k).calinski_harabasz(), stopping.largest),
    "hartigan": Index(_hartigan, stopping.jump, (1,)),
    "ccc": Index(lambda p, k: p.axes(k).cubic_clustering_criterion(_several(p, k)), stopping.largest),
    "scott": Index(lambda p, k: -p.scatter(k).n * np.log(p.unexplained(k)).sum(), stopping.jump),
    "marriot": Index(_marriot, stopping.marriot),
    "trcovw": Index(lambda p, k: p.within(k) / (p.scatter(k).n - k), stopping.jump),
    "tracew": Index(Partitions.within, stopping.elbow),
    "friedman": Index(lambda p, k: np.sum(1 / p.unexplained(k) - 1), stopping.jump),
    "rubin": Index(lambda p, k: 1 / p.unexplained(k).prod(), stopping.knee),
    "cindex": Index(lambda p, k: p.distances(k).c_index(p.pairs(k)), stopping.smallest, pairs=True),
    "db": Index(lambda p, k: _several(p, k).davies_bouldin(), stopping.smallest),
    "silhouette": Index(lambda p, k: p.pairs(k).widths().mean(), stopping.largest, pairs=True),
    "duda": Index(lambda p, k: p.split(k).duda(), _DUDA, (1,)),
    "pseudot2": Index(lambda p, k: p.split(k).pseudo_t2(), _DUDA, (1,)),
    "beale": Index(lambda p, k: p.split(k).beale(), _BEALE, (1,)),
    "ratkowsky": Index(lambda p, k: p.scatter(k).ratkowsky(), stopping.largest),
    "ball": Index(lambda p, k: p.within(k) / k, stopping.jump),
    "ptbiserial": Index(
        lambda p, k: p.pairs(k).point_biserial(p.distances(k).variance), stopping.largest, pairs=True
    ),
    "gap": Index(_gap, stopping.first(_gap_stops), (1,)),
    "frey": Index(_frey, stopping.frey, (1,), pairs=True),
    "mcclain": Index(
        lambda p, k: p.pairs(k).mean_within() / p.pairs(k).mean_between(), stopping.smallest, pairs=True
    ),
    "gamma": Index(_gamma, stopping.largest, pairs=True),
    "gplus": Index(_g_plus, stopping.smallest, pairs=True),
    "tau": Index(_tau, stopping.largest, pairs=True),
    "dunn": Index(lambda p, k: p.pairs(k).dunn(), stopping.largest, pairs=True),
    "hubert": Index(_hubert, stopping.by_eye, pairs=True),
    "sdindex": Index(_sd_index, stopping.smallest),
    "dindex": Index(lambda p, k: p.scatter(k).distances.sum() / p.scatter(k).n, stopping.by_eye),
    "sdbw": Index(_s_dbw, stopping.smallest),
}
_SETS = {
    "all": [name for name in INDICES if name not in ("gap", "gamma", "gplus", "tau")],
    "alllong": list(INDICES),
}


def named(indices: str | Iterable[str]) -> dict[str, Index]:
    """The indices that a name, a set's name or several of those stand for.

    >>> list(named(["CH", "db"])), len(named("all")), len(named("alllong"))
    (['ch', 'db'], 26, 30)
    """
    asked = [indices] if isinstance(indices, str) else list(indices)
    if not asked:
        raise InputError(say("refit.no_indices"))
    names = [check_choice("index", str(name).lower(), [*_SETS, *INDICES]) for name in asked]
    return {member: INDICES[member] for name in names for member in _SETS.get(name, [name])}
