"""The analysis's own choices, in plain words."""

from collections.abc import Iterator, Sequence

from covey.analysis.ground import Ground
from covey.analysis.methods import METHODS
from covey.analysis.search import Search, Trial
from covey.engine.decision import Decision
from covey.tables.sheet import counted, listed, quoted

_FATES = {
    "flag": " Extreme rows were kept from pulling the fit, and are labelled and flagged.",
    "remove": " Extreme rows were left out of the fit, and are labelled -1.",
}


def headline(verdict: str, k: int, rows: int) -> str:
    """The verdict as one sentence."""
    if k == 1:
        return f"These {rows:,} rows were kept as one group."
    return {
        "clear": f"These {rows:,} rows fall into {k} clear groups.",
        "weak": f"These {rows:,} rows fall into {k} groups, with blurred edges.",
        "none": f"These {rows:,} rows have no natural groups, so here are {k} slices of a continuum.",
    }[verdict]


def reason(search: Search, chosen: Trial) -> str:
    """Why the chosen partition won, and what came second."""
    ranked = search.ranked
    if len(ranked) == 1:
        return f"{_capital(_name(chosen))} was the only candidate, as the options asked."
    if not search.has_gaps:
        text = f"None of the {len(ranked)} candidates has boundaries emptier than chance would give."
        if len(search.sweep) == 1:
            return f"{text} {_capital(_name(chosen))} was used, as the plainest."
        return f"{text} {_capital(_name(chosen))} gives the most compact slices with none of them tiny."
    text = f"Of {len(ranked)} candidates, {_name(chosen)} has the best stable gaps between its clusters."
    others = [trial for trial in ranked if trial is not chosen]
    same = [trial for trial in others if trial.k == chosen.k and trial.gaps.score == chosen.gaps.score]
    if same:
        text += f" The same clusters came from {listed([METHODS[trial.method].title for trial in same])}."
    for second in [trial for trial in others if trial not in same][:1]:
        text += f" Second was {_name(second)}, {_shortfall(search, chosen, second)}."
    return text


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
    return f"The table does have gaps that these clusters miss: {_name(best)} follows them."


def noise(names: Sequence[str]) -> list[Decision]:
    """The record of the columns that were set aside as noise."""
    text = (
        f"Set aside {listed([quoted(name) for name in names])}: a column that is independent of all the others, "
        "and shows no groups by itself, only blurs the distances."
    )
    return [Decision("Variables", text, "--columns")] if names else []


def decisions(ground: Ground, search: Search, chosen: Trial, k: int, fitted: int) -> Iterator[Decision]:
    """The record of each choice from outliers to the final fit."""
    options, job, method = ground.options, search.job, METHODS[chosen.method]
    if ground.sets_aside:
        found = ground.outlier_decision
        yield Decision(
            found.step, found.text + _FATES[options.outliers] * bool(ground.outliers.any()), found.option
        )
    if options.metric == "auto":
        yield Decision("Distance", _distance(ground, chosen), "--metric")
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
        yield Decision("Number of clusters", f"Tried k from {asked[0]} to {asked[-1]}, and chose {k}.", "--k")
    elif method.takes_k and k != chosen.asked:
        yield Decision("Number of clusters", f"Only {k} of the {chosen.asked} clusters won any rows.", "--k")
    if (usable := int((~ground.outliers).sum())) > job.n:
        fit = (
            "then fitted to all rows"
            if fitted == usable
            else f"fitted to {counted(fitted, 'row')}, which then labelled the rest"
        )
        yield Decision(
            "Sample", f"Choices and evidence rest on {job.n:,} random rows. The method was {fit}.", "--seed"
        )


def _distance(ground: Ground, chosen: Trial) -> str:
    if ground.metric == "gower":
        return "Gower's distance, because the table has categories."
    if chosen.method == "kprototypes":
        return (
            "Squared distance between the scaled numbers, plus a fixed cost for each category that differs."
        )
    text = "Straight-line (Euclidean) distance between the scaled rows."
    if chosen.method == "mixture" or (ground.metric is None and METHODS[chosen.method].takes_metric):
        text += " Columns that hold the gaps may count for more, and a category only as far as other columns predict it." if ground.layout.codes.size else " Columns that hold the gaps may count for more."
    return text


def _name(trial: Trial) -> str:
    return f"{METHODS[trial.method].title} with {counted(trial.k, 'cluster')}"


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
