"""The indices' vote among partitions that are already known."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np

from covey.distances.metric import Metric
from covey.engine.checks import RandomState, check_integer, generator
from covey.metrics.internal import as_space
from covey.selection.indices import INDICES, named
from covey.selection.partitions import Partitions, Undefined
from covey.selection.results import KChoice
from covey.text import InputError, say

SAMPLE_SIZE = 5000


def check_ks(ks: Iterable[int]) -> list[int]:
    """The distinct numbers of clusters in `ks`, rising."""
    if isinstance(ks, Integral) or not (ks := list(ks)):
        raise InputError(say("refit.ks", value=ks))
    return sorted({check_integer("Each of ks", k) for k in ks})


def vote(
    X: Any,
    labels: Mapping[int, Any],
    ks: Iterable[int] | None = None,
    *,
    indices: str | Iterable[str] = "all",
    metric: str | Metric = "euclidean",
    metric_params: dict[str, Any] | None = None,
    sample_size: int | None = SAMPLE_SIZE,
    random_state: RandomState = 0,
    references: Mapping[int, np.ndarray] | None = None,
) -> KChoice:
    """`covey.choose_k` for given partitions: `labels` maps each k to one label a row.

    The candidates are `ks`, by default every key. Other keys serve the indices that need k - 1 or k + 1, and
    without them those are NaN at that k. The gap statistic needs `references`: for each k, the
    within-cluster sums of squares of some tables without clusters.

    >>> X = [[0], [1], [2], [10], [11], [13]]
    >>> vote(X, {2: [0, 0, 0, 1, 1, 1], 3: [0, 0, 0, 1, 1, 2]}, indices=["ch", "silhouette"]).picks
    {'ch': 3, 'silhouette': 2}
    """
    chosen, space = named(indices), as_space(X, metric, metric_params)
    ks = check_ks(labels if ks is None else ks)
    if absent := [k for k in ks if k not in labels]:
        raise InputError(say("refit.no_partition", k=absent[0]))
    sample = np.arange(space.n)
    if sample_size is not None and space.n > check_integer("sample_size", sample_size, 3):
        sample = np.sort(generator(random_state).choice(space.n, sample_size, replace=False))
    partitions = Partitions(space, labels, ks, sample, references)

    values = {name: np.full(len(ks), np.nan) for name in chosen}
    within = np.full(len(ks), np.nan)
    picks, reasons = {}, {}
    with np.errstate(all="ignore"):
        for at, k in enumerate(ks):
            with suppress(Undefined):
                within[at] = partitions.within(k)
            for name, index in chosen.items():
                try:
                    values[name][at] = index.value(partitions, k)
                except Undefined as reason:
                    reasons[name] = str(reason)
        for name, index in chosen.items():
            curve = {k: value for k, value in zip(ks, values[name].tolist(), strict=True) if value == value}
            if not curve:
                del values[name]
                reasons.setdefault(name, say("no_vote.indeterminate"))
                continue
            try:
                picks[name] = index.rule(curve, partitions)
            except Undefined as reason:
                reasons[name] = str(reason)

    skipped = {name: reasons[name] for name in chosen if name not in picks}
    votes = dict(sorted(Counter(picks.values()).items(), key=lambda item: (-item[1], item[0])))
    sampled = len(sample) < space.n and any(INDICES[name].pairs for name in values)
    return KChoice(
        k=next(iter(votes), ks[0]),
        ks=ks,
        values=values,
        picks=picks,
        skipped=skipped,
        votes=votes,
        within=within,
        labels={k: np.asarray(labels[k]) for k in ks},
        sample_size=len(sample) if sampled else None,
        notes=_notes(partitions, values, votes, sampled),
    )


def _notes(
    partitions: Partitions, values: dict[str, np.ndarray], votes: dict[int, int], sampled: bool
) -> list[str]:
    notes, ks, n = [], partitions.ks, partitions.space.n
    winners = [k for k, count in votes.items() if count == max(votes.values())]
    if not winners:
        notes.append(say("vote_note.no_votes"))
    elif len(winners) > 1:
        notes.append(say("vote_note.tied", ks=say("list.comma").join(map(str, winners))))
    elif winners == ks[-1:] != ks:
        notes.append(say("vote_note.largest"))
    if "ccc" in values and np.nanmax(values["ccc"]) < 0:
        notes.append(say("vote_note.negative_ccc"))
    if sampled:
        notes.append(say("vote_note.sampled", size=len(partitions.sample), rows=n))
    if values.keys() & {"scott", "marriot", "friedman", "rubin"}:
        with suppress(Undefined):
            if (rank := partitions.axes(ks[0]).rank) < (p := partitions.X.shape[1]):
                notes.append(say("vote_note.collinear", columns=p, rank=rank))
    if noise := max(partitions.noise.values()):
        notes.append(say("vote_note.noise", noise=noise, rows=n))
    return notes + [str(fault) for fault in partitions.faults.values()]
