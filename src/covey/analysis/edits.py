"""Change a solution: merge, split, keep a least share, or follow an earlier result.

An edit changes the model, so new rows and the parts of a large table are labelled alike. It also changes how the
solution is made from a resample, so stability is that of the whole recipe. A cluster keeps its number if it can.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from covey.analysis.earlier import Earlier, Match
from covey.analysis.model.edited import BySplitting, merged
from covey.analysis.model.predictors import Predictor
from covey.analysis.options import Edit, least_share
from covey.analysis.sample import Sample
from covey.analysis.search import Partition
from covey.analysis.solution import Solution
from covey.analysis.splitting import Parts, even_parts, fit_parts, room, safe_share
from covey.metrics.external import overlap
from covey.selection.constants import COMPARED_ROWS, SEGMENT_KS
from covey.text import Decision, InputError, Message, say

Again = Callable[[np.ndarray], np.ndarray]


def edited(solution: Solution, edits: Sequence[Edit], coming: float) -> Solution:
    """The solution after the last of the `edits`. It has had the others, and a least share may be `coming` next."""
    *before, (name, value) = edits
    if name == "merge":
        return merge(solution, value)
    if name == "split":
        return split(solution, value[0], value[1], least_share(before), coming)
    if name == "like":
        return follow(solution, value)
    return at_least(solution, value, is_first=not before and not solution.reproduced)


def merge(solution: Solution, numbers: Sequence[int]) -> Solution:
    """Make one cluster of several, under the lowest of their numbers."""
    clusters, into = sorted({_cluster(solution, number) for number in numbers}), np.arange(solution.k)
    if len(clusters) < 2:
        raise InputError(say("refusal.merge_one"))
    into[clusters] = clusters[0]
    note = Decision("edit.merged", clusters=_titles(solution, clusters), into=clusters[0])
    return _merged(_noting(solution, note), into)


def split(solution: Solution, number: int, k: int, least: float, coming: float) -> Solution:
    """Make `k` clusters of one, each with the `least` share, and with a `coming` one if they can."""
    cluster = _cluster(solution, number)
    found = _split(solution, cluster, fit_parts(solution, cluster, k))
    smallest = found.shares[[cluster, *range(solution.k, found.k)]].min()
    for share in (max(least, coming), least):
        if k == 2 and smallest < share and (even := _split_evenly(solution, cluster, share)):
            found, smallest = even, share
    if smallest < least:
        about = {"cluster": cluster, "k": k, "share": solution.shares[cluster], "least": least}
        raise InputError(say("refusal.split_too_small", **about))
    parts = [cluster, *range(solution.k, found.k)]
    return _noting(found, Decision("edit.split", cluster=_titles(solution, [cluster])[0], parts=parts))


def at_least(solution: Solution, least: float, is_first: bool) -> Solution:
    """Let each cluster below the `least` share join its nearest.

    If this `is_first` of the edits, nobody has seen the clusters yet. So the largest are then split until there are
    enough, and the numbers go by size.
    """
    if not (small := _n_small(solution, least)):
        return _noting(solution, Decision("edit.large_enough", least=least))
    if solution.shares.sum() < least:
        raise InputError(say("refusal.share_of_noise", least=least, share=solution.shares.sum()))
    search, unit = solution.search, safe_share(solution, least)
    asked = min(search.ks or [SEGMENT_KS[0] if search.goal == "segments" else 2]) if is_first else 2
    wanted = min(asked, int(room(solution.shares.sum(), unit))) if is_first else 1
    note = Decision("edit.absorbed", count=small, least=least)
    found = _merged(_noting(solution, note), _absorbing(solution, least, unit, wanted), is_first)
    joined = found.k
    while found.k < wanted:
        largest = int(found.shares.argmax())
        of_others = room(np.delete(found.shares, largest), unit).clip(1).sum()
        if not (more := _split_evenly(found, largest, least, wanted - of_others, is_first)):
            break
        found = more
    if found.k > joined:
        found = _noting(found, Decision("edit.restored", before=joined, k=found.k))
    if found.k < (asked if search.ks else 2):
        found = _noting(found, Decision("doubt.too_few_large", k=found.k, wanted=asked, least=least))
    return found


def follow(solution: Solution, earlier: Earlier) -> Solution:
    """Give each cluster the number and the name of the earlier one that it matches."""
    found, model = matches(solution, earlier), solution.clusters.model
    numbers = _numbers([found[at].cluster if at in found else solution.k for at in range(solution.k)])
    order = [model.order[at] for at in np.argsort(numbers)]
    followed = _relabelled(solution, model.predictor, order, np.append(numbers, -1)[solution.labels])
    kept = {int(numbers[at]): match.cluster for at, match in found.items()}
    notes = [Decision("edit.matched", count=len(kept), k=solution.k)] * bool(kept)
    notes += [Decision("edit.was", before=old, now=now) for now, old in sorted(kept.items()) if now != old]
    if new := sorted(set(range(solution.k)) - set(kept)):
        notes.append(Decision("edit.new", clusters=new))
    if gone := [name for old, name in enumerate(earlier.model.names) if old not in kept.values()]:
        notes.append(Decision("edit.gone", names=gone))
    if new and (absent := earlier.absent(solution.dataset.table)):
        notes.append(Decision("edit.absent", columns=absent))
    names = {int(numbers[at]): match.name for at, match in found.items() if match.name} | followed.names
    return replace(_noting(followed, *notes), names=names, moved={})


def matches(solution: Solution, earlier: Earlier) -> dict[int, Match]:
    """The earlier cluster for each of the solution's that has one."""
    dataset = solution.dataset
    rows = dataset.covering(dataset.sample.rows, solution.labels)
    return earlier.matches(dataset.table, rows, solution.labels[rows])


def carried(
    names: Mapping[int, str], before: np.ndarray, after: np.ndarray, is_edit: bool = True
) -> dict[int, str]:
    """Some clusters' names, for the same rows under other labels. Merged ones are joined, and parts are counted.

    Unless the change `is_edit`, a name goes only where two clusters are mostly each other.

    >>> carried({0: "New", 1: "Old", 2: "Rich"}, np.array([0, 1, 2, 2, 2]), np.array([0, 0, 1, 1, 2]))
    {0: 'New + Old', 1: 'Rich', 2: 'Rich (2)'}
    """
    if not names:
        return {}
    cells, found = overlap(before + 1, after + 1), dict[int, list[str]]()
    sizes = cells.first_sizes[cells.first], cells.second_sizes[cells.second]
    is_main = 2 * cells.shared > (np.minimum if is_edit else np.maximum)(*sizes)
    for old, name in sorted(names.items()):
        own = np.flatnonzero((cells.first == old + 1) & (cells.second > 0) & is_main)
        for rank, at in enumerate(own[np.argsort(-cells.shared[own], kind="stable")]):
            found.setdefault(int(cells.second[at]) - 1, []).append(f"{name} ({rank + 1})" if rank else name)
    return distinct({cluster: " + ".join(own) for cluster, own in sorted(found.items())})


def distinct(names: Mapping[int, str]) -> dict[int, str]:
    """The names, with a count after each that an earlier one has.

    >>> distinct({3: "New", 0: "New"})
    {3: 'New', 0: 'New (2)'}
    """
    found: dict[str, int] = {}
    for cluster, name in names.items():
        forms = (f"{name} ({count})" if count > 1 else name for count in range(1, len(names) + 2))
        found[next(form for form in forms if form not in found)] = cluster
    return {cluster: name for name, cluster in found.items()}


def _cluster(solution: Solution, number: int) -> int:
    """A number that a merge has used up still means the cluster that had it, so one command can merge twice."""
    if (cluster := number if number < solution.k else solution.moved.get(number)) is None:
        raise InputError(say("refusal.no_cluster", cluster=number, last=solution.k - 1))
    return cluster


def _titles(solution: Solution, clusters: Sequence[int]) -> list[Message]:
    return [Message("edit.cluster", number=at, share=solution.shares[at]) for at in clusters]


def _noting(solution: Solution, *notes: Decision) -> Solution:
    return replace(solution, notes=(*solution.notes, *notes))


def _numbers(wanted: Sequence[int]) -> np.ndarray:
    """Numbers from 0 without a gap. Those that are `wanted` and too high fill the gaps."""
    numbers = np.array(wanted)
    numbers[numbers >= len(numbers)] = np.setdiff1d(np.arange(len(numbers)), numbers)
    return numbers


def _relabelled(
    solution: Solution, predictor: Predictor, order: Sequence[int], labels: np.ndarray, by_size: bool = False
) -> Solution:
    """The solution with another predictor. The table's `labels` are known, which exemplars might miss."""
    dataset, before = solution.dataset, solution.clusters
    model = replace(
        before.model, predictor=predictor, order=tuple(order), names=("",) * len(order), extents=None
    )
    model = model.with_extents(dataset.table.take(dataset.sample.rows))
    held = model.label(dataset.table)._replace(labels=labels, outliers=before.held.outliers)
    clusters = solution.source.clusters(dataset, model, held, by_size)
    names = carried(solution.names, solution.labels, clusters.held.labels)
    own, notes = solution.reproduced, solution.notes
    notes = (own.note(clusters.held.labels), *notes[1:]) if own else notes
    return replace(solution, clusters=clusters, names=names, notes=notes)


def _merged(solution: Solution, into: np.ndarray, by_size: bool = False) -> Solution:
    """With cluster c in cluster ``into[c]``."""
    model, (kept, group) = solution.clusters.model, np.unique(into, return_inverse=True)
    predictor, numbers, order = model.predictor, _numbers(kept.tolist()), np.empty(len(kept), int)
    for at, number in enumerate(numbers):
        own = [model.order[cluster] for cluster in np.flatnonzero(group == at)]
        predictor, order[number] = merged(predictor, own) if len(own) > 1 else predictor, max(own)
    now = np.append(numbers[group], -1)
    found = _relabelled(solution, predictor, order.tolist(), now[solution.labels], by_size)
    again = partial(_merge_again, solution.again, solution.labels[solution.tested.rows], into)
    found = replace(found, again=again, is_edited=True)
    if by_size:
        return found
    places = solution.moved | {cluster: cluster for cluster in range(solution.k)}
    notes = [Decision("edit.moved", before=old, now=now[old]) for old in kept if old >= len(kept)]
    moved = {number: int(now[cluster]) for number, cluster in places.items() if number >= len(kept)}
    return replace(_noting(found, *notes), moved=moved)


def _split(solution: Solution, cluster: int, parts: Parts, by_size: bool = False) -> Solution:
    model, labels = solution.clusters.model, solution.labels.copy()
    sizes = np.bincount(parts.labels, parts.weights)
    ranked = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    order = [*model.order, *(model.predictor.k + ranked[1:]).tolist()]
    order[cluster] = model.predictor.k + int(ranked[0])
    numbers = np.full(len(sizes), cluster)
    numbers[ranked[1:]] = np.arange(solution.k, len(order))
    labels[labels == cluster] = numbers[parts.labels]
    predictor = BySplitting(model.predictor, model.order[cluster], parts.predictor)
    before = solution.labels[solution.tested.rows]
    again = partial(_split_again, solution.again, before, cluster, parts.partition, solution.tested)
    return replace(_relabelled(solution, predictor, order, labels, by_size), again=again, is_edited=True)


def _split_evenly(
    solution: Solution, cluster: int, least: float, count: int = 2, by_size: bool = False
) -> Solution | None:
    """In two, if each can have the `least` share. Between them they keep room for a `count` of such clusters."""
    parts = even_parts(solution, cluster, safe_share(solution, least), count)
    found = parts and _split(solution, cluster, parts, by_size)
    return found if found and _n_small(found, least) <= _n_small(solution, least) else None


def _n_small(solution: Solution, least: float) -> int:
    return int(np.sum(solution.shares < least))


def _absorbing(solution: Solution, least: float, unit: float, wanted: int) -> np.ndarray:
    """The cluster that each ends in, if the smallest keeps joining the one that its rows are nearest to.

    That goes on until all have the `least` share, and can be cut into the `wanted` number of a `unit` each.
    """
    dataset, shares, into = solution.dataset, solution.shares, np.arange(solution.k)
    rows = dataset.covering(dataset.sample.rows[:COMPARED_ROWS], solution.labels)
    space, labels = dataset.take(rows).plain_space, solution.labels[rows]
    near = np.array([space.nearest(space.take(labels == cluster))[1] for cluster in into])
    while len(left := np.unique(into)) > 1:
        if shares[left].min() >= least and room(shares[left], unit).clip(1).sum() >= wanted:
            break
        small = left[shares[left].argmin()]
        others, own = left[left != small], np.isin(labels, np.flatnonzero(into == small))
        # Ward's weights keep a central cluster from taking in all the others. Room for a second one goes first.
        costs = (
            near[np.ix_(others, own)].mean(axis=1) ** 2 * shares[others] / (shares[others] + shares[small])
        )
        leaves_one = shares[others].sum() - shares[others] < least
        target = others[np.lexsort((costs, leaves_one))[0]]
        into[into == small], near[target] = target, np.minimum(near[target], near[small])
        shares[target] += shares[small]
    return into


def _likest(found: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each row of a resample, the one of the `labels` that most of the rows with which it was `found` have."""
    cells, likest = overlap(found + 1, labels + 1), np.full(found.max() + 2, -1)
    by_count = np.argsort(cells.shared, kind="stable")
    likest[cells.first[by_count]] = cells.second[by_count] - 1
    return np.where(found < 0, -1, likest[found + 1])


def _merge_again(again: Again, labels: np.ndarray, into: np.ndarray, rows: np.ndarray) -> np.ndarray:
    likest = _likest(found := again(rows), labels[rows])
    is_merged = np.append(np.bincount(into)[into] > 1, False)[likest]
    return np.where(is_merged, found.max() + 1 + into[likest], found)


def _split_again(
    again: Again, labels: np.ndarray, cluster: int, parts: Partition, sample: Sample, rows: np.ndarray
) -> np.ndarray:
    found = again(rows).astype(np.int64)
    if len(own := np.flatnonzero(_likest(found, labels[rows]) == cluster)) > parts.asked:
        found[own] = found.max() + 2 + parts.refit(sample, rows[own])
    return found
