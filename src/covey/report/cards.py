"""What the card of each cluster says."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from covey.cluster.rules.rule import Rule
from covey.explain.members import row_names
from covey.explain.outcomes import Outcome
from covey.explain.profiles import Profile, Profiles
from covey.explain.rules import ScoredRule
from covey.explain.summaries import WHOLE, Levels, Numbers
from covey.explain.traits import NOTABLE, Trait
from covey.plots.theme import LONGEST_NAME, MAX_CLUSTERS
from covey.selection.results import DISSOLVED, RECOVERED
from covey.tables.table import Table
from covey.text import say
from covey.text.wording import percent, shorten

_LEAST_ASIDE = 0.35  # the strength at which a column that was not clustered on is worth a mention
LEAST_RECALL = 0.1  # a rule that finds less of its cluster finds next to nothing
_AMOUNTS = 2
_GRADES = {"stability": (DISSOLVED, RECOVERED), "separation": (0.25, 0.6)}  # fair above one, good above both


@dataclass(frozen=True)
class Line:
    """A cluster's `value` beside the `usual` one, and a bar from `start` (usual) to `end`, both 0 to 1."""

    label: str
    value: str
    usual: str
    start: float
    end: float


@dataclass(frozen=True)
class Estimate(Line):
    """An outcome. The ends of its `interval`, if it has one, lie on the bar at `low` and `high`."""

    interval: tuple[str, str] | None
    low: float
    high: float


@dataclass(frozen=True)
class Card:
    """`lines` are traits on the columns that were clustered on, and `asides` those on the others.

    `grades` are "good", "fair" or "poor". `definition` is the rule that forms the cluster in rule clustering,
    and `rule` is one that describes it. `worth` is its share of the total of some amounts.
    """

    profile: Profile
    lines: list[Line]
    asides: list[Line]
    typical_name: str
    typical_values: dict[str, str]
    grades: dict[str, str]
    definition: Rule | None
    rule: ScoredRule | None
    worth: dict[str, float]
    outcomes: list[Estimate]


def make_cards(
    table: Table,
    profiles: Profiles,
    outcomes: Collection[Outcome] = (),
    definitions: Sequence[Rule] = (),
    **scores: np.ndarray,
) -> list[Card]:
    """A card for each cluster, up to the number that figures show. `scores` are those of `_GRADES`."""
    shown = profiles[:MAX_CLUSTERS]
    rows = np.array([profile.typical_row for profile in shown], dtype=np.intp)
    typical, names = table.take(rows), row_names(table, rows)
    if (ids := table.row_ids) is not None:  # a bare number would not look like a name
        names = [f"{ids.name} {name}" if name.isdigit() else name for name in names]
    cards, outcome_columns = [], {outcome.summary.name for outcome in outcomes}
    amounts = sorted(profiles.amounts, key=lambda name: name not in outcome_columns)[
        : _AMOUNTS * (len(profiles) > 1)
    ]
    averages = cache(profiles.averages)
    for at, profile in enumerate(shown):
        traits = [t for rank, t in enumerate(profile.traits) if t.strength >= NOTABLE or rank < 2]
        asides = [
            t for t in profile.other_traits if t.strength >= _LEAST_ASIDE and t.column not in outcome_columns
        ][:2]
        lines = [_line(profiles, averages, at, trait) for trait in traits]
        grades = {name: _grade(values[at], *_GRADES[name]) for name, values in scores.items()}
        cards.append(
            Card(
                profile,
                lines[:2] + [line for line in lines[2:] if line.value != line.usual],
                [line for t in asides if (line := _line(profiles, averages, at, t)).value != line.usual],
                shorten(names[at], 40),
                {
                    profiles.captions[trait.column]: _cell(typical, profiles, trait.column, at)
                    for trait in traits
                },
                grades if len(profiles) > 1 else {},
                definitions[at] if definitions else None,
                profile.rule if profile.rule and profile.rule.recall >= LEAST_RECALL else None,
                {
                    shorten(profiles.captions[name], LONGEST_NAME): float(profiles.amounts[name][at])
                    for name in amounts
                },
                [_estimate(outcome, at) for outcome in outcomes],
            )
        )
    return cards


def _line(
    profiles: Profiles, averages: Callable[[str], tuple[list[str], np.ndarray]], cluster: int, trait: Trait
) -> Line:
    summary, label = profiles.summaries[trait.column], shorten(profiles.captions[trait.column], LONGEST_NAME)
    if isinstance(summary, Levels) and trait.kind == "level":
        label = say("plot.pair", name=label, value=shorten(trait.value, 40))
        share = summary[WHOLE].shares[trait.value]
        return Line(label, percent(trait.rank), percent(share), share, trait.rank)
    texts, lean = averages(trait.column)
    return Line(label, shorten(texts[cluster], 30), shorten(texts[WHOLE], 30), 0.5, 0.5 + lean[cluster] / 2)


def _estimate(outcome: Outcome, cluster: int) -> Estimate:
    """On a scale that all the cards share."""
    ends = np.r_[outcome.values, outcome.low, outcome.high]
    least, most = np.fmin.reduce(ends), np.fmax.reduce(ends)  # a sample may hold no value at all
    numbers = [outcome.values[WHOLE], outcome.values[cluster], outcome.low[cluster], outcome.high[cluster]]
    usual, value, low, high = map(outcome.text, numbers)
    start, end, left, right = np.nan_to_num((np.array(numbers) - least) / (most - least or 1)).tolist()
    interval = (low, high) if np.isfinite(outcome.low[cluster]) else None
    return Estimate(outcome.label, value, usual, start, end, interval, left, right)


def _cell(table: Table, profiles: Profiles, column: str, row: int) -> str:
    summary = profiles.summaries[column]
    if isinstance(summary, Numbers):
        return summary.text(table.numbers(column)[row])
    return shorten(table.words(column)[row] or "–", 30)


def _grade(score: float, fair: float, good: float) -> str:
    return "good" if score > good else "fair" if score > fair else "poor"
