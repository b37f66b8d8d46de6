"""Predictors that change the clusters of another."""

from typing import ClassVar

import numpy as np
from msgspec.structs import replace

from covey.analysis.model.predictors import Assignment, ByPoints, ByPrototype, Predictor, check_numbers
from covey.prepare.categories import Encoding
from covey.prepare.preparation import Preparation
from covey.prepare.prepared import Prepared
from covey.tables.table import Table


class _Edited(Predictor, frozen=True):
    """What another predictor, the `base`, gives, and then a change."""

    base: Predictor

    @property
    def is_soft(self) -> bool:  # type: ignore[override]
        return self.base.is_soft

    @property
    def stored_rows(self) -> int:
        return self.base.stored_rows

    def check(self, preparation: Preparation) -> None:
        self.base.check(preparation)


class ByMerging(_Edited, frozen=True, tag="merging"):
    """The base's cluster c is cluster ``into[c]`` of `count`."""

    into: np.ndarray
    count: int

    def __post_init__(self) -> None:
        check_numbers(self.into, self.base.k, self.k)

    @property
    def k(self) -> int:
        return self.count

    def assign(self, table: Table, prepared: Prepared) -> Assignment:
        found = self.base.assign(table, prepared)
        labels = np.append(self.into, -1)[found.labels]
        if found.memberships is None:
            return Assignment(labels, found.confidence)
        shares = np.zeros((len(labels), self.k))
        np.add.at(shares.T, self.into, found.memberships.T)
        shares, rows = shares.clip(max=1), np.arange(len(labels))
        # The confidence grows as the row's own membership does.
        gain = shares[rows, labels] / found.memberships[rows, found.labels].clip(1e-300)
        return Assignment(labels, (found.confidence * gain).clip(max=1), shares)


class BySplitting(_Edited, frozen=True, tag="splitting"):
    """The rows of one `cluster` of the base go to the clusters of `parts`, which are numbered after the base's."""

    cluster: int
    parts: Predictor

    def __post_init__(self) -> None:
        check_numbers(np.array([self.cluster]), 1, self.base.k)

    @property
    def k(self) -> int:
        return self.base.k + self.parts.k

    @property
    def stored_rows(self) -> int:
        return self.base.stored_rows + self.parts.stored_rows

    def check(self, preparation: Preparation) -> None:
        self.base.check(preparation)
        self.parts.check(preparation)

    def assign(self, table: Table, prepared: Prepared) -> Assignment:
        labels, confidence, shares = self.base.assign(table, prepared)
        is_split = labels == self.cluster
        if shares is None and not is_split.any():
            return Assignment(labels, confidence)
        rows = np.flatnonzero(is_split | (shares is not None))  # any row has some membership to share out
        part = self.parts.assign(table.take(rows), prepared.take(rows))
        labels[is_split] = self.base.k + part.labels[is_split[rows]]
        confidence[is_split] = np.minimum(confidence[is_split], part.confidence[is_split[rows]])
        if shares is None:
            return Assignment(labels, confidence)
        own = np.eye(self.parts.k)[part.labels] if part.memberships is None else part.memberships
        shares = np.c_[shares, shares[:, [self.cluster]] * own]
        shares[:, self.cluster] = 0
        return Assignment(labels, confidence, shares)


class ByColumn(_Edited, frozen=True):
    """The user's own clusters: a `column`'s `levels`, as `labels`. Only the base, which imitates them, is saved."""

    column: str
    levels: list[str]
    labels: np.ndarray
    is_soft: ClassVar[bool] = False

    @property
    def k(self) -> int:
        return self.base.k

    def assign(self, table: Table, prepared: Prepared) -> Assignment:
        """The confidence is the base's, and so 0 where that would choose another cluster."""
        found = self.base.assign(table, prepared)
        labels = np.append(self.labels, -1)[level_codes(table, self.column, self.levels)]
        return Assignment(labels, found.confidence * (found.labels == labels))


def merged(predictor: Predictor, clusters: list[int]) -> Predictor:
    """The same, with the rows of these clusters in the last of them. The others stay, empty.

    It merges as far inside as it can, where the confidence is measured, so that a border which has gone lowers none.
    """
    match predictor:
        case ByPoints():
            return replace(predictor, labels=_into_last(predictor.labels, clusters))
        case ByPrototype():
            return replace(predictor, labels=_into_last(predictor.clusters, clusters))
        case ByMerging():
            return replace(predictor, into=_into_last(predictor.into, clusters))
        case ByColumn():
            base = merged(predictor.base, clusters)
            return replace(predictor, base=base, labels=_into_last(predictor.labels, clusters))
        case BySplitting() if max(clusters) < predictor.base.k:
            return replace(predictor, base=merged(predictor.base, clusters))
    return ByMerging(predictor, _into_last(np.arange(predictor.k), clusters), predictor.k)


def for_new_rows(predictor: Predictor) -> Predictor:
    """The same for rows that come without the user's own clusters."""
    if isinstance(predictor, ByColumn):
        return predictor.base
    return (
        replace(predictor, base=for_new_rows(predictor.base)) if isinstance(predictor, _Edited) else predictor
    )


def level_codes(table: Table, column: str, levels: list[str]) -> np.ndarray:
    """Each row's position among a column's `levels`, or -1."""
    return Encoding(tuple(levels), False).codes(table.words(column))[0].astype(np.int64)


def _into_last(labels: np.ndarray, clusters: list[int]) -> np.ndarray:
    return np.where(np.isin(labels, clusters), max(clusters), labels)
