"""Learn a short rule for one given cluster.

The rule maximises the F1 score. A set of rows beats a score F exactly when the sum of
``is_member - F / 2`` over it is large enough (Dinkelbach, 1967), so the best interval of a column is its
run of rows with the largest sum, and the best levels are those with a positive sum.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from covey.cluster.rules.features import Feature, Limit, read_features, write_rule
from covey.cluster.rules.rule import Rule
from covey.engine.jit import frozen, kernel
from covey.tables.table import Table

_WORTH_A_CONDITION = 0.01  # of F1
_WORTH_A_BOUND = 0.003
_LISTED_LEVELS = 5

Limits = dict[int, Limit]


class RuleLearner:
    """Learns rules of at most `max_conditions` conditions over some columns of a table.

    >>> import polars as pl
    >>> from covey.tables.read import load_table
    >>> table = load_table(pl.DataFrame({"age": [18.5, 22, 37, 41, 66, 70]}))
    >>> RuleLearner(table, ["age"]).learn(np.array([0, 0, 1, 1, 0, 0]) == 1).text
    '30 ≤ age < 50'
    """

    def __init__(self, table: Table, columns: Sequence[str], max_conditions: int = 3) -> None:
        self._features = read_features(table, columns)
        self._max_conditions = max_conditions
        self._ranked = [at for at, feature in enumerate(self._features) if feature.role.is_quantity]
        values = np.array([self._features[at].values for at in self._ranked]).reshape(-1, table.n_rows)
        self._order = frozen(np.argsort(values, axis=1), np.int32)
        self._sorted = frozen(np.take_along_axis(values, self._order, axis=1))

    def learn(self, members: np.ndarray) -> Rule | None:
        """A rule for the rows where `members` holds, or None if none is better than taking every row."""
        limits = self._search(members, np.ones(len(members), dtype=bool))
        return write_rule(self._features, limits) if limits else None

    def cross_validate(self, members: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """Whether each row is covered by a rule that was learned without the rows of its fold."""
        covered = np.zeros(len(members), dtype=bool)
        for fold in np.unique(folds):
            held_out = folds == fold
            if limits := self._search(members, ~held_out):
                covered |= self._cover(limits, held_out)
        return covered

    def _search(self, members: np.ndarray, training: np.ndarray) -> Limits:
        members = members & training
        size = int(np.count_nonzero(members))

        def score(limits: Limits) -> float:
            covered = self._cover(limits, training)
            return (
                2 * int(np.count_nonzero(covered & members)) / max(int(np.count_nonzero(covered)) + size, 1)
            )

        def refit(limits: Limits, at: int, f1: float) -> tuple[Limits, float]:
            rows = self._cover(_without(limits, at), training)
            offer = limits | {at: self._best_limit(at, rows * (members - f1 / 2), rows)}
            offered = score(offer)
            return (offer, offered) if offered > f1 else (limits, f1)

        limits: Limits = {}
        f1 = score(limits)
        while 0 < f1 < 1 and len(limits) < min(self._max_conditions, len(self._features)):
            gains = self._best_sums(self._cover(limits, training) * (members - f1 / 2))
            gains[list(limits)] = -np.inf
            longer, better = refit(limits, int(gains.argmax()), f1)
            for at in list(longer):
                if better < 1:
                    longer, better = refit(longer, at, better)
            if better < f1 + _WORTH_A_CONDITION:
                break
            limits, f1 = longer, better
        for at in list(limits):
            limit = limits[at]
            if len(limits) > 1 and score(_without(limits, at)) > f1 - _WORTH_A_CONDITION:
                limits = _without(limits, at)
            elif math.isfinite(limit.low) and math.isfinite(limit.high):
                opened = (
                    limits | {at: replace(limit, low=-math.inf)},
                    limits | {at: replace(limit, high=math.inf)},
                )
                limits = next((offer for offer in opened if score(offer) > f1 - _WORTH_A_BOUND), limits)
        return limits

    def _cover(self, limits: Limits, rows: np.ndarray) -> np.ndarray:
        for at, limit in limits.items():
            rows = rows & limit.passes(self._features[at].values)
        return rows

    def _best_sums(self, worth: np.ndarray) -> np.ndarray:
        """For each feature, the largest sum of `worth` that a limit on it can keep."""
        best = np.empty(len(self._features))
        best[self._ranked] = (
            self._best_runs(slice(None), worth, np.ones(len(worth), bool))[:, :2].clip(0).sum(axis=1)
        )
        for at, feature in enumerate(self._features):
            if feature.role.is_category:
                best[at] = _best_levels(feature, worth)[1]
        return best.round(9)  # equally good columns tie, and the first wins

    def _best_limit(self, at: int, worth: np.ndarray, rows: np.ndarray) -> Limit:
        feature = self._features[at]
        if feature.role.is_category:
            return _best_levels(feature, worth)[0]
        column = self._ranked.index(at)
        _, missing, below, first, last, above = self._best_runs(slice(column, column + 1), worth, rows)[
            0
        ].tolist()
        if math.isnan(last):
            return Limit(missing > 1e-6, low=math.inf)
        low = -math.inf if math.isnan(below) else feature.threshold(below, first)
        return Limit(missing > 1e-6, low, math.inf if math.isnan(above) else feature.threshold(last, above))

    def _best_runs(self, columns: slice, worth: np.ndarray, rows: np.ndarray) -> np.ndarray:
        runs = np.empty((len(order := self._order[columns]), 6))
        _find_runs(order, self._sorted[columns], frozen(worth), frozen(rows, bool), runs)
        return runs


@kernel
def _find_runs(
    order: np.ndarray, values: np.ndarray, worth: np.ndarray, rows: np.ndarray, runs: np.ndarray
) -> None:
    """In each sorted column, the run of the chosen `rows` with the largest sum, which parts no equal values.

    It gives that sum, the sum of the missing values, and the values on either side of each of its ends, or NaN.
    """
    for column in range(len(order)):
        total = least = best = missing = 0.0
        previous = before_least = at_least = below = first = last = above = np.nan
        for i in range(order.shape[1] + 1):
            is_end = i == order.shape[1]
            if not (is_end or rows[order[column, i]]):
                continue
            value = np.nan if is_end else values[column, i]
            if not is_end and np.isnan(value):
                missing += worth[order[column, i]]
                continue
            if value != previous:
                if total - least > best:
                    best, below, first, last, above = total - least, before_least, at_least, previous, value
                if total < least or np.isnan(previous):
                    least, before_least, at_least = total, previous, value
            if not is_end:
                total, previous = total + worth[order[column, i]], value
        runs[column, 0], runs[column, 1], runs[column, 2] = best, missing, below
        runs[column, 3], runs[column, 4], runs[column, 5] = first, last, above


def _without(limits: Limits, position: int) -> Limits:
    return {at: limit for at, limit in limits.items() if at != position}


def _best_levels(feature: Feature, worth: np.ndarray) -> tuple[Limit, float]:
    """The better of a short list of levels to keep and a short list to leave out, and the sum it keeps."""
    sums = np.bincount(feature.values, worth, len(feature.levels) + 2)
    named, missing = sums[:-2], bool(sums[-1] > 0)
    rising = np.argsort(named, kind="stable")
    worst, best = rising[:_LISTED_LEVELS], rising[-_LISTED_LEVELS:]
    kept, not_left_out = np.zeros(len(named) + 1, dtype=bool), np.ones(len(named) + 1, dtype=bool)
    kept[best], not_left_out[worst] = named[best] > 0, named[worst] >= 0
    is_shorter = np.count_nonzero(~not_left_out) < np.count_nonzero(kept)
    margin = -1e-9 if is_shorter else 1e-9  # a tie goes to the shorter list
    allowed = not_left_out if sums[:-1] @ not_left_out > sums[:-1] @ kept + margin else kept
    return Limit(missing, allowed=allowed), sums[:-1] @ allowed + missing * sums[-1]
