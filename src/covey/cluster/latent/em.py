"""Expectation-maximisation for latent classes, written once for threads and for Dask."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.cluster.latent.blocks import expected, labelled_sums, soft_sums
from covey.cluster.latent.kernels import maximise, maximise_ordinal
from covey.cluster.latent.model import (
    KINDS,
    NUMBER_WIDTHS,
    LatentModel,
    LatentScores,
    as_blocks,
    layout_of,
    terms_of,
)
from covey.engine.checks import RandomState, check_choice, generator
from covey.engine.jit import frozen
from covey.engine.memory import require
from covey.engine.progress import Progress
from covey.engine.rows import Block, Rows
from covey.text import InputError, Message, say

_TRIAL = 20  # the worse half of the starts is first dropped after `max_iter` over this many steps
_MOST_SPLITS = 16
_SAMPLE_ROWS = 4096
_NO_PRIOR = 1e-100  # enough to give a class without rows the whole table's parameters


@dataclass(frozen=True)
class LatentFit:
    """The model that EM reached, and its scores on the rows that it was fitted to."""

    model: LatentModel
    scores: LatentScores
    n_iter: int
    converged: bool


def fit_latent_classes(
    X: np.ndarray | Rows,
    kinds: Sequence[str],
    start: int | np.ndarray | LatentModel,
    *,
    weight: np.ndarray | None = None,
    prior: float = 1.0,
    min_variance: Any = None,
    n_init: int = 10,
    max_iter: int = 200,
    tol: float = 1e-5,
    random_state: RandomState = 0,
) -> LatentFit:
    """Fit latent classes to columns of these `kinds`: "continuous", "count", "ordinal" or "nominal".

    Categories are codes from 0. A missing value is NaN, or -1 in a column that is not continuous. `start` is a
    number of classes, for `n_init` random starts, or one label a row (-1 for none), or a model. `weight` goes
    with an array, since `Rows` have their own. See `EM` for the priors, and to fit one table many times.

    >>> X = np.array([[0.0, 0], [1, 0], [np.nan, 0], [10, 1], [11, -1], [12, 1]])
    >>> fit = fit_latent_classes(X, ["continuous", "nominal"], np.array([0, 0, -1, 1, 1, -1]))
    >>> fit.model.predict(X), fit.model.n_parameters
    (array([0, 0, 0, 1, 1, 1]), 7)
    """
    like = (start.widths, start.powers) if isinstance(start, LatentModel) else ()
    em = EM(as_blocks(X, len(kinds), weight), kinds, prior, min_variance, *like)
    if isinstance(start, np.ndarray):
        start = em.from_labels(start)
    if isinstance(start, LatentModel):
        return em.run([start], max_iter, tol)
    rng = generator(random_state)
    return em.run([em.from_random(start, rng) for _ in range(n_init)], max_iter, tol)


@dataclass
class _Run:
    """One start on its way. `bound` is the mean log-likelihood before the last step, up to a constant."""

    parameters: np.ndarray
    bound: float = -np.inf
    steps: int = 0
    converged: bool = False


class EM:
    """The steps of EM on one table.

    Parameters
    ----------
    rows, kinds : the table, and the kind of each column.
    prior : so many imaginary rows, which look like the whole table, are shared among the classes. They keep
        probabilities off 0. Without any, the fit is by maximum likelihood.
    min_variance : the least variance of a continuous column within a class: one number, or one a column. The
        default, also where it is NaN, is the variance of rounding to the usual step between the column's values.
    widths, powers : as in `LatentModel`. There may be more levels than these rows have.
    """

    def __init__(
        self,
        rows: np.ndarray | Rows,
        kinds: Sequence[str],
        prior: float = 1.0,
        min_variance: Any = None,
        widths: Sequence[int] | None = None,
        powers: np.ndarray | None = None,
    ) -> None:
        self.rows = rows = as_blocks(rows, len(kinds))
        self.prior, self.powers = prior, frozen(np.ones(len(kinds)) if powers is None else powers)
        self.kinds = [check_choice("type", kind, KINDS) for kind in kinds]
        self.mass, highest, sample = rows.reduce(
            _survey, -(-rows.n_rows // _SAMPLE_ROWS), merge=_merge_surveys
        )
        if not self.mass > 0:
            raise InputError(say("param.sample_weight"))
        self.widths = list(
            widths
            or (NUMBER_WIDTHS.get(kind) or int(top) + 1 for kind, top in zip(kinds, highest, strict=True))
        )
        self.layout, self.first = layout_of(self.kinds, self.widths), 1 + np.cumsum(self.widths) - self.widths

        continuous = np.equal(self.kinds, "continuous")
        middles, steps = _middles_and_steps(sample[:, continuous])
        floors = np.full(len(kinds), np.nan if min_variance is None else min_variance, np.float64)
        floors[continuous] = np.where(floors[continuous] > 0, floors[continuous], steps * steps / 12)
        self.floors = frozen(floors)
        self.overall = self._one_class(self.first[continuous], middles)

    def _one_class(self, means: np.ndarray, middles: np.ndarray) -> np.ndarray:
        """The whole table's parameters. The rows of its `means` start from values in the data."""
        guess = np.ones(1 + sum(self.widths))
        guess[means] = middles
        whole = guess[:, None].copy()
        sums = self.rows.reduce(labelled_sums, self.layout, terms_of(self.layout, self.powers, whole), None)
        unordered = ["nominal" if kind == "ordinal" else kind for kind in self.kinds]
        maximise(layout_of(unordered, self.widths), sums, guess, _NO_PRIOR, self.floors, whole)
        unseen = whole[:, 0] < math.sqrt(_NO_PRIOR)
        unseen[means] = unseen[means + 1] = False
        return np.where(unseen, 0, whole[:, 0])

    def run(self, starts: Sequence[LatentModel], max_iter: int = 200, tol: float = 1e-5) -> LatentFit:
        """Iterate until the mean log-likelihood changes by less than `tol`.

        Several starts race: each time the number of steps has doubled, the worse half is dropped.
        """
        if any((start.kinds, start.widths) != (self.kinds, self.widths) for start in starts):
            raise ValueError(say("fault.other_columns"))
        runs = [_Run(np.array(start.parameters, np.float64, order="C")) for start in starts]
        steps = -(-max_iter // _TRIAL)
        with Progress(Message("progress.latent"), max_iter) as progress:
            while len(runs) > 1:
                for run in runs:
                    self._advance(run, min(steps, max_iter), tol, progress)
                # Rounding keeps the order of starts that have reached one optimum.
                best = max(run.bound for run in runs)
                runs.sort(key=lambda run: round(best - run.bound, 9))
                runs, steps = runs[: -(-len(runs) // 2)], 2 * steps
            self._advance(run := runs[0], max_iter, tol, progress)
        model = self._model(run.parameters)
        return LatentFit(model, model.scores(self.rows), run.steps, run.converged)

    def refine(
        self, fit: LatentFit, rng: np.random.Generator, max_iter: int = 200, tol: float = 1e-5
    ) -> LatentFit:
        """Leave local optima: drop the class that is least needed and split another, for as long as that pays."""
        k = len(fit.model.weights)
        for _ in range(k if k > 2 else 0):
            parameters = fit.model.parameters
            kept = self.rows.reduce(
                _kept_without, self.layout, terms_of(self.layout, self.powers, parameters), k
            )
            spare = (kept / self.mass - np.log(1 - parameters[0] + 1e-12)).round(9).argmax()
            starts = []
            for split in rng.permutation(np.delete(np.arange(k), spare))[:_MOST_SPLITS]:
                moved = parameters.copy()
                moved[:, [spare, split]] = self._scatter(parameters[:, split], 2, rng)
                moved[0] /= moved[0].sum()
                starts.append(self._model(moved))
            rival = self.run(starts, max_iter, tol)
            if rival.scores.log_likelihood - fit.scores.log_likelihood <= self.mass * max(100 * tol, 1e-9):
                break
            fit = rival
        return fit

    def from_labels(self, labels: np.ndarray) -> LatentModel:
        """The model of the labelled groups."""
        if labels.shape != (self.rows.n_rows,) or labels.max() < 0:
            raise InputError(say("start.labels", rows=self.rows.n_rows))
        parameters = self._copies(self.overall, int(labels.max()) + 1)
        sums = self.rows.reduce(
            labelled_sums, self.layout, terms_of(self.layout, self.powers, parameters), labels
        )
        # EM could never raise a probability of 0, so the start always has a prior.
        self._maximise(sums, self.prior or self.mass / self.rows.n_rows, parameters)
        return self._model(parameters)

    def from_random(self, k: int, rng: np.random.Generator) -> LatentModel:
        """Classes that stray at random from the whole table. No row is drawn, so their order does not matter."""
        return self._model(self._scatter(self.overall, k, rng))

    def _scatter(self, one: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
        """The `_copies` of a class, each moved at random."""
        parameters = self._copies(one, k)
        for kind, first, width in zip(self.kinds, self.first, self.widths, strict=True):
            own, noise = parameters[first : first + width], rng.normal(size=(width, k))
            if kind == "continuous":
                own[0] += noise[0] * np.sqrt(own[1]) / 2
            elif kind == "count":
                own *= np.exp(noise / np.sqrt(1 + own) / 2)
            else:
                own *= np.exp(noise if kind == "nominal" else np.outer(np.linspace(0, 2, width), noise[0]))
                own /= own.sum(axis=0)
        return parameters

    def _copies(self, one: np.ndarray, k: int) -> np.ndarray:
        """The parameters of `k` classes that are all like `one`, and share its weight."""
        if (size := len(self.overall) * max(k, 8)) > 1e6:
            require(400 * size, "memory.classes", k=k, levels=len(self.overall))
        parameters = np.repeat(one[:, None], k, axis=1)
        parameters[0] /= k
        return parameters

    def _advance(self, run: _Run, until: int, tol: float, progress: Progress) -> None:
        while run.steps < until and not run.converged:
            terms = terms_of(self.layout, self.powers, run.parameters)
            sums, likelihood = self.rows.reduce(soft_sums, self.layout, terms, run.parameters.shape[1])
            self._maximise(sums, self.prior, run.parameters)
            bound = likelihood / self.mass
            run.converged, run.bound, run.steps = bool(abs(bound - run.bound) < tol), bound, run.steps + 1
            progress.reach(run.steps)

    def _maximise(self, sums: np.ndarray, prior: float, parameters: np.ndarray) -> None:
        maximise(
            self.layout, sums, self.overall, prior / parameters.shape[1] + _NO_PRIOR, self.floors, parameters
        )
        if "ordinal" in self.kinds:
            maximise_ordinal(self.layout, sums, parameters)

    def _model(self, parameters: np.ndarray) -> LatentModel:
        return LatentModel(self.kinds, self.widths, parameters, self.powers)


def _survey(block: Block, step: int) -> tuple[float, np.ndarray, np.ndarray]:
    """The rows' weight, each column's highest value (or 0), and one in `step` of the rows that have weight."""
    sample = block.X[np.flatnonzero(block.weight)[::step]]
    return float(block.weight.sum()), np.fmax.reduce(block.X, axis=0, initial=0), sample


def _merge_surveys(a: Any, b: Any) -> tuple[float, np.ndarray, np.ndarray]:
    return a[0] + b[0], np.maximum(a[1], b[1]), np.concatenate([a[2], b[2]])


def _middles_and_steps(sample: np.ndarray) -> np.ndarray:
    """The median of each column's distinct values, and of the steps between them."""
    found = np.ones((2, sample.shape[1]))
    for at, column in enumerate(sample.T):
        values = np.unique(column[~np.isnan(column)])
        if len(values):
            found[0, at] = values[len(values) // 2]
        if len(values) > 1:
            found[1, at] = max(np.sort(np.diff(values))[len(values) // 2 - 1], 1e-150)
    return found


def _kept_without(block: Block, layout: np.ndarray, terms: np.ndarray, k: int) -> np.ndarray:
    """For each class, the log of the share of the likelihood that the other classes give."""
    return np.einsum("i,ic->c", block.weight, np.log(1 - expected(block, layout, terms, k)[0] + 1e-12))
