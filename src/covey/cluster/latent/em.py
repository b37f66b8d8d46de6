"""Expectation-maximisation for latent classes, written once for threads and for Dask."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.cluster.centres import rows_of
from covey.cluster.latent.kernels import add_sums, maximise, maximise_ordinal
from covey.cluster.latent.model import (
    KINDS,
    NUMBER_WIDTHS,
    LatentModel,
    LatentScores,
    expected,
    layout_of,
    terms_of,
)
from covey.engine.checks import RandomState, check_choice, generator
from covey.engine.jit import frozen
from covey.engine.memory import require
from covey.engine.progress import Progress
from covey.engine.rows import Block, LocalRows, Rows

_TRIAL_STEPS = 10  # before the worse half of the starts is first dropped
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
    rows = rows_of(X) if weight is None else LocalRows(frozen(X), frozen(weight))  # type: ignore[arg-type]
    widths = start.widths if isinstance(start, LatentModel) else None
    em = EM(rows, kinds, prior, min_variance, widths)
    if isinstance(start, np.ndarray):
        start = em.from_labels(start)
    if isinstance(start, LatentModel):
        return em.run([start], max_iter, tol)
    rng = generator(random_state)
    return em.run([em.from_chance(start, rng) for _ in range(n_init)], max_iter, tol)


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
    widths : as in `LatentModel`, where there may be more levels than these rows have.
    """

    def __init__(
        self,
        rows: Rows,
        kinds: Sequence[str],
        prior: float = 1.0,
        min_variance: Any = None,
        widths: Sequence[int] | None = None,
    ) -> None:
        self.rows, self.prior = rows_of(rows, len(kinds)), prior
        self.kinds = [check_choice("type", kind, KINDS) for kind in kinds]
        self.mass, highest, sample = rows.reduce(
            _survey, -(-rows.n_rows // _SAMPLE_ROWS), merge=_merge_surveys
        )
        if not self.mass > 0:
            raise ValueError("Not every row's weight may be zero.")
        self.widths = list(
            widths
            or (NUMBER_WIDTHS.get(kind) or int(top) + 1 for kind, top in zip(kinds, highest, strict=True))
        )
        self.layout = layout_of(self.kinds, self.widths)
        # The kind of each row of the parameters, and each column's first row.
        self.row_kinds = np.repeat(["weight", *self.kinds], [1, *self.widths])
        self.first = 1 + np.cumsum(self.widths) - self.widths
        self.means = self.first[continuous := np.equal(self.kinds, "continuous")]

        middles, steps = _middles_and_steps(sample[:, continuous])
        floors = np.full(len(kinds), np.nan if min_variance is None else min_variance, np.float64)
        floors[continuous] = np.where(floors[continuous] > 0, floors[continuous], steps * steps / 12)
        self.floors = frozen(floors)
        self.overall = np.ones(len(self.row_kinds))
        self.overall[self.means] = middles
        whole = self.overall[:, None].copy()
        sums = rows.reduce(_labelled_sums, self.layout, terms_of(self.layout, whole), None)
        maximise(layout_of(self._unordered, self.widths), sums, self.overall, _NO_PRIOR, self.floors, whole)
        self.overall = np.where((whole[:, 0] < 1e-50) & (self.row_kinds != "continuous"), 0, whole[:, 0])

    @property
    def _unordered(self) -> list[str]:
        return ["nominal" if kind == "ordinal" else kind for kind in self.kinds]

    def run(self, starts: Sequence[LatentModel], max_iter: int = 200, tol: float = 1e-5) -> LatentFit:
        """Iterate until the mean log-likelihood changes by less than `tol`.

        Several starts race: each time the number of steps has doubled, the worse half is dropped.
        """
        if any((start.kinds, start.widths) != (self.kinds, self.widths) for start in starts):
            raise ValueError("The starting model has other columns than the table.")
        runs, steps = (
            [_Run(np.array(start.parameters, np.float64, order="C")) for start in starts],
            _TRIAL_STEPS,
        )
        with Progress("Fitting latent classes", max_iter) as progress:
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

    def from_labels(self, labels: np.ndarray) -> LatentModel:
        """The model of the labelled groups."""
        if labels.shape != (self.rows.n_rows,) or labels.max() < 0:
            raise ValueError(f"The starting labels must number the groups of all {self.rows.n_rows} rows.")
        parameters = self._alike(int(labels.max()) + 1)
        sums = self.rows.reduce(_labelled_sums, self.layout, terms_of(self.layout, parameters), labels)
        # EM could never raise a probability of 0, so the start always has a prior.
        self._maximise(sums, self.prior or self.mass / self.rows.n_rows, parameters)
        return self._model(parameters)

    def from_chance(self, k: int, rng: np.random.Generator) -> LatentModel:
        """Classes that stray at random from the whole table. No row is drawn, so their order does not matter."""
        parameters, first, widths = self._alike(k), self.first - 1, self.widths
        noise = rng.normal(scale=0.5, size=parameters.shape)
        parameters[self.means] += noise[self.means] * np.sqrt(parameters[self.means + 1])
        counts = self.row_kinds == "count"
        parameters[counts] *= np.exp(noise[counts] / np.sqrt(1 + parameters[counts]))
        position = (np.arange(len(parameters) - 1) - np.repeat(first, widths)) / np.repeat(widths, widths)
        slopes = 4 * np.repeat(noise[self.first], widths, axis=0) * position[:, None]
        kinds = self.row_kinds[1:, None]
        odds = np.abs(parameters[1:]) * np.exp(np.where(kinds == "ordinal", slopes, 2 * noise[1:])) + 1e-300
        odds *= parameters[1:] > 0
        shares = odds / np.repeat(np.add.reduceat(odds, first) + 1e-300, widths, axis=0)
        parameters[1:] = np.where((kinds == "ordinal") | (kinds == "nominal"), shares, parameters[1:])
        return self._model(parameters)

    def _alike(self, k: int) -> np.ndarray:
        """The parameters of `k` classes that are all like the whole table."""
        if (size := len(self.overall) * max(k, 8)) > 1e6:
            require(400 * size, "memory.classes", k=k, levels=len(self.overall))
        parameters = np.repeat(self.overall[:, None], k, axis=1)
        parameters[0] = 1 / k
        return parameters

    def _advance(self, run: _Run, until: int, tol: float, progress: Progress) -> None:
        while run.steps < until and not run.converged:
            sums, likelihood = self.rows.reduce(
                _soft_sums, self.layout, terms_of(self.layout, run.parameters)
            )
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
        return LatentModel(self.kinds, self.widths, parameters)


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


def _sums(block: Block, layout: np.ndarray, terms: np.ndarray, shares: np.ndarray) -> np.ndarray:
    sums = np.zeros(terms.shape)
    add_sums(block.X, block.weight, layout, frozen(terms), shares, sums)
    return sums


def _soft_sums(block: Block, layout: np.ndarray, terms: np.ndarray) -> tuple[np.ndarray, float]:
    shares, density = expected(block, layout, terms)
    density *= block.weight
    return _sums(block, layout, terms, shares), float(density.sum())


def _labelled_sums(
    block: Block, layout: np.ndarray, terms: np.ndarray, labels: np.ndarray | None
) -> np.ndarray:
    """Without `labels`, all rows are in one class."""
    n = len(block.X)
    own = np.zeros(n) if labels is None else labels[block.start : block.start + n]
    return _sums(block, layout, terms, (own[:, None] == np.arange(terms.shape[1])).astype(np.float64))
