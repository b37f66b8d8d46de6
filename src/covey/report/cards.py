"""What the card of each cluster says."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from covey.cluster.rules.rule import Rule
from covey.explain.members import row_names
from covey.explain.profiles import Profile, Profiles
from covey.explain.summaries import WHOLE, Levels, Numbers
from covey.explain.traits import NOTABLE, Trait
from covey.plots.theme import MAX_CLUSTERS
from covey.selection.results import DISSOLVED, RECOVERED
from covey.tables.table import Table
from covey.text import say
from covey.text.wording import percent, shorten

_LEAST_ASIDE = 0.35  # the strength at which a column that was not clustered on is worth a mention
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
class Card:
    """`lines` are traits on the columns that were clustered on, and `asides` those on the others.

    `grades` are "good", "fair" or "poor". `definition` is the rule that forms the cluster in rule clustering.
    """

    profile: Profile
    lines: list[Line]
    asides: list[Line]
    typical_name: str
    typical_values: dict[str, str]
    grades: dict[str, str]
    definition: Rule | None


def make_cards(
    table: Table, profiles: Profiles, definitions: Sequence[Rule] = (), **scores: np.ndarray
) -> list[Card]:
    """A card for each cluster, up to the number that figures show. `scores` are those of `_GRADES`."""
    shown = profiles[:MAX_CLUSTERS]
    rows = np.array([profile.typical_row for profile in shown], dtype=np.intp)
    typical, names = table.take(rows), row_names(table, rows)
    if (ids := table.row_ids) is not None:  # a bare number would not look like a name
        names = [f"{ids.name} {name}" if name.isdigit() else name for name in names]
    cards = []
    for at, profile in enumerate(shown):
        traits = [t for rank, t in enumerate(profile.traits) if t.strength >= NOTABLE or rank < 2]
        asides = [trait for trait in profile.other_traits[:2] if trait.strength >= _LEAST_ASIDE]
        grades = {name: _grade(values[at], *_GRADES[name]) for name, values in scores.items()}
        cards.append(
            Card(
                profile,
                [_line(profiles, at, trait) for trait in traits],
                [_line(profiles, at, trait) for trait in asides],
                shorten(names[at], 40),
                {trait.column: _cell(typical, profiles, trait.column, at) for trait in traits},
                grades if len(profiles) > 1 else {},
                definitions[at] if definitions else None,
            )
        )
    return cards


def _line(profiles: Profiles, cluster: int, trait: Trait) -> Line:
    summary, label = profiles.summaries[trait.column], shorten(trait.column, 60)
    if isinstance(summary, Levels) and trait.kind == "level":
        label, share = f"{label}: {shorten(trait.value, 40)}", summary[WHOLE].shares[trait.value]
        return Line(label, percent(trait.rank), percent(share), share, trait.rank)
    value, usual = trait.value, summary.typical(WHOLE)
    if isinstance(summary, Levels):
        value, usual = shorten(value, 20), shorten(usual, 20)
    elif value == usual and trait.kind != "middle":  # as where most rows are zero
        label = say("card.mean", column=label)
        value, usual = summary.text(summary[cluster].mean), summary.text(summary[WHOLE].mean)
    return Line(label, value, usual, 0.5, trait.rank)


def _cell(table: Table, profiles: Profiles, column: str, row: int) -> str:
    summary = profiles.summaries[column]
    if isinstance(summary, Numbers):
        return summary.text(table.numbers(column)[row])
    return shorten(table.words(column)[row] or "–", 30)


def _grade(score: float, fair: float, good: float) -> str:
    return "good" if score > good else "fair" if score > fair else "poor"
