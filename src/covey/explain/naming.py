"""A plain, distinct name for each cluster, made from its traits."""

from collections import Counter

from covey.explain.traits import NOTABLE, Trait
from covey.text import in_language, say
from covey.text.wording import language_of, plain_name, shorten

# Clusters that share a name move on to the next style: how many traits, and whether to give their values.
_STYLES = ((2, False), (3, False), (2, True), (3, True))


def name_clusters(traits: list[list[Trait]], columns: list[str], dates: set[str]) -> list[str]:
    """Name each cluster from its `traits`, strongest first, in the language of the `columns`.

    >>> rich = [Trait("income", "high", 0.9, 0.8, "90"), Trait("spending", "low", 0.8, 0.2, "15")]
    >>> name_clusters([rich, []], ["income", "spending"], set())
    ['high income, low spending', 'close to average']
    """
    plain = {trait.column: plain_name(trait.column) for own in traits for trait in own}
    shared = Counter(plain.values())
    plain = {column: name if shared[name] == 1 else shorten(column, 60) for column, name in plain.items()}

    def phrase(trait: Trait, valued: bool) -> str:
        kind = trait.kind
        if valued and kind != "level":
            kind = "near"
        elif trait.column in dates and kind != "middle":
            kind = "late" if trait.rank > 0.5 else "early"
        return say(f"trait.{kind}", column=plain[trait.column], value=shorten(trait.value, 30))

    def name(own: list[Trait], count: int, valued: bool) -> str:
        least = max([NOTABLE, *(0.4 * trait.strength for trait in own)]) if count == 2 else NOTABLE
        chosen = [trait for trait in own if trait.strength >= least or valued][:count]
        # A fixed order makes names easy to compare, and shows when two say the same thing.
        chosen.sort(key=lambda trait: (trait.kind == "level", columns.index(trait.column)))
        phrases = [phrase(trait, valued) for trait in chosen]
        return say("trait.and").join(phrases) or say("trait.average" if len(traits) > 1 else "trait.all")

    with in_language(language_of(columns)):
        names, *fuller = ([name(own, *style) for own in traits] for style in _STYLES)
    for offers in fuller:  # clusters of one name take these, unless that does nothing to tell them apart
        choices = Counter(old for old, _ in set(zip(names, offers, strict=True)))
        names = [new if choices[old] > 1 else old for old, new in zip(names, offers, strict=True)]
    shared = Counter(names)
    return [name if shared[name] == 1 else f"{name} #{cluster}" for cluster, name in enumerate(names)]
