"""The record of the analysis's own choices, made once, from the counts over all rows."""

from collections.abc import Iterator, Sequence

from covey.analysis.dataset import LEARNED, NEED_ZERO, UNSCALED, Dataset
from covey.analysis.model.predictors import latitude_first
from covey.analysis.sample import Sample
from covey.analysis.search import Partition
from covey.analysis.segments import Segmentation
from covey.analysis.solution import Solution
from covey.analysis.source import Counts
from covey.distances.metric import MIXED_METRICS
from covey.prepare.preparation import missing_decisions
from covey.selection.constants import MOST_DIMENSIONS
from covey.tables.weights import WeightTotals
from covey.text import Decision, Message

_FEW_ROWS = 50


def of_weights(column: str, totals: WeightTotals, rows: int) -> Iterator[Decision]:
    """What the weights of the rows in a column come to."""
    if totals.least == totals.greatest:
        yield Decision("weighting.equal", "--row-weights", column=column)
        return
    about = {"column": column, "rows": rows, "effective": round(totals.effective)}
    yield Decision("weighting.used", "--row-weights", **about)
    if totals.effective < min(_FEW_ROWS, rows / 2):
        yield Decision("doubt.uneven_weights", "--row-weights", **about)
    if totals.zeros:
        yield Decision("weighting.zeros", "--row-weights", count=totals.zeros)


def of_preparation(dataset: Dataset, counts: Counts) -> Iterator[Decision]:
    """From reading the table to finding its extreme rows."""
    yield from counts.doubts
    yield from (decision for decision in dataset.decisions if not decision.is_doubt)
    yield from missing_decisions({name: counts.missing[name] for name in dataset.used}, counts.empty)
    if dataset.sets_aside:
        fate = dataset.options.outliers if counts.outliers else "none"
        straight = dataset.outliers.straight_liners
        why = Message("outliers.far_or_straight" if straight else "outliers.far")
        yield Decision(f"outliers.{fate}", "--outliers keep", count=counts.outliers, why=why)
        if straight:
            about = {"count": straight, "rows": dataset.table.n_rows, "items": len(dataset.battery)}
            yield Decision("changed.straight_liners", "--outliers keep", **about)


def of_fit(solution: Solution) -> Iterator[Decision]:
    """From the distance to the final fit, before any edit."""
    dataset, counts = solution.dataset, solution.clusters.counts
    if solution.clusters.model.screen is not dataset.outliers.screen:
        yield Decision("outliers.small_group", "--outliers keep")
    if not solution.reproduced:
        yield from _of_method(solution)
    if dataset.copies:
        yield Decision("sample.copies", "--repeats keep", count=dataset.copies)
    if dataset.table.weighted_by or dataset.is_sampled or dataset.table.n_rows < counts.rows:
        how = "weighted" if dataset.table.weighted_by else "fitted"
        code = f"sample.{how}_all" if solution.fitted is None else f"sample.{how}_some"
        yield Decision(code, "--seed", tried=dataset.sample.n, rows=counts.rows, fitted=solution.fitted)
    if dataset.table.n_rows < counts.rows:
        yield Decision("sample.profiles", "--seed", rows=counts.rows, held=dataset.table.n_rows)


def _of_method(solution: Solution) -> Iterator[Decision]:
    dataset, search, k = solution.dataset, solution.search, solution.k
    method, fit = solution.partition.method, solution.partition.fit
    if not method.measures_itself:
        yield from _distance(dataset, solution.partition)
    yield from fit.decisions
    if dataset.options.method == "auto" and search.goal == "segments":
        yield Decision("method.for_segments", "--method", method=method.title)
    elif dataset.options.method == "auto":
        tried = [one.title for one in search.methods]
        yield Decision("method.chosen", "--method", tried=tried, method=method.title)
    if settings := [
        f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in fit.settings.items()
        if name not in (dataset.options.params or {})
    ]:
        flag = f"--method {method.name} " * (dataset.options.method == "auto") + "--params NAME=VALUE"
        yield Decision("method.settings", flag, method=method.title, settings=settings)
    if isinstance(search, Segmentation) and not search.ks:
        first, last = search.rivals[0].k, search.rivals[-1].k
        yield Decision("k.for_segments" if first < last else "k.only_one", "--k", first=first, last=last, k=k)
    elif len(ks := search.ks or list(search.sweep)) > 1:
        code = "k.from_list" if ks[-1] - ks[0] >= len(ks) else "k.from_range"
        yield Decision(code, "--k", count=len(ks), first=ks[0], last=ks[-1], k=k)
    elif method.takes_k and k != ks[0]:
        yield Decision("k.differs", "--k", asked=ks[0], method=method.title, k=k)


def of_amounts(found: Sequence[str], asked: Sequence[str] | None) -> Iterator[Decision]:
    """The columns whose totals were shared out by a guess, or those that were asked for in vain."""
    if asked is None and found:
        yield Decision("amounts.guessed", "--amounts", columns=found)
    for name in asked or ():
        if name not in found:
            yield Decision("doubt.not_amount", "--amounts", column=name)


def _distance(dataset: Dataset, partition: Partition) -> Iterator[Decision]:
    """What the user did not choose about the distance."""
    options, metric, method = dataset.options, dataset.metric, partition.method
    if options.metric == "auto":
        flag = "--metric" if method.takes_metric or options.method == "auto" else "--method"
        yield Decision("distance.gower" if metric == "gower" else "distance.euclidean", flag)
        if method.projects or (metric is None and method.takes_metric):
            is_principal = method.projects or "unwhitened" in partition.sample.params
            yield from _projection(partition.sample, is_principal, flag)
    if metric in LEARNED:
        yield Decision("distance.vdm_kmeans" if options.known is None else "distance.vdm_known", "--metric")
    if metric in MIXED_METRICS and any(c.missing and c.role.is_category for c in dataset.preparation.columns):
        yield Decision("distance.missing_level", "--metric")
    if options.scale == "auto" and metric in NEED_ZERO:
        yield Decision("distance.not_centred", "--scale", metric=metric)
    if metric == "haversine":
        latitude, longitude = (dataset.layout.names[at] for at in latitude_first(dataset.layout.names))
        yield Decision("distance.places", "--columns", latitude=latitude, longitude=longitude)
    elif options.scale == "auto" and metric in UNSCALED:
        yield Decision("distance.shares", "--scale")


def _projection(sample: Sample, is_principal: bool, flag: str) -> Iterator[Decision]:
    prepared, factors = sample.prepared, sample.embedding.factors
    if prepared.codes.size:
        yield Decision("distance.predicted_categories", flag)
    if sample.matrix.shape[1] > MOST_DIMENSIONS:
        yield Decision("distance.components", flag, count=MOST_DIMENSIONS)
    if is_principal or not sample.rescale:
        return
    if len(factors) > 1:
        yield Decision("distance.whitened", "--scale")
    if stretched := [
        Message("distance.factor", column=name, factor=factor)
        for name, factor in zip(prepared.names, factors[: prepared.n_numeric], strict=False)
        if factor > 1.05
    ]:
        yield Decision("distance.stretched", "--scale", columns=stretched)
