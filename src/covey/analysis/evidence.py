"""What a user sees of the candidates, and the figures that the verdict rests on."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

import numpy as np

from covey.analysis.sample import Sample
from covey.analysis.search import Search, Trial, measure
from covey.analysis.segments import Segmentation, share_explained
from covey.analysis.solution import Solution
from covey.engine.blas import one_blas_thread
from covey.metrics import silhouettes
from covey.selection.constants import FEW_RESAMPLES, RESAMPLES, TWIN_BAR, USUAL_KS, VOTING_ROWS
from covey.selection.resampling import bootstrap_jaccard
from covey.selection.results import KChoice
from covey.selection.score import Measures
from covey.selection.vote import vote
from covey.text import chosen_language, in_language

Value = TypeVar("Value")


class Lazy(Generic[Value]):
    """What a function gives for some arguments, worked out when it is first used."""

    def __init__(self, function: Callable[..., Value], *arguments: Any) -> None:
        self._make, self._lang = partial(function, *arguments), chosen_language()

    @cached_property
    def value(self) -> Value:
        with one_blas_thread(), in_language(self._lang):
            return self._make()


@dataclass(frozen=True)
class Candidate:
    """One partition that was tried.

    `score` weighs the evidence for it against the other candidates: higher is better. `depth` is how empty its
    weakest boundary is, from 0 (as crowded as the clusters beside it) to 1 (no rows at all). `smallest` is its
    smallest cluster's share. A mixture or latent classes have a `bic`, for which lower is better. Segments have
    the share of the variance that they have `explained`, and their score is that less a cost for each.
    """

    method: str
    k: int
    score: float
    depth: float
    smallest: float
    bic: float | None = None
    explained: float | None = None

    @classmethod
    def of(cls, found: Search, trial: Trial) -> "Candidate":
        model, depth = trial.partition.fit.likelihood, float(trial.gaps.depths.min())
        explained = found.explained[trial] if isinstance(found, Segmentation) else None
        figures = found.scores[trial], depth, trial.smallest, model and model.bic, explained
        return cls(trial.method.name, trial.k, *figures)

    @classmethod
    def of_solution(cls, solution: Solution, evidence: "Evidence") -> "Candidate":
        """The chosen one. An edit leaves it no score, and its other figures are those of the final clusters."""
        found = solution.search
        if not solution.is_edited:
            return replace(cls.of(found, found.chosen), smallest=float(solution.shares.min()))
        labels = measure(found.sample, solution.labels[found.sample.rows]).labels
        explained = share_explained(found.sample, labels) if isinstance(found, Segmentation) else None
        figures = float(evidence.separation.min()), float(solution.shares.min()), None, explained
        return cls(solution.partition.method.name, solution.k, math.nan, *figures)


@dataclass(frozen=True)
class Evidence:
    """What the verdict rests on, measured on the table's `rows` (all of them, or a seeded sample)."""

    rows: np.ndarray
    points: np.ndarray  # those rows as the methods saw them: scaled numbers, then category indicators
    stability: np.ndarray  # bootstrap Jaccard, one for each cluster
    separation: np.ndarray  # depth of each cluster's weakest boundary, from 0 to 1
    # How much tighter than its twins without groups the table clusters, in standard errors: for this table,
    # for each twin, and the least that counts as real.
    strength: float
    simulated: np.ndarray
    threshold: float
    gap_strength: float | None  # that of the widest gap between rows, if one is beyond chance
    is_sample: bool  # whether the rows were drawn at random, and are not just the ordinary, distinct ones
    _silhouettes: Lazy[np.ndarray] = field(repr=False)
    _sweep: Lazy[KChoice | None] = field(repr=False)
    _tree: Lazy[np.ndarray] = field(repr=False)

    @property
    def silhouettes(self) -> np.ndarray:
        """One for each of the `rows`, NaN for noise."""
        return self._silhouettes.value

    @property
    def sweep(self) -> KChoice | None:
        """The classic indices and their vote over k, where several k were tried."""
        return self._sweep.value

    @property
    def tree(self) -> np.ndarray:
        """A SciPy linkage matrix over the `rows`: the method's own, or else a standard one."""
        return self._tree.value


def gather_evidence(solution: Solution, measures: Measures) -> Evidence:
    """With the sample's rows and columns back in the table's order. `measures` are those of its final clusters."""
    found, dataset, held = solution.search, solution.dataset, solution.labels
    sample, groups, order = found.sample, found.groups, np.argsort(found.sample.rows)
    place = {name: at for at, name in enumerate(sample.table.columns)}
    places = np.array([place[name] for name in sample.prepared.sources])
    columns = np.lexsort((places, sample.sources >= sample.prepared.n_numeric))
    # A cluster that the sample missed has 0 for both. Noise lands in a last place, which is dropped.
    stability, separation = np.zeros((2, solution.k + 1))
    separation[held[sample.rows]] = measures.gaps.depths[measures.labels]
    labels, count = held[solution.tested.rows], RESAMPLES if solution.tested.n == sample.n else FEW_RESAMPLES
    jaccard = bootstrap_jaccard(labels, solution.again, count, sample.resampling_seed, sample.n_jobs).jaccard
    stability[np.unique(labels[labels >= 0])] = jaccard
    return Evidence(
        rows=sample.rows[order],
        points=sample.matrix[np.ix_(order, columns)],
        stability=stability[:-1],
        separation=separation[:-1],
        strength=groups.sample.twins.strength,
        simulated=groups.sample.twins.simulated,
        threshold=TWIN_BAR,
        gap_strength=groups.widest_gaps.gaps.strength if groups.has_gaps else None,
        is_sample=dataset.is_sampled or dataset.table.n_rows < solution.source.n_rows,
        _silhouettes=Lazy(_silhouettes, sample, order, held[sample.rows[order]]),
        _sweep=Lazy(_sweep, found, order),
        _tree=Lazy(_tree, found, order),
    )


def _silhouettes(sample: Sample, order: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return silhouettes(sample.plain_space.take(order), [labels])[0]


def _sweep(found: Search, order: np.ndarray) -> KChoice | None:
    """The vote on the first method's partitions, with the sample's rows in this `order`."""
    sample, ks = found.sample, found.ks if found.ks and len(found.ks) > 1 else USUAL_KS
    sweep = {
        k: one.partition.fit.labels for k, one in found.sweep.items() if k in (*ks, found.chosen.k) and k > 1
    }
    if len(sweep) < 2:
        return None
    votes = vote(sample.plain_space, sweep, sample_size=VOTING_ROWS, random_state=sample.seed)
    return replace(votes, labels={k: own[order] for k, own in votes.labels.items()})


def _tree(found: Search, order: np.ndarray) -> np.ndarray:
    sample, tree = found.sample, found.chosen.partition.fit.tree
    if tree is None:
        tree = sample.linkage("average" if sample.space.coordinates is None else "ward")
    tree = tree.copy()
    tree[:, :2] = np.r_[np.argsort(order), np.arange(sample.n, 2 * sample.n)][tree[:, :2].astype(np.intp)]
    return tree
