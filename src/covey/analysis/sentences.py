"""The analysis's own choices, in plain words."""

from collections.abc import Iterator, Sequence

from covey.analysis.candidates import Search, Trial
from covey.analysis.dataset import NEED_ZERO, Dataset
from covey.analysis.lens import MOST_DIMENSIONS
from covey.analysis.methods import METHODS
from covey.analysis.sample import Sample
from covey.distances.metric import MIXED_METRICS
from covey.engine.decision import Decision
from covey.tables.sheet import counted, listed, quoted
from covey.tables.table import CATEGORIES

NOISE = "Noise columns"
_MISSED = "The table does have gaps that these clusters miss"
_TINY = 0.05
_FATES = {
    "flag": " Extreme rows were kept from pulling the fit, and are labelled and flagged.",
    "remove": " Extreme rows were left out of the fit, and are labelled -1.",
}


def headline(verdict: str, k: int, rows: int, noise: int = 0) -> str:
    """The verdict as one sentence. `noise` of the `rows` are in no cluster."""
    these = f"{rows - noise:,} of these {rows:,} rows" if noise else f"These {rows:,} rows"
    if k == 1:
        return f"{these} were kept as one group."
    return {
        "clear": f"{these} fall into {k} clear groups.",
        "weak": f"{these} can be split into {k} groups, with blurred edges.",
        "none": f"These {rows:,} rows have no natural groups, so here are {k} slices of a continuum.",
    }[verdict]


def reason(search: Search, chosen: Trial) -> str:
    """Why the chosen partition won, and what came second."""
    ranked, method = search.ranked, METHODS[chosen.method]
    if not method.takes_k:
        return f"The options asked for {method.title}, which sets the number of clusters by itself."
    if search.ks == [1]:
        return "The options asked for one cluster, so there was nothing to choose."
    if len(ranked) == 1:
        return f"{_capital(_name(chosen))} was the only candidate."
    if not search.has_gaps:
        text = f"The best of {len(ranked)} candidates {_fault(search)}. {_capital(_name(chosen))}"
        if len(search.sweep) == 1:
            return f"{text} was used, as the plainest."
        if chosen.smallest < _TINY:
            return f"{text} gives the most compact slices, though some are tiny."
        return f"{text} gives the most compact slices that are few and large enough to use."
    text = f"Of {len(ranked)} candidates, {_name(chosen)} has the best stable gaps between its clusters."
    others = [trial for trial in ranked if trial is not chosen]
    same = [trial for trial in others if trial.k == chosen.k and trial.gaps.score == chosen.gaps.score]
    if same:
        text += f" The same clusters came from {listed([METHODS[trial.method].title for trial in same])}."
    for second in [trial for trial in others if trial not in same][:1]:
        text += f" Second was {_name(second)}, {_shortfall(search, chosen, second)}."
    return text


def _fault(search: Search) -> str:
    if search.chance.explains(search.best.gaps):
        return "has no gaps beyond chance"
    if search.best.has_strays:
        return "only sets a few stray rows apart"
    return "dissolves when the rows are resampled"


def _shortfall(search: Search, chosen: Trial, second: Trial) -> str:
    if second.has_strays:
        return "which has a cluster of a few stray rows"
    if search.merit(second) > search.merit(chosen):
        return "which changed more when the rows were resampled"
    if second.gaps.loss > chosen.gaps.loss:
        return "which cuts through crowded ground"
    if second.gaps.gain > chosen.gaps.gain:
        return "which draws freer boundaries, and so had to win by more"
    return "which leaves a real gap unused" if second.k < chosen.k else "whose boundaries are less empty"


def missed(best: Trial) -> str:
    """What a search without the user's restrictions finds, when the chosen partition shows no gaps."""
    return f"{_MISSED}: {_name(best)} follows them. Leave out --method, --metric and --k to search freely."


def missed_gaps(reason: str) -> str:
    """The part of a reason that `missed` added, if any. A reader must see it beside the verdict."""
    return "".join(reason.partition(_MISSED)[1:])


def noise(names: Sequence[str]) -> list[Decision]:
    """The record of the columns that were set aside as noise."""
    text = (
        f"Set aside {listed([quoted(name) for name in names])}: a column that is independent of all the "
        "others, and shows no groups by itself, only blurs the distances."
    )
    return [Decision(NOISE, text, "--columns")] if names else []


def decisions(dataset: Dataset, search: Search, chosen: Trial, k: int, fitted: int) -> Iterator[Decision]:
    """The record of each choice from outliers to the final fit."""
    options, job, method = dataset.options, search.job, METHODS[chosen.method]
    if dataset.sets_aside:
        found = dataset.outlier_decision
        yield Decision(
            found.step, found.text + _FATES[options.outliers] * bool(dataset.outliers.any()), found.option
        )
    if text := _distance(dataset, job, chosen.method):
        yield Decision("Distance", text, "--metric")
    if chosen.method == "lvq":
        text = (
            "The prototypes were learned from the known groups, so agreement with those is no test of them."
        )
        yield Decision("Method", text, "--known")
    if options.method == "auto":
        titles = listed([METHODS[name].title for name in search.methods])
        yield Decision("Method", f"Tried {titles}, and chose {method.title}.", "--method")
    if settings := [
        f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in chosen.fit.settings.items()
        if name not in job.params
    ]:
        yield Decision("Method", f"{_capital(method.title)} used {listed(settings)}.", "--params NAME=VALUE")
    asked = [trial.asked for trial in search.sweep]
    if len(asked) > 1:
        tried = f"{len(asked)} values of k" if asked[-1] - asked[0] >= len(asked) else "k"
        text = f"Tried {tried} from {asked[0]} to {asked[-1]}, and chose {k}."
        yield Decision("Number of clusters", text, "--k")
    elif method.takes_k and k != chosen.asked:
        text = f"Asked for {counted(chosen.asked, 'cluster')}, {method.title} found {k}."
        yield Decision("Number of clusters", text, "--k")
    if (usable := int((~dataset.outliers).sum())) > job.n:
        fit = (
            "then fitted to all rows"
            if fitted == usable
            else f"fitted to {counted(fitted, 'row')}, which then labelled the rest"
        )
        yield Decision(
            "Sample", f"Choices and evidence rest on {job.n:,} random rows. The method was {fit}.", "--seed"
        )


def _distance(dataset: Dataset, job: Sample, method: str) -> str:
    """What the user did not choose about the distance, if anything."""
    layout, options = dataset.layout, dataset.options
    gaps = [column.role in CATEGORIES for column in dataset.preparation.columns if column.missing]
    if method == "kprototypes":
        parts = ["squared distance between the scaled numbers"] * bool(layout.n_numeric)
        parts += ["a fixed cost for each category that differs"] * bool(layout.codes.size)
        return (
            _capital(", plus ".join(parts))
            + "."
            + " It skips missing values instead of filling them." * bool(gaps)
        )
    if options.metric == "auto" and dataset.metric != "gower":
        text = "Straight-line (Euclidean) distance between the scaled rows."
        through_lens = method == "mixture" or (dataset.metric is None and METHODS[method].takes_metric)
        return " ".join([text, *_lens(job)]) if through_lens else text
    notes = []
    if options.metric == "auto":
        notes.append(
            "Gower's distance, because the table has categories. It overrides the scaling: a different "
            "category counts as much as the whole range of a number."
        )
    if dataset.metric in ("vdm", "minkovdm"):
        groups = "the groups of a first k-means" if options.known is None else "the known groups"
        notes.append(f"Two levels of a category are close if they spread alike over {groups}.")
    if dataset.metric in MIXED_METRICS and any(gaps):
        notes.append("Under this distance a missing category counts as the commonest level.")
    if options.scale == "auto" and dataset.metric in NEED_ZERO:
        notes.append(f"Zero matters to the {dataset.metric} distance, so the numbers were not centred.")
    return " ".join(notes)


def _lens(job: Sample) -> Iterator[str]:
    prepared, axes = job.prepared, job.lens.axes
    if prepared.codes.size:
        yield "A category counts only as far as the other columns predict it."
    if len(axes) > MOST_DIMENSIONS:
        yield f"Only the first {MOST_DIMENSIONS} principal components count."
    elif stretched := [
        f"{quoted(name)} by {factor:.1f}"
        for name, factor in zip(prepared.names[: prepared.n_numeric], axes.diagonal(), strict=False)
        if factor > 1.05
    ]:
        yield f"Scaling squeezes columns whose groups lie far apart, so it stretches {listed(stretched)}."


def _name(trial: Trial) -> str:
    return f"{METHODS[trial.method].title} with {counted(trial.k, 'cluster')}"


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
