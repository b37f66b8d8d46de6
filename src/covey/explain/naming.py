"""A plain, distinct name for each cluster, made from its traits."""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np

from covey.explain.customers import MEASURES, customer_words, find_measures
from covey.explain.summaries import Levels, Numbers
from covey.explain.traits import NOTABLE, Contrasts, Trait
from covey.tables.names import name_key, shared_stem
from covey.tables.table import Column, Role
from covey.tables.titles import titles
from covey.text import say
from covey.text.questions import asks
from covey.text.wording import elide, is_question, one_line, plain_name, text_width

# Clusters that share a name move on to the next style: how many traits, and whether to give their values.
_STYLES = ((2, False), (3, False), (2, True), (3, True))
_WIDEST = 80  # a longer name keeps only its first trait, if that tells it from the others
_ONE_WORD = re.compile("[A-Za-z]+")
_MANY_COLUMNS = 5  # fewer can be named one by one


def name_clusters(
    contrasts: Contrasts, traits: list[list[Trait]], used: np.ndarray, columns: Mapping[str, Column]
) -> list[str]:
    """Name each cluster from its `traits` on the columns at the positions `used`."""
    namer = _Namer(contrasts, used, columns)
    styled = [namer.names(cluster, own) for cluster, own in enumerate(traits)]
    names = [own[0] for own in styled]
    # Clusters of one name take the next style, unless that does nothing to tell them apart.
    for offers in zip(*styled, strict=True):
        choices = Counter(old for old, _ in set(zip(names, offers, strict=True)))
        names = [new if choices[old] > 1 else old for old, new in zip(names, offers, strict=True)]
    shared = Counter(names)
    return [name if shared[name] == 1 else f"{name} #{cluster}" for cluster, name in enumerate(names)]


class _Namer:
    """Puts traits into words, with one title for each column."""

    def __init__(self, contrasts: Contrasts, used: np.ndarray, columns: Mapping[str, Column]) -> None:
        self.contrasts, self.used, self.columns = contrasts, used, columns
        self.places = {contrasts.summaries[j].name: j for j in used.tolist()}
        self.measures = find_measures(contrasts, columns)
        self.order = {self.measures[one]: at for at, one in enumerate(MEASURES) if one in self.measures}
        called = titles(columns.values())
        plain = {name: plain_name(called[name]) for name in self.places}
        uses = Counter(plain.values())
        self.titles = {name: text if uses[text] == 1 else one_line(name) for name, text in plain.items()}

    def names(self, cluster: int, traits: list[Trait]) -> list[str]:
        """The cluster's shortest name, and then one in each of the `_STYLES`."""
        found = customer_words(self.contrasts, self.measures, cluster) if traits else {}
        words = {name: say(f"customers.{found[j]}") for name, j in self.places.items() if j in found}
        # Customers are known by when they last bought, what they spend and how often, so these come early.
        usual = [self.measures.get(measure) for measure in ("recency", "total_amount", "frequency")]
        early = [self.contrasts.trait(cluster, j) for j in usual if j in found and j in self.used]
        early.sort(key=lambda trait: "middle" in trait.kind)
        traits = list(dict.fromkeys([*traits[:1], *early, *traits]))
        styles = [(_chosen(traits, words, count, valued), valued) for count, valued in _STYLES]
        names = [self._join(chosen, {} if valued else words, valued) for chosen, valued in styles]
        short = names[0] if text_width(names[0]) <= _WIDEST else self._join(styles[0][0][:1], words, False)
        overall = self._overall(cluster) if traits and not words else None
        return [overall or short, *names]

    def _overall(self, cluster: int) -> str | None:
        """A name for a cluster that has one place on most of many columns, none of which stands out."""
        if len(self.used) < _MANY_COLUMNS:
            return None
        at = cluster, self.used
        merits = self.contrasts.merits[at] * (self.contrasts.strengths[at] >= NOTABLE)
        second, best = np.sort(merits)[-2:]
        kinds = self.contrasts.kinds[at][merits > 0.6 * best].tolist() if best < 1.15 * second else []
        for counts in (Counter(kinds), Counter(kind.removeprefix("very ") for kind in kinds)):
            for kind, count in counts.items():
                if kind != "level" and 3 * count >= 2 * len(self.used):
                    return say("trait.most", level=_level(kind))
        return None

    def _join(self, traits: list[Trait], words: Mapping[str, str], valued: bool) -> str:
        def place(trait: Trait) -> tuple[int, bool, int]:
            j = self.places[trait.column]
            return self.order.get(j, len(MEASURES)), trait.kind == "level", j

        if not traits:
            return say("trait.average" if len(self.contrasts.kinds) > 1 else "trait.all")
        # A fixed order makes names easy to compare, and shows when two say the same thing.
        traits = sorted(traits, key=place)
        phrases = [words.get(trait.column) or self._phrase(trait, valued) for trait in traits]
        stem = shared_stem([self.titles[trait.column] for trait in traits])
        if question := re.match(".*( - |: |：)", stem):  # its options need it only once
            phrases[1:] = [phrase.removeprefix(question[0]) for phrase in phrases[1:]]
        return say("trait.and").join(phrases)

    def _phrase(self, trait: Trait, valued: bool) -> str:
        j = self.places[trait.column]
        column, summary = self.columns[trait.column], self.contrasts.summaries[j]
        kind, title = trait.kind, self.titles[trait.column]
        if kind == "level":
            kind = "level" if trait.rank > 0.5 else "often"
        elif isinstance(summary, Levels) and (column.label or is_question(column.name)):
            kind = "level"  # nobody is "high" on "Would you come again?"
        elif valued or column.rule == "wrapped" or j == self.measures.get("recency"):
            kind = "near"  # a time of day has no high or low end, and "high recency" can be read either way
        elif _is_time(summary) and "middle" not in kind:
            kind = "late" if "high" in kind else "early"
        elif is_question(title) or (asks(column.label or column.name) and not _ONE_WORD.fullmatch(title)):
            return say("trait.level", column=title, value=_level(kind))
        return say(f"trait.{kind}", column=title, value=elide(trait.value, 30))


def _chosen(traits: list[Trait], words: Mapping[str, str], count: int, valued: bool) -> list[Trait]:
    """The first `count` traits that are worth saying, and one more if it has one of the short `words`."""
    least = max([NOTABLE, *(0.4 * one.strength for one in traits if count == 2)])
    if not valued:
        traits = [t for t in traits if t.strength >= (NOTABLE if t.leads or t.column in words else least)]
    return traits[:count] + [one for one in traits[count : count + 1] if one.column in words]


def _level(kind: str) -> str:
    return say(f"trait.{kind}", column="").strip()


def _is_time(summary: Numbers | Levels) -> bool:
    """Whether it holds dates, or years such as those of birth."""
    if isinstance(summary, Numbers) and re.search(r"\byear\b|年份", name_key(summary.name)):
        return summary.role is Role.DATE or 1800 < summary.whole.median < 2100
    return summary.role is Role.DATE
