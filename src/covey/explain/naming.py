"""A plain, distinct name for each cluster, made from its traits."""

from collections import Counter
from collections.abc import Collection, Mapping

from covey.explain.traits import NOTABLE, Tiers, Trait
from covey.text import say
from covey.text.wording import plain_name, shorten

# Clusters that share a name move on to the next style: how many traits, and whether to give their values.
_STYLES = ((2, False), (3, False), (2, True), (3, True))
_TIERS = {
    2: ("upper", "lower"),
    3: ("top", "middle", "bottom"),
    4: ("top", "upper middle", "lower middle", "bottom"),
    5: ("top", "upper middle", "middle", "lower middle", "bottom"),
}


def name_clusters(
    traits: list[list[Trait]],
    columns: list[str],
    dates: set[str],
    tiers: Tiers | None = None,
    titles: Mapping[str, str] | None = None,
    by_value: Collection[str] = (),
    questions: Collection[str] = (),
) -> list[str]:
    """Name each cluster from its `traits`, strongest first, or from its place among the `tiers`.

    A column goes by its entry in `titles`, if it has one. Those named `by_value` have no high or low end, as
    with times of day. `questions` are named by their usual answer.

    >>> rich = [Trait("income", "high", 0.9, 0.8, "90"), Trait("spending", "low", 0.8, 0.2, "15")]
    >>> name_clusters([rich, []], ["income", "spending"], set())
    ['high income, low spending', 'close to average']
    """
    title = (titles or {}).get
    if tiers:
        tiers = tiers._replace(column=tiers.column and title(tiers.column, tiers.column))
        return [_tier(tiers, cluster) for cluster in range(len(traits))]
    plain = {trait.column: plain_name(title(trait.column, trait.column)) for own in traits for trait in own}
    shared = Counter(plain.values())
    plain = {column: name if shared[name] == 1 else shorten(column, 60) for column, name in plain.items()}

    def phrase(trait: Trait, valued: bool) -> str:
        kind = trait.kind
        if trait.column in questions:
            kind = "level"
        elif (valued or trait.column in by_value) and kind != "level":
            kind = "near"
        elif trait.column in dates and "middle" not in kind:
            kind = "late" if "high" in kind else "early"
        return say(f"trait.{kind}", column=plain[trait.column], value=shorten(trait.value, 30))

    def name(own: list[Trait], count: int, valued: bool) -> str:
        least = max([NOTABLE, *(0.4 * trait.strength for trait in own)]) if count == 2 else NOTABLE
        chosen = [trait for trait in own if trait.strength >= (NOTABLE if trait.leads else least) or valued][
            :count
        ]
        # A fixed order makes names easy to compare, and shows when two say the same thing.
        chosen.sort(key=lambda trait: (trait.kind == "level", columns.index(trait.column)))
        phrases = [phrase(trait, valued) for trait in chosen]
        return say("trait.and").join(phrases) or say("trait.average" if len(traits) > 1 else "trait.all")

    names, *fuller = ([name(own, *style) for own in traits] for style in _STYLES)
    for offers in fuller:  # clusters of one name take these, unless that does nothing to tell them apart
        choices = Counter(old for old, _ in set(zip(names, offers, strict=True)))
        names = [new if choices[old] > 1 else old for old, new in zip(names, offers, strict=True)]
    shared = Counter(names)
    return [name if shared[name] == 1 else f"{name} #{cluster}" for cluster, name in enumerate(names)]


def _tier(tiers: Tiers, cluster: int) -> str:
    place, k = tiers.order.index(cluster), len(tiers.order)
    tier = say(f"tier.{_TIERS[k][place]}") if k in _TIERS else say("tier.numbered", place=place + 1, k=k)
    if tiers.column is not None:
        return say("tier.by", tier=tier, column=plain_name(tiers.column))
    return say(
        "tier.highest" if place == 0 else "tier.lowest" if place == k - 1 else "tier.between", tier=tier
    )
