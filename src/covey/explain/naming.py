"""A plain, distinct name for each cluster, made from its traits."""

from collections import Counter

from covey.explain.traits import NOTABLE, Trait
from covey.text.wording import is_chinese, plain_name, shorten

_ENGLISH = {
    "high": "high {column}",
    "low": "low {column}",
    "middle": "mid {column}",
    "very high": "very high {column}",
    "very low": "very low {column}",
    "late": "late {column}",
    "early": "early {column}",
    "level": "{column}: {value}",
    "valued": "{column} near {value}",
    "average": "close to average",
    "all": "one group",
    "and": ", ",
}
_CHINESE = {
    "high": "{column}高",
    "low": "{column}低",
    "middle": "{column}中等",
    "very high": "{column}很高",
    "very low": "{column}很低",
    "late": "{column}晚",
    "early": "{column}早",
    "level": "{column}：{value}",
    "valued": "{column}约{value}",
    "average": "接近平均水平",
    "all": "整体",
    "and": "、",
}
# Clusters that share a name move on to the next style: how many traits, and whether to give their values.
_STYLES = ((2, False), (3, False), (2, True), (3, True))


def name_clusters(traits: list[list[Trait]], columns: list[str], dates: set[str]) -> list[str]:
    """Name each cluster from its `traits`, strongest first, in the language of the `columns`.

    >>> rich = [Trait("income", "high", 0.9, 0.8, "90"), Trait("spending", "low", 0.8, 0.2, "15")]
    >>> name_clusters([rich, []], ["income", "spending"], set())
    ['high income, low spending', 'close to average']
    """
    words = _CHINESE if is_chinese(columns) else _ENGLISH
    plain = {trait.column: plain_name(trait.column) for own in traits for trait in own}
    shared = Counter(plain.values())
    plain = {column: name if shared[name] == 1 else shorten(column, 60) for column, name in plain.items()}

    def phrase(trait: Trait, valued: bool) -> str:
        kind = trait.kind
        if valued and kind != "level":
            kind = "valued"
        elif trait.column in dates and kind != "middle":
            kind = "late" if trait.rank > 0.5 else "early"
        return words[kind].format(column=plain[trait.column], value=shorten(trait.value, 30))

    def name(own: list[Trait], count: int, valued: bool) -> str:
        least = max([NOTABLE, *(0.4 * trait.strength for trait in own)]) if count == 2 else NOTABLE
        chosen = [trait for trait in own if trait.strength >= least or valued][:count]
        # A fixed order makes names easy to compare, and shows when two say the same thing.
        chosen.sort(key=lambda trait: (trait.kind == "level", columns.index(trait.column)))
        phrases = [phrase(trait, valued) for trait in chosen]
        return words["and"].join(phrases) or words["average" if len(traits) > 1 else "all"]

    names = [name(own, *_STYLES[0]) for own in traits]
    for style in _STYLES[1:]:
        names = _rename_twins(names, [name(own, *style) for own in traits])
    shared = Counter(names)
    return [name if shared[name] == 1 else f"{name} #{cluster}" for cluster, name in enumerate(names)]


def _rename_twins(names: list[str], offers: list[str]) -> list[str]:
    """Clusters of one name take their `offers`, unless these do nothing to tell them apart."""
    choices = Counter(name for name, _ in set(zip(names, offers, strict=True)))
    return [offer if choices[name] > 1 else name for name, offer in zip(names, offers, strict=True)]
