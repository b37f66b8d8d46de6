"""Stopping rules, by which an index turns its values into a choice of k."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from covey.selection.partitions import Partitions, Undefined

Curve = dict[int, float]  # the values that are defined, by rising k
Rule = Callable[[Curve, Partitions], int]

_TIE = 1e-12  # scores this close, relative to the best, differ by rounding alone


def _best(scores: Curve, otherwise: str = "no_vote.no_value") -> int:
    """The k of the largest score, or the smallest k among ties."""
    scores = {k: score for k, score in scores.items() if score == score}
    if not scores:
        raise Undefined(otherwise)
    top = max(scores.values())
    return next(k for k, score in scores.items() if score == top or top - score < _TIE * abs(top))


def largest(curve: Curve, _: Partitions) -> int:
    """The k with the largest value."""
    return _best(curve)


def smallest(curve: Curve, _: Partitions) -> int:
    """The k with the smallest value."""
    return _best({k: -value for k, value in curve.items()})


def jump(curve: Curve, _: Partitions) -> int:
    """The k that differs most from k - 1."""
    steps = {k: abs(value - curve[k - 1]) for k, value in curve.items() if k - 1 in curve}
    return _best(steps, "no_vote.no_step")


def elbow(curve: Curve, _: Partitions) -> int:
    """The k with the largest second difference, where a falling curve levels off."""
    bends = {k: curve[k - 1] - 2 * curve[k] + curve[k + 1] for k in curve if {k - 1, k + 1} <= curve.keys()}
    return _best(bends, "no_vote.no_bend")


def knee(curve: Curve, partitions: Partitions) -> int:
    """The k with the smallest second difference, where a rising curve levels off."""
    return elbow({k: -value for k, value in curve.items()}, partitions)


def first(stops: Callable[[Partitions, int], bool]) -> Rule:
    """The first k at which a test says that one more cluster is not worth having."""

    def rule(curve: Curve, partitions: Partitions) -> int:
        for k in curve:
            with suppress(Undefined):
                if stops(partitions, k):
                    return k
        raise Undefined("no_vote.never_stops", k=max(curve))

    return rule


def by_eye(curve: Curve, _: Partitions) -> int:
    """No pick: counting these curves' sharpest bend as a vote made the majority wrong more often."""
    raise Undefined("no_vote.by_eye")


def marriot(curve: Curve, partitions: Partitions) -> int:
    """The elbow of k² det W. It is taken relative to det T, because det W overflows in large units."""
    logs = np.array([2 * np.log(k) + np.log(partitions.unexplained(k)).sum() for k in curve])
    return elbow(dict(zip(curve, np.exp(logs - logs.max()), strict=True)), partitions)


def frey(curve: Curve, partitions: Partitions) -> int:
    """The k before the first value below 1."""
    k = first(lambda _, k: curve[k] < 1)(curve, partitions)
    if k - 1 not in curve:
        raise Undefined("no_vote.outside", k=k - 1)
    return k - 1
