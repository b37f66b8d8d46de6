"""What each cluster is like, in the original units."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from covey.cluster.rules.rule import Rule
from covey.engine.checks import check_choice
from covey.explain.amounts import shares_of_totals
from covey.explain.naming import name_clusters
from covey.explain.rules import ScoredRule, learn_rules, score_rules
from covey.explain.summaries import WHOLE, Levels, LevelSummary, Numbers, NumberSummary, summarise
from covey.explain.traits import NOTABLE, Contrasts, Trait
from covey.metrics.labels import clusters
from covey.tables.table import Role, Table
from covey.tables.titles import captions
from covey.text import chosen_language, in_language, in_own_language, say
from covey.text.wording import language_of, percent

_SAMPLE_ROWS = 20_000
_SAMPLE_CELLS = 2_000_000
_TRAITS = 4
_NEARLY_ALL = 0.95
_LEAST_LEAN = 0.05
_RULE_ROWS, _RULE_COLUMNS = 2000, 16


@dataclass(frozen=True)
class Profile:
    """One cluster.

    Attributes
    ----------
    cluster, name, size, share : its label, a plain name, and its rows as a count and a share of the table.
        Where rows have weights, the share is that of the weight.
    traits : what sets it apart on the columns that were clustered on, most telling first.
    other_traits : the same on the other columns.
    typical_row : the position in the table of its most ordinary member.
    rule : a short test that picks out its rows, or None if no test does.
    """

    cluster: int
    name: str
    size: int
    share: float
    traits: list[Trait] = field(repr=False)
    other_traits: list[Trait] = field(repr=False)
    typical_row: int
    rule: ScoredRule | None
    _summaries: dict[str, Numbers | Levels] = field(repr=False, compare=False)
    _position: int = field(repr=False)

    @cached_property
    def columns(self) -> dict[str, NumberSummary | LevelSummary]:
        """Each column's mean, median and spread, or its mode and distribution."""
        return {name: summary[self._position] for name, summary in self._summaries.items()}


@dataclass(frozen=True, repr=False, eq=False)
class Profiles(Sequence[Profile]):
    """One `Profile` a cluster, and what holds for all of them.

    Attributes
    ----------
    rows, noise : the number of rows in the table, and of those in no cluster.
    used : the columns that were clustered on. Every other number, date and category is profiled too.
    importance : the share of each column's variation that lies between the clusters, highest first.
    summaries : each column's statistics in all clusters, as arrays.
    positions : for each number or ordered column, each cluster's mean rank in the table, from 0 to 1.
    amounts : for each column that adds up, such as spending, each cluster's share of its total.
    lang : the language of the names and rules.
    captions : what cards and figures call each column.
    """

    clusters: list[Profile]
    rows: int
    noise: int
    used: list[str]
    importance: dict[str, float]
    summaries: dict[str, Numbers | Levels]
    positions: dict[str, np.ndarray]
    amounts: dict[str, np.ndarray]
    lang: str
    captions: dict[str, str]

    def __len__(self) -> int:
        return len(self.clusters)

    def __getitem__(self, position: Any) -> Any:
        return self.clusters[position]

    @property
    def names(self) -> list[str]:
        """The clusters' names, in order."""
        return [profile.name for profile in self]

    @property
    def noise_share(self) -> float:
        """The share of the table that is in no cluster."""
        return max(1 - math.fsum(profile.share for profile in self), 0) if self.noise else 0.0

    @cached_property
    def overall(self) -> dict[str, NumberSummary | LevelSummary]:
        """Each column's summary over the whole table, noise included."""
        return {name: summary[WHOLE] for name, summary in self.summaries.items()}

    @cached_property
    def average(self) -> str:
        """What cards and heat maps give: the "median", or the "mean" if medians would hide a trait.

        That happens where most rows share one value, such as zero.
        """
        hidden = (
            summary.typical(at) == summary.typical(WHOLE)
            for at, profile in enumerate(self)
            for trait in profile.traits
            if isinstance(summary := self.summaries[trait.column], Numbers)
            if trait.strength >= NOTABLE and "middle" not in trait.kind
        )
        return "mean" if any(hidden) else "median"

    def averages(self, column: str) -> tuple[list[str], np.ndarray]:
        """An ordered column's `average` in each cluster and in all rows, and how it leans, from -1 to 1.

        The lean is 0 where the text is that of all rows, and otherwise has the sign of the difference.
        """
        summary, lean = self.summaries[column], np.append(2 * self.positions[column] - 1, 0)
        groups = range(len(lean))
        if isinstance(summary, Levels):
            values, texts = summary.medians, list(map(summary.typical, groups))
        elif self.average == "median":
            values, texts = summary.quantiles[:, 2], list(map(summary.typical, groups))
        else:
            values, texts = summary.values[:, 1], list(map(summary.mean_text, groups))
            lean = np.nan_to_num(np.tanh((values - values[WHOLE]) / (summary[WHOLE].sd or 1)))
        side = np.nan_to_num(np.sign(values - values[WHOLE])) * [text != texts[WHOLE] for text in texts]
        return texts, side * np.maximum(side * lean, _LEAST_LEAN)

    def with_typical_rows(self, place: Callable[[int], Any]) -> "Profiles":
        """The same, with each typical row at another position."""
        return replace(self, clusters=[replace(one, typical_row=int(place(one.typical_row))) for one in self])

    def to_frame(self) -> pl.DataFrame:
        """One row for each cluster and column, beside the whole table's figures."""
        statistics = {"mean": float, "median": float, "mode": str, "mode_share": float}
        schema: dict[str, Any] = {"cluster": None, "name": str, "size": int, "column": str, "used": bool}
        schema |= (
            {"importance": float} | statistics | {f"overall_{s}": kind for s, kind in statistics.items()}
        )
        used, weight = set(self.used), self.importance
        rows = [
            (p.cluster, p.name, p.size, name, name in used, weight[name], *_brief(own), *_brief(whole))
            for p in self
            for (name, own), whole in zip(p.columns.items(), self.overall.values(), strict=True)
        ]
        return pl.DataFrame(rows, schema=schema, orient="row").fill_nan(None)

    @in_own_language
    def to_dict(self) -> dict[str, Any]:
        """The profiles as plain JSON values, with no id and no free text."""

        def columns(group: int) -> dict[str, Any]:
            return {name: _as_json(summary, group) for name, summary in self.summaries.items()}

        described = [
            {"cluster": p.cluster, "name": p.name, "size": p.size, "share": p.share}
            | {"typical_row": p.typical_row, "rule": p.rule and vars(p.rule), "columns": columns(position)}
            | {"share_of_total": {name: float(shares[position]) for name, shares in self.amounts.items()}}
            for position, p in enumerate(self)
        ]
        return {"clusters": described, "overall": columns(WHOLE), "importance": self.importance}

    @in_own_language
    def __repr__(self) -> str:
        rows = [(p.cluster, p.size, p.share, p.name) for p in self]
        rows += [(-1, self.noise, self.noise_share, say("profiles.noise"))] * bool(self.noise)
        lines = [f"{at:>4}  {size:>9,}  {percent(share):>4}  {name}" for at, size, share, name in rows]
        leading = [f"{name} ({percent(share)})" for name, share in list(self.importance.items())[:5]]
        heading = say("profiles.heading", k=len(self), rows=self.rows)
        return "\n".join([heading, *lines, say("profiles.leading", columns=leading)])


def profile_clusters(
    table: Table,
    labels: Any,
    used: Sequence[str],
    *,
    seed: int = 0,
    with_rules: bool = True,
    definitions: Sequence[Rule] = (),
) -> Profiles:
    """Describe and name the clusters of a table.

    Sizes and summaries are exact. Traits, rules and typical rows come from a seeded sample of a large table.

    Parameters
    ----------
    table : the rows, in their original units.
    labels : one cluster a row, or -1 for noise.
    used : the columns that were clustered on. Names and rules mention only these.
    with_rules : whether to learn a rule for each cluster.
    definitions : the rules that formed the clusters, if rules did. Then no others are learned.

    >>> from covey.tables.read import load_table
    >>> table = load_table(pl.DataFrame({"income": [9.5, 9.1, 8.7, 1.2, 1.5], "debt": [0.5, 1.5, 1, 7, 9]}))
    >>> profiles = profile_clusters(table, [0, 0, 0, 1, 1], ["income", "debt"])
    >>> profiles.names
    ['high income, low debt', 'low income, high debt']
    >>> profiles[1].columns["debt"].mean
    8.0
    """
    codes, distinct = clusters(labels, table.n_rows)
    k = len(distinct)
    sizes = np.array([np.bincount(codes + 1, minlength=k + 1), table.sizes(codes, k)])
    summaries = summarise(table, codes, k)
    return describe(table, codes, distinct, sizes, summaries, used, seed, definitions, with_rules)


def describe(
    table: Table,
    codes: np.ndarray,
    distinct: np.ndarray,
    sizes: np.ndarray,
    summaries: dict[str, Numbers | Levels],
    used: Sequence[str],
    seed: int,
    definitions: Sequence[Rule] = (),
    with_rules: bool = True,
) -> Profiles:
    """Profiles from the `sizes` and `summaries` of all rows. `table` may be a sample.

    `sizes` has the number of rows of noise and of each cluster, and below that their weights.
    """
    (sizes, masses), k = sizes, len(distinct)
    n_rows, shares = int(sizes.sum()), masses[1:] / masses.sum()
    wanted = {check_choice("column", name, table.columns) for name in used}
    is_used = np.array([name in wanted for name in summaries], dtype=bool)
    inside, outside = np.flatnonzero(is_used), np.flatnonzero(~is_used)
    used = [name for name in summaries if name in wanted]

    rows = sample_rows(codes, max(2000, min(_SAMPLE_ROWS, _SAMPLE_CELLS // max(len(summaries), 1))), seed)
    sample = table.take(rows)
    contrasts = Contrasts(summaries, sample, codes[rows], k)
    # A cluster that is nearly the whole table differs only from a few stray rows, which says nothing of it.
    most = np.where(masses[1:] > _NEARLY_ALL * masses.sum(), 0, _TRAITS)
    traits = [contrasts.traits(cluster, inside, most[cluster]) for cluster in range(k)]
    with in_language(lang := chosen_language() or language_of(used)):
        names = name_clusters(contrasts, traits, inside, table.columns)
    importance = dict(sorted(zip(summaries, contrasts.importance.tolist(), strict=True), key=lambda x: -x[1]))

    telling = [trait.column for own in traits for trait in own[:2]] + [c for c in importance if c in wanted]
    few = sample_rows(codes[rows], _RULE_ROWS, seed + 1)
    tested = list(dict.fromkeys(telling))[: _RULE_COLUMNS * with_rules]
    judged = sample.take(few), codes[rows[few]], masses
    rules = score_rules(definitions, *judged) if definitions else learn_rules(*judged, tested, seed)
    profiles = [
        Profile(
            cluster=label,
            name=names[cluster],
            size=int(sizes[cluster + 1]),
            share=float(shares[cluster]),
            traits=traits[cluster],
            other_traits=contrasts.traits(cluster, outside, most[cluster]),
            typical_row=int(rows[contrasts.typical_row(cluster, inside)]),
            rule=rules[cluster],
            _summaries=summaries,
            _position=cluster,
        )
        for cluster, label in enumerate(distinct.tolist())
    ]
    positions = {name: contrasts.positions[:, j] for j, name in enumerate(summaries) if contrasts.ordered[j]}
    amounts = shares_of_totals(summaries, table)
    called = captions(table.columns.values())
    return Profiles(
        profiles, n_rows, int(sizes[0]), used, importance, summaries, positions, amounts, lang, called
    )


def sample_rows(labels: np.ndarray, size: int, seed: int = 0) -> np.ndarray:
    """The rising positions of about `size` random rows, topped up so that no small cluster is missed.

    >>> sample_rows(np.array([0, 0, 1]), 10)
    array([0, 1, 2])
    """
    if len(labels) <= size:
        return np.arange(len(labels))
    sizes = np.bincount(labels + 1)
    least = max(5, min(50, size // len(sizes)))
    chance = np.maximum(size / len(labels), least / np.maximum(sizes, 1))
    drawn = np.random.default_rng(seed).random(len(labels)) < chance[labels + 1]
    missed = np.bincount(labels[drawn] + 1, minlength=len(sizes)) == 0
    for label in np.flatnonzero(missed & (sizes > 0)) - 1:
        drawn[np.argmax(labels == label)] = True
    return np.flatnonzero(drawn)


def _brief(summary: NumberSummary | LevelSummary) -> tuple[Any, ...]:
    if isinstance(summary, NumberSummary):
        return summary.mean, summary.median, None, None
    return None, None, summary.mode, max(summary.shares.values(), default=None)


def _as_json(summary: Numbers | Levels, group: int) -> dict[str, Any]:
    if isinstance(summary, Levels):
        return summary[group]._asdict()
    own = summary[group]
    values: dict[str, Any] = {"mean": own.mean, "median": own.median, "q1": own.q1, "q3": own.q3}
    written = summary.text if summary.role is Role.DATE else float
    values = {name: written(value) if math.isfinite(value) else None for name, value in values.items()}
    return {"present": own.present, **values, "sd": own.sd if math.isfinite(own.sd) else None}
