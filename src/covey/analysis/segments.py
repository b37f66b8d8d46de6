"""The goal of segments: a few sizeable ones that stay put, and that follow the natural groups (steps 5 to 7).

A criterion for k that rests on resampling is itself too noisy to come back on other rows. The variance that the best
partition explains hardly moves with them, so that decides, at a fixed cost for each segment.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from covey.analysis.methods import METHODS, Method, pool
from covey.analysis.methods.density import absorb_noise
from covey.analysis.methods.latent import dependence
from covey.analysis.methods.segments import SEGMENTS, winsorised, within_groups
from covey.analysis.sample import Sample, shared
from covey.analysis.search import Search, Trial, Variant, usual_search
from covey.selection import score
from covey.selection.constants import (
    COMPARED_ROWS,
    DEEP,
    LARGEST_SEGMENT,
    LEAST_SEGMENT_COST,
    MUCH_DEPENDENCE,
    ROWS_A_SEGMENT,
    SEGMENT_COST,
    SEGMENT_KS,
    SMALLEST_SEGMENT,
    SOME_DEPENDENCE,
    TRUSTED_MODEL,
)
from covey.selection.score import Measures


class Natural(NamedTuple):
    """The `labels` of the sizeable natural groups that a `trial` found. They have gaps, or a model, or both."""

    trial: Trial
    labels: np.ndarray
    have_gaps: bool
    have_model: bool

    @property
    def k(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def are_segments(self) -> bool:
        """Whether they are as many, and as even, as segments should be."""
        return self.k in SEGMENT_KS and not misfit(np.bincount(self.labels))


@dataclass(frozen=True, eq=False)
class Segmentation(Search):
    """One method's trials, after a brief `survey` for groups that may have found `natural` ones.

    A `full` search for groups, if there was one, knows better whether there are any. It changes no segment.
    """

    survey: Search
    natural: Natural | None
    full: Search | None = None
    goal: ClassVar[str] = "segments"

    @property
    def groups(self) -> Search:
        return self.full or self.survey

    @property
    def has_groups(self) -> bool:
        return self.groups.has_groups

    def backs(self, measures: Measures) -> bool:
        return len(self.rivals) == 1 or self.survey.backs(measures)

    @property
    def explained(self) -> dict[Trial, float]:
        """The share of the variance that lies between each trial's clusters."""
        return {trial: _explained(self.sample, trial) for trial in self.trials}

    @cached_property
    def cost(self) -> float:
        """What one more segment must add to that share. The more columns, the less any partition explains."""
        usual = [share for trial, share in self.explained.items() if trial.partition.asked <= SEGMENT_KS[-1]]
        by_chance = 1 / self.sample.n  # what one more cluster explains when the rows are dealt out at random
        return max(SEGMENT_COST * max(usual, default=0), LEAST_SEGMENT_COST) + by_chance

    @cached_property
    def scores(self) -> dict[Trial, float]:
        return {trial: share - self.cost * trial.k for trial, share in self.explained.items()}

    @cached_property
    def solutions(self) -> dict[int, Trial]:
        """A trial that gave as many clusters as it was asked for goes before one that fell short."""
        by_k = {one.k: one for one in sorted(self.trials, key=lambda one: -one.partition.asked)}
        return dict(sorted(by_k.items()))

    @cached_property
    def rivals(self) -> list[Trial]:
        """The solutions that the choice is among, by rising k."""
        most = max(self.sample.n // ROWS_A_SEGMENT, self.natural.k if self.natural else 0, SEGMENT_KS[0])
        ks = self.ks or [k for k in SEGMENT_KS if k <= most]
        allowed = [trial for k, trial in self.solutions.items() if k in ks]
        allowed = allowed or [one for one in self.trials if one.partition.asked in ks] or list(self.trials)
        return [one for one in allowed if self.natural and one.k >= self.natural.k] or allowed

    @cached_property
    def follows_groups(self) -> bool:
        """Whether the natural groups decide k."""
        natural = self.natural
        return bool(natural and natural.are_segments and any(one.k == natural.k for one in self.rivals))

    @property
    def smallest(self) -> float:
        """The least share that a segment should have."""
        return max(self.least_share, SMALLEST_SEGMENT)

    @property
    def has_model(self) -> bool:
        return bool(self.natural and self.natural.have_model)

    @cached_property
    def chosen(self) -> Trial:
        if self.follows_groups:
            return self.rivals[0]
        # Within a model's classes the columns are unrelated, so every further cut is arbitrary.
        merit = self.scores.__getitem__ if not self.has_model else lambda one: -one.k
        return min(self.rivals, key=lambda one: (misfit(one.measures.sizes, self.smallest), -merit(one)))


def segment(sample: Sample, method: str) -> Segmentation:
    """Look briefly for natural groups, and then cut the rows by one method for each k."""
    first, *others = pool(sample) if method == "auto" else [METHODS[method]]
    is_free = method == "auto" and first.name == SEGMENTS.name
    variant = Variant(SEGMENTS if is_free else first)
    finest = usual_search(sample, [variant]).trials[-1]
    scouts = (Variant(one, 0) for one in others if one.scouts and not _is_hopeless(one, finest))
    groups = usual_search(sample, [variant, *scouts])
    natural = _natural(groups, groups.chosen) or _natural(groups, groups.widest_gaps)
    is_modelled = natural and natural.trial.partition.fit.likelihood and natural.k == natural.trial.k
    if natural and is_modelled and natural.are_segments:
        variant = natural.trial.variant
    elif natural and is_free:
        variant = Variant(within_groups(natural.labels, natural.have_gaps))
    return Segmentation(sample, [variant], usual_search(sample, [variant]).trials, groups, natural)


def share_explained(sample: Sample, labels: np.ndarray) -> float:
    """The share of the variance that lies between some clusters, with the tails drawn in."""
    return score.explained(winsorised(sample) - winsorised(sample).mean(axis=0), labels)


@shared
def _explained(sample: Sample, trial: Trial) -> float:
    return share_explained(sample, trial.measures.labels)


def _is_hopeless(method: Method, finest: Trial) -> bool:
    """Whether the most latent classes leave the columns related. That shows in one fit to some of the rows."""
    sample = finest.partition.sample
    if method.name != "latent":
        return False
    some = sample.take(np.arange(min(sample.n, COMPARED_ROWS)), {}, finest.measures.labels)
    model = method.fit(some, finest.k).likelihood
    return bool(model and model.dependence and model.dependence > MUCH_DEPENDENCE)


def _natural(found: Search, trial: Trial) -> Natural | None:
    """A trial's clusters, if deep gaps part them or a model explains the table by them. Small ones join others.

    Real tables have gaps of every depth, and near the bar other rows would lead to other segments. k-means seldom
    cuts across a fairly deep gap anyway, so only the deepest bind segments that divide their groups further.
    """
    labels, sizeable = trial.measures.labels, trial.measures.sizes >= SMALLEST_SEGMENT * found.sample.n
    if not 2 <= sizeable.sum() <= SEGMENT_KS[-1]:
        return None
    have_gaps = found.has_gaps and found.parts(trial.measures)
    labels = absorb_noise(found.sample.space, np.where(sizeable[labels], (sizeable.cumsum() - 1)[labels], -1))
    natural = Natural(trial, labels, have_gaps, _is_modelled(found, trial))
    binds = have_gaps and (trial.measures.depth >= DEEP or natural.are_segments)
    return natural if binds or natural.have_model else None


def _is_modelled(found: Search, trial: Trial) -> bool:
    """Whether it agrees with a model that explains the table. The twins miss many such classes in small tables."""
    if not found.has_groups and dependence(found.sample, np.ones((found.sample.n, 1))) < SOME_DEPENDENCE:
        return False
    trust = score.best_model([one.partition.fit.likelihood for one in found.trials])
    return bool((trust * found.agreement[found.trials.index(trial)]).max() > TRUSTED_MODEL)


def misfit(sizes: np.ndarray, smallest: float = SMALLEST_SEGMENT) -> float:
    """How far the smallest and the largest of these clusters are beyond the bounds for a segment."""
    shares = sizes / sizes.sum()
    return float(max(1 - shares.min() / smallest, 0) + max(shares.max() / LARGEST_SEGMENT - 1, 0))
