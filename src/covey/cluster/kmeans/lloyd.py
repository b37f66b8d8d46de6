"""Lloyd's iterations: label each row with its nearest centre, then move each centre to its rows' mean."""

from typing import NamedTuple

import numpy as np

from covey.cluster.base import refuse
from covey.cluster.kmeans.centres import LABELS_ONLY, Centres
from covey.cluster.kmeans.nearest import place
from covey.cluster.kmeans.tiles import Margins, Tiles, sweep
from covey.cluster.kmeans.totals import Step, Totals, assess, transfer
from covey.cluster.sample import highest_rows
from covey.engine.jit import kernel
from covey.engine.progress import Progress
from covey.engine.rows import Block, LocalRows, Rows
from covey.text import Message


class Stop(NamedTuple):
    """When to stop, if rows are still changing cluster."""

    max_iter: int = 300
    tol: float = 0.0  # the centres' squared moves add up to this share of the mean column variance
    gain: float = 0.0  # the centres' move lowers the inertia by this share


class LloydRun(NamedTuple):
    """Centres, none without rows, and the statistics of the rows nearest to each."""

    centres: Centres
    totals: Totals
    inertia: float
    total_ss: float
    n_iter: int
    shift: float  # the last move, on the scale of `Stop.tol`; 0 at a fixed point


def lloyd(
    rows: Rows, start: np.ndarray, stop: Stop, near: LloydRun | None = None, spherical: bool = False
) -> LloydRun:
    """Iterate from `start`. A fit whose centres are `near` it spares counting the rows afresh.

    If `spherical`, the rows have length 1 and so do the centres (Dhillon and Modha, 2001).
    """
    if spherical:
        start = _directions(start, start)
    if near:
        centres, totals = near.centres.moved_to(start.copy()), Totals(*(part.copy() for part in near.totals))
        totals.sums[:] += rows.reduce(_tally, near.centres, centres, totals.anchors)[0]
        step = centres.assess(totals)
    else:
        centres = place(start, rows, moving=True)
        totals, step = count(rows, centres, centres.points)
    n_iter, shift, moved, settled = 0, np.inf, 1, False
    only_block = rows.blocks[0] if isinstance(rows, LocalRows) and len(rows.blocks) == 1 else None
    with Progress(Message("progress.kmeans"), stop.max_iter) as progress:
        while True:
            while step.imprecise:
                totals, step = count(rows, centres, totals.means)
            if not step.total_ss < np.inf:
                refuse(rows, len(start))
            if not step.empty and (settled or not moved or n_iter >= stop.max_iter):
                break
            if only_block and centres.is_tiled and not (step.empty or spherical):
                X, weight, counted = only_block.X, only_block.weight, only_block.scratch["counted"][1]
                tiles, margins = centres.tiled(only_block)
                n_iter, shift, settled, moved, step = _iterate_block(
                    X, weight, tiles, margins, counted, centres.points, totals, stop, n_iter, LABELS_ONLY
                )
                continue
            if step.empty:
                points = _relocate(
                    rows, centres, totals, move_others=n_iter < stop.max_iter and not spherical
                )
                shift, settled = np.inf, False
            else:
                points, step = _on_sphere(totals, centres, step) if spherical else (totals.means.copy(), step)
                shift, settled = _convergence(step, rows.n_columns, stop)
            before, centres = centres, centres.moved_to(points)
            change, moved = rows.reduce(_tally, before, centres, totals.anchors)
            totals.sums[:] += change
            n_iter, step = n_iter + 1, centres.assess(totals)
            progress.reach(n_iter)
    if not moved:  # the iteration that would find nothing to do counts, as it does in R and scikit-learn
        n_iter, shift = n_iter + (not settled), 0.0
    return LloydRun(centres, totals, step.inertia, step.total_ss, min(n_iter, stop.max_iter), shift)


def count(rows: Rows, centres: Centres, means: np.ndarray) -> tuple[Totals, Step]:
    """The totals of the rows nearest to each centre, whose `means` are roughly known, and what follows."""
    totals = centres.no_totals(means)
    totals.sums[:] = rows.reduce(_tally, None, centres, totals.anchors)[0]
    return totals, centres.assess(totals)


def _on_sphere(totals: Totals, centres: Centres, step: Step) -> tuple[np.ndarray, Step]:
    """The directions of the means, and the step to them."""
    points = _directions(totals.means, centres.points)
    deltas = points - centres.points
    moves, lengths = np.einsum("ij,ij->i", deltas, deltas), np.einsum("ij,ij->i", points, totals.means)
    return points, step._replace(shift=float(moves.sum()), gain=float((moves * lengths * totals.mass).sum()))


def _directions(points: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
    return np.divide(points, lengths, out=otherwise.astype(np.float64, order="C"), where=lengths > 0)


def _tally(
    block: Block, before: Centres | None, after: Centres, anchors: np.ndarray
) -> tuple[np.ndarray, int]:
    """How the block changes the totals as the centres move: the same bits with or without its scratch."""
    name, counted = block.scratch.pop("counted", (None, None))
    if before is None:
        counted = np.full(len(block.X), -1, np.int32)
    elif name != before.name:
        counted = before.labels(block).copy()
    change = np.zeros((len(anchors), anchors.shape[1] + 2))
    moved = after.transfer(block, counted, anchors, change)
    block.scratch["counted"] = after.name, counted
    return change, moved


@kernel
def _convergence(step: Step, d: int, stop: Stop) -> tuple[float, bool]:
    """The size of a step, and whether it is small enough to be the last."""
    shift = step.shift * d * step.mass / step.total_ss if step.shift else 0.0
    return shift, shift <= stop.tol or step.gain <= stop.gain * step.inertia


@kernel
def _iterate_block(
    X: np.ndarray,
    weight: np.ndarray,
    tiles: Tiles,
    margins: Margins,
    counted: np.ndarray,
    centres: np.ndarray,
    totals: Totals,
    stop: Stop,
    n_iter: int,
    labels_only: np.ndarray,
) -> tuple[int, float, bool, int, Step]:
    """The iterations of `lloyd` on a table of one block, where Python would cost more than they do."""
    step = assess(totals, centres)
    while True:
        shift, settled = _convergence(step, X.shape[1], stop)
        for c in range(len(centres)):
            for j in range(X.shape[1]):
                centres[c, j] = totals.means[c, j]
        sweep(X, tiles, margins, centres, labels_only)
        moved = transfer(X, weight, margins.labels, counted, totals.anchors, totals.sums)
        n_iter, step = n_iter + 1, assess(totals, centres)
        if step.imprecise or step.empty or settled or not moved or n_iter >= stop.max_iter:
            return n_iter, shift, settled, moved, step


def _relocate(rows: Rows, centres: Centres, totals: Totals, move_others: bool) -> np.ndarray:
    """The next centres, once each empty cluster has taken one of the rows farthest from their centres."""
    empty = np.flatnonzero(totals.mass <= 0)
    found = highest_rows(rows, len(empty), _distance_keys, centres)
    if not len(found):
        refuse(rows, len(centres.points))
    points, mass = (totals.means if move_others else centres.points).copy(), totals.mass.copy()
    for c, (_, label, weight, *row) in zip(empty, found, strict=False):
        points[c], donor = row, int(label)
        if move_others and mass[donor] > weight * (1 + 1e-9):
            mass[donor] -= weight
            points[donor] += (points[donor] - points[c]) * (weight / mass[donor])
    return points


def _distance_keys(block: Block, centres: Centres) -> tuple[np.ndarray, ...]:
    labels, squared = centres.nearest(block)
    return np.where(block.weight > 0, squared, 0), labels, block.weight
