"""The trade's words for how customers buy, such as "lapsed" and "big spenders", where the figures bear them out."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from covey.explain.summaries import WHOLE, Numbers
from covey.explain.traits import Contrasts
from covey.tables.names import name_key
from covey.tables.table import Column, Role
from covey.text.catalogue import catalogue
from covey.text.language import LANGUAGES

_NAMES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
MEASURES = ("tenure", "recency", "frequency", "total_amount", "mean_amount")  # in the order of their words
_HIGHEST_SCORE = 10
_LAPSED_DAYS, _YEAR = 30, 365
_FREQUENT = 4
_MORE = 1.25  # times the median of all customers is big, and as many times less is small


def named_measures(names: Iterable[str]) -> dict[str, str]:
    """The columns that are called like one of the `MEASURES`.

    >>> named_measures(["age", "R", "F", "M"]), named_measures(["age", "F", "M"])
    ({'recency': 'R', 'frequency': 'F', 'total_amount': 'M'}, {})
    """
    keys = {name: name_key(name) for name in names}
    sure, likely = (
        {
            measure: name
            for measure, pattern in _NAMES[kind].items()
            for name, key in keys.items()
            if re.fullmatch(pattern, key)
        }
        for kind in ("sure", "likely")
    )
    return likely | sure if sure or len(likely) > 2 else {}


def find_measures(contrasts: Contrasts, columns: Mapping[str, Column]) -> dict[str, int]:
    """The positions of the columns that surely hold one of the `MEASURES`."""
    numbers = {
        j: one
        for j, one in enumerate(contrasts.summaries)
        if isinstance(one, Numbers) and one.role is not Role.DATE
    }
    if of_log := {one.name: j for j, one in numbers.items() if columns[one.name].reason == "of_log"}:
        called = {catalogue(lang).get(f"measure.{key}"): key for lang in LANGUAGES for key in MEASURES}
        return {called[name]: j for name, j in of_log.items() if name in called}
    positions = {one.name: j for j, one in numbers.items()}
    found = {measure: positions[name] for measure, name in named_measures(positions).items()}
    # Scores, logarithms and z-scores are neither days nor money, and a high score for recency means recent.
    if any(
        not numbers[found[one]].whole.p95 > _HIGHEST_SCORE
        for one in found.keys() & {"recency", "total_amount"}
    ):
        return {}
    # Frequent buyers have bought more recently. Where they seem not to have, recency runs the other way.
    if "recency" in found and "frequency" in found:
        recency, frequency = (contrasts.ranks[:, found[one]] - 0.5 for one in ("recency", "frequency"))
        if 12 * np.nansum(recency * frequency) > 0.2 * len(recency):
            return {}
    return found


def customer_words(contrasts: Contrasts, measures: Mapping[str, int], cluster: int) -> dict[int, str]:
    """By the position of each measure that has one, the cluster's word, as a key of the section ``customers``."""
    quantiles = {measure: contrasts.summaries[j].quantiles for measure, j in measures.items()}
    away = quantiles["recency"][cluster, 2] if "recency" in measures else np.inf
    words = {}
    for measure, j in measures.items():
        (p5, q1, own, q3, p95), medians = quantiles[measure][cluster], quantiles[measure][:, 2]
        kind, usual = str(contrasts.kinds[cluster, j]), medians[WHOLE]
        high, low, middle = (kind.endswith(place) for place in ("high", "low", "middle"))
        big, small = high and own >= _MORE * usual > 0, low and 0 < _MORE * own <= usual
        is_count = quantiles[measure][WHOLE, 1] >= 1  # of purchases, rather than of repeat purchases
        is_long = high or own >= min(1.5 * usual, _YEAR)  # where most have lapsed, the usual wait is long too
        offers = {
            # A tenure that ends at the last purchase is short for those who left long ago, too.
            "tenure": {"long_standing": big, "new": low and away <= own <= usual / 2},
            "recency": {
                "lapsed": is_long and own >= max(_LAPSED_DAYS, 2 * np.nanmin(medians)),
                "recent": 2 * own <= usual or (low and 2 * own <= np.nanmax(medians)),
                "less_recent": high,
                "more_recent": low,
            },
            "frequency": {
                "once": is_count and p5 == p95 == 1,
                "mostly_once": is_count and q1 == q3 == 1,
                "very_frequent": big and own >= _FREQUENT and kind == "very high",
                "frequent": big and own >= _FREQUENT,
                "infrequent": low and own > 0,
                "repeat": q1 >= 2 and own > usual,
                "occasional": middle and own >= 2,
            },
            "total_amount": {
                "very_big_spenders": big and kind == "very high",
                "big_spenders": big,
                "small_spenders": small,
                "mid_spenders": middle,
            },
            "mean_amount": {"large_orders": big, "small_orders": small},
        }
        if word := next((word for word, holds in offers[measure].items() if holds), None):
            words[j] = word
    return words
