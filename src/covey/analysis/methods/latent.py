"""Latent classes, which model each column by its kind."""

from typing import Any, NamedTuple

import numpy as np

from covey.analysis.methods.fit import AllRows, Fit, stopping
from covey.analysis.model.latent import WholeNumbers
from covey.analysis.model.predictors import ByLatentClass
from covey.analysis.sample import Sample, shared
from covey.cluster.latent import EM, LatentFit
from covey.cluster.latent.model import NUMBER_WIDTHS
from covey.engine.rows import Rows
from covey.selection.score import Likelihood
from covey.tables.role import Role
from covey.tables.table import Column
from covey.text import Decision

_STARTS = 4  # one from k-means, and the rest at random
_QUICKLY: dict[str, Any] = {"max_iter": 60, "tol": 1e-4}
_MOST_CORRELATED = 120
_MOST_STEPS, _MOST_ORDERED_STEPS = 10, 100  # between the ends of a scale of numbers, and of an ordinal column
_LOWEST_COUNT, _HIGHEST_COUNT = 3, 1e15  # counts start at the former or below
_MOST_DISPERSION = (
    8  # variance over mean. Beyond it, classes would go to explaining that one column's spread.
)


class Treatment(NamedTuple):
    """The kind and width of each column, as `EM` takes them, and the least variance of the continuous ones."""

    kinds: list[str]
    widths: list[int]
    floors: np.ndarray
    whole_numbers: WholeNumbers


def fit_latent(sample: Sample, k: int) -> Fit:
    columns, names = _treatment(sample), sample.prepared.names
    fit = _latent_classes(sample, k)
    model, scores = fit.model, fit.scores
    decisions = [Decision("distance.likelihood", "--method")]
    for kind in ("ordinal", "count"):
        if found := [name for name, own in zip(names, columns.kinds, strict=True) if own == kind]:
            decisions.append(Decision(f"distance.likelihood_{kind}", "--types", columns=found))
    if any(column.missing for column in sample.preparation.columns):
        decisions.append(Decision("distance.likelihood_missing", "--method"))
    shares = model.memberships(_em(sample).rows)
    winners, labels = np.unique(shares.argmax(axis=1), return_inverse=True)  # the rest are no clusters
    predictor = ByLatentClass(model.take(winners), columns.whole_numbers)
    is_gaussian = set(columns.kinds) == {"continuous"} and not sample.prepared.missing
    fits = scores.log_likelihood, model.n_parameters, scores.bic, dependence(sample, shares)
    likelihood = Likelihood("latent", "columns" if is_gaussian else "levels", *fits)
    return Fit(labels, predictor, decisions=tuple(decisions), likelihood=likelihood)


def dependence(sample: Sample, shares: np.ndarray) -> float:
    """The mean chi-squared of the correlations that are left within the classes. The model expects none."""
    some = slice(None, None, -(-sample.matrix.shape[1] // _MOST_CORRELATED))
    X, sources = sample.matrix[:, some] - sample.matrix[:, some].mean(axis=0), sample.sources[some]
    sums = shares.T @ X
    within = X.T @ X - sums.T / (shares.sum(axis=0) + 1e-9) @ sums
    variances = within.diagonal().clip(1e-100)
    squares = (within / variances * within / variances[:, None])[sources != sources[:, None]]
    return float(sample.n * squares.mean()) if len(squares) else 0.0


def refit_latent(start: ByLatentClass, sample: Sample, all_rows: AllRows) -> ByLatentClass:
    em = _em_for(all_rows(start.whole_numbers.view), sample)
    return ByLatentClass(em.run([start.classes], **stopping(sample)).model, start.whole_numbers)


def _latent_classes(sample: Sample, k: int) -> LatentFit:
    em, rng = _em(sample), np.random.default_rng(sample.seed)
    n_starts = _STARTS if sample.thorough else 1 if "continuous" in em.kinds else _STARTS - 1
    at_random = (em.from_random(k, rng) for _ in range(sample.params.get("n_init", n_starts) - 1))
    stop = ({} if sample.thorough else _QUICKLY) | stopping(sample)
    return em.run([*map(em.from_labels, (sample.kmeans(k).labels, *sample.earlier)), *at_random], **stop)


@shared
def _em(sample: Sample) -> EM:
    return _em_for(_treatment(sample).whole_numbers.view(sample.prepared), sample)


def _em_for(rows: np.ndarray | Rows, sample: Sample) -> EM:
    kinds, widths, floors, _ = _treatment(sample)
    # A question counts once in a distance. In a likelihood each of its answers is evidence.
    powers = sample.prepared.weights / [column.share for column in sample.preparation.columns]
    return EM(rows, kinds, sample.params.get("prior", 1.0), floors, widths, powers)


@shared
def _treatment(sample: Sample) -> Treatment:
    """How the columns are modelled. A resample follows the sample that it came from."""
    if sample.within is not None:
        return _treatment(sample.within[0])
    prepared, scaling, encodings = sample.prepared, sample.preparation.scaling, sample.preparation.encodings
    scaled, floors = prepared.numbers(), np.full(len(prepared.names), np.nan)
    kinds, widths, ranges = [], [], []
    for at, values in enumerate(scaling.invert(scaled).T):
        known = ~np.isnan(values)
        kinds.append(_kind(values[known], sample.preparation.columns[at]) if known.any() else "continuous")
        if kinds[-1] == "ordinal":
            ranges.append((at, values[known].min(), np.ptp(values[known]).round()))
        elif kinds[-1] == "count":
            ranges.append((at, 0, _HIGHEST_COUNT))
        elif known.any():
            floors[at] = _least_variance(scaled[known, at])
        widths.append(NUMBER_WIDTHS.get(kinds[-1]) or int(ranges[-1][2]) + 1)
    positions, origin, highest = np.array(ranges, np.float64).reshape(-1, 3).T.copy()
    whole = WholeNumbers(
        positions.astype(np.int64), scaling.select(positions.astype(np.int64)), origin, highest
    )
    widths += [len(one.levels) + one.pooled for one in encodings]
    return Treatment(kinds + ["nominal"] * len(encodings), widths, floors, whole)


def _kind(values: np.ndarray, column: Column) -> str:
    """Whole numbers are ordered levels if their range is short, and counts if they look like Poisson's."""
    whole, is_ordinal = np.rint(values), column.role is Role.ORDINAL
    may_be_either = column.role is Role.NUMERIC and not column.is_asked
    if not (is_ordinal or may_be_either) or np.abs(values - whole).max() > 1e-6 or not np.ptp(whole):
        return "continuous"
    if np.ptp(whole) <= (_MOST_ORDERED_STEPS if is_ordinal else _MOST_STEPS):
        return "ordinal"
    is_count = 0 <= whole.min() <= _LOWEST_COUNT and whole.var() <= _MOST_DISPERSION * whole.mean()
    return "count" if is_count else "continuous"


def _least_variance(values: np.ndarray) -> float:
    """A tied value stands for an interval, which in a normal column would be this wide to hold its share.

    Without that floor, a class would form around any value that many rows share, such as 0.
    """
    share = np.unique(values, return_counts=True)[1].max() / len(values)
    return float(2 * np.pi * values.var() * share**2 / 12)
