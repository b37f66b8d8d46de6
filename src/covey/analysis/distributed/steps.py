"""The usual steps on a sample, with the final fit, the labels and the profiles carried to all rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import dask
import numpy as np

from covey.analysis import final_fit, pipeline
from covey.analysis.dataset import Dataset
from covey.analysis.distributed.labelling import Labelling, Reader, merge_doubts
from covey.analysis.distributed.parts import Parts
from covey.analysis.distributed.sample import Drawn, draw_sample
from covey.analysis.distributed.tally import Tally, tally_rows
from covey.analysis.model import Labelled, Model, renumber
from covey.analysis.options import Options
from covey.analysis.pipeline import Solution
from covey.analysis.result import Distributed, Result
from covey.engine.decision import Decision
from covey.explain.profiles import describe
from covey.explain.summaries import Numbers, summarise
from covey.tables.read import load_table
from covey.tables.sheet import DOUBT, counted, listed, quoted

_RECOUNTED = (DOUBT, "Missing values", "Outliers", "Sample")


class Outcome(NamedTuple):
    """A solution over all rows. The method was fitted to them all, or else to `fitted` rows of the sample."""

    labelling: Labelling
    tally: Tally
    found: Labelled  # in the sample
    fitted: int | None


def run(source: Any, options: Options) -> Result:
    """Analyse Parquet files or a Dask collection."""
    if options.metric == "precomputed":
        raise ValueError("A matrix of distances cannot be analysed in parts. Give it as one table.")
    parts = Parts(source)
    frame, positions = draw_sample(parts, options.seed)
    types = dict.fromkeys(parts.ids, "id") | dict(options.types or {})
    table = load_table(frame, types=types, **options.reading)
    extension = Extension(parts)
    result = pipeline.run(replace(table, name=parts.name), options, parts.path, extension)
    chosen, *others = extension.outcomes
    other = result.alternative and replace(result.alternative, labels=others[0].labelling.lazy().labels)
    return replace(
        result,
        **chosen.labelling.lazy()._asdict(),
        table=Drawn(**vars(result.table), positions=positions),
        n_outliers=chosen.tally.n_outliers,
        alternative=other,
        known=result.known and chosen.tally.compare(result.table.columns[result.known.column]),
        decisions=list(_decisions(result, chosen, options)),
        distributed=Distributed(chosen.labelling, positions, chosen.found),
    ).with_typical_rows(positions.__getitem__)


@dataclass
class Extension:
    """Carries each solution of the sample to all rows, and keeps the `outcomes`. It refits the first."""

    parts: Parts
    outcomes: list[Outcome] = field(default_factory=list)

    def __call__(self, dataset: Dataset, solution: Solution) -> Solution:
        table, (model, found, fitted) = dataset.table, self._fit(dataset, solution)
        tally = self._tally(model, dataset, solution)
        order = np.argsort(-tally.sizes[1:], kind="stable")
        tally, found = tally.renumbered(order), renumber(found, tuple(order), len(order))
        summaries = {
            name: tally.summary(table.columns[name], of_sample)
            for name, of_sample in summarise(table, found.labels, len(order)).items()
        }
        numbers, used = np.arange(len(order)), dataset.layout.names
        profiles = describe(table, found.labels, numbers, tally.sizes, summaries, used, solution.job.seed)
        model = replace(model, order=tuple(model.order[at] for at in order), names=tuple(profiles.names))
        found = found._replace(outliers=dataset.outliers)
        self.outcomes.append(Outcome(self._labelling(model, dataset), tally, found, fitted))
        return solution._replace(model=model, found=found, profiles=profiles)

    def _labelling(self, model: Model, dataset: Dataset, more: tuple[str, ...] = ()) -> Labelling:
        columns = {column.name: column for column in model.preparation.columns}
        columns |= {name: dataset.table.columns[name] for name in more if name not in columns}
        reader = Reader(model, tuple(columns.values()), dataset.sets_aside, dataset.options.reading)
        return Labelling(self.parts, reader)

    def _fit(self, dataset: Dataset, solution: Solution) -> tuple[Model, Labelled, int | None]:
        """The final model, the sample's results, and how many rows it was fitted to if not to all."""
        model, found = _with_rows(solution.model, dataset)
        if sum(self.parts.sizes) == dataset.table.n_rows:
            return model, found, solution.fitted if solution.fitted < np.sum(~dataset.outliers) else None
        if model.method in final_fit.REFINED and not self.outcomes:
            width = final_fit.fitted_values(model.labeller, dataset.layout).shape[1]
            X, weight = self._labelling(model, dataset).fitted_values(width)
            with dask.config.set({"optimization.fuse.active": False}):  # or each would read every part
                labeller = final_fit.refine(model.labeller, solution.job, model.preparation, X, weight)
            refitted, labelled = _with_rows(replace(model, labeller=labeller), dataset)
            if len(refitted.order) >= len(model.order):  # a cluster with no row in the sample has no profile
                return refitted, labelled, None
        return model, found, solution.fitted

    def _tally(self, model: Model, dataset: Dataset, solution: Solution) -> Tally:
        summaries, known = solution.profiles.summaries, dataset.options.known
        numbers = [name for name, summary in summaries.items() if isinstance(summary, Numbers)]
        categories = [name for name in summaries if name not in numbers]
        if known is not None:
            categories = list(dict.fromkeys([*categories, known]))
        return tally_rows(self._labelling(model, dataset, (*numbers, *categories)), numbers, categories)


def _with_rows(model: Model, dataset: Dataset) -> tuple[Model, Labelled]:
    """The model with just the clusters that win rows in the sample, and the sample's results."""
    k = model.labeller.k
    found = replace(model, order=tuple(range(k)), names=("",) * k).label(dataset.table)
    order = tuple(np.unique(found.labels[found.labels >= 0]).tolist())
    return replace(model, order=order, names=("",) * len(order)), renumber(found, order, k)


def _decisions(result: Result, outcome: Outcome, options: Options) -> Iterator[Decision]:
    """The sample's decisions, with their counts taken over all rows."""
    tally, n_rows = outcome.tally, result.profiles.rows
    yield from merge_doubts(tally.doubts, [one for one in result.decisions if one.step == DOUBT])
    yield from (one for one in result.decisions if one.step not in _RECOUNTED)
    if gaps := [f"{count:,} in {quoted(name)}" for name in result.used if (count := tally.missing[name])]:
        text = f"All {n_rows:,} rows are kept, and each gap was filled from similar rows: {listed(gaps)}."
        yield Decision("Missing values", text, "--exclude")
    if options.outliers != "keep":
        fate = "labelled -1" if options.outliers == "remove" else "labelled and flagged"
        text = f"Found {counted(tally.n_outliers, 'extreme row')}, {fate}, and left out of the fit."
        yield Decision("Outliers", text if tally.n_outliers else "No row is extreme.", "--outliers keep")
    if (n_tried := len(result.evidence.rows)) + tally.n_outliers < n_rows:
        fit = (
            f"then fitted to all {n_rows:,} rows"
            if outcome.fitted is None
            else f"fitted on a sample of {counted(outcome.fitted, 'row')}, and then labelled the rest"
        )
        text = f"Choices and evidence rest on {n_tried:,} random rows. The method was {fit}."
        yield Decision("Sample", text, "--seed")
    if result.table.n_rows < n_rows:
        text = (
            f"Sizes, means and shares are counted over all {n_rows:,} rows. The scaling, medians, quartiles"
            f" and rules come from a random sample of {result.table.n_rows:,}."
        )
        yield Decision("Sample", text, "--seed")
