"""What each cluster is worth: its share of the total of each amount."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from covey.explain.summaries import WHOLE, Levels, Numbers
from covey.tables.names import name_key
from covey.tables.table import Role, Table

_WORDS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_WORTH, _AMOUNT, _OTHER = (re.compile(_WORDS[kind]) for kind in ("worth", "amount", "other"))


def shares_of_totals(summaries: Mapping[str, Numbers | Levels], table: Table) -> dict[str, np.ndarray]:
    """For each amount, each cluster's share of its total.

    They come in the user's order, or else spending first and then the larger totals.
    """
    found = []
    for name, summary in summaries.items():
        if not isinstance(summary, Numbers) or summary.role is Role.DATE:
            continue
        if table.amounts is None:
            place = amount_kind(summary, table.columns[name].unit)
        else:
            place = table.amounts.index(name) if name in table.amounts else None
        count, mean = summary.mass, summary.values[:, 1]
        with np.errstate(all="ignore"):
            totals = np.where(count > 0, count * mean, 0)
        if place is not None and totals.min() >= 0 and 0 < totals[WHOLE] < np.inf:
            found.append((place, -totals[WHOLE], name, (totals[:WHOLE] / totals[WHOLE]).round(12)))
    return {name: shares for _, _, name, shares in sorted(found, key=lambda one: one[:3])}


def is_no_amount(name: str, unit: str) -> bool:
    """Whether its name or unit says that a column does not add up, as an age or a rate does not."""
    return bool(_OTHER.search(name_key(name)) or re.search("[%％/]", name + unit))


def amount_kind(summary: Numbers, unit: str) -> int | None:
    """How sure it is that a column is an amount, surest at 0. One of any name may have the long tail of one."""
    key, whole = name_key(summary.name), summary[WHOLE]
    if summary.role is not Role.NUMERIC or summary.is_duration or not whole.p5 >= 0:
        return None
    if is_no_amount(summary.name, unit):
        return None
    if _WORTH.search(key):
        return 0
    if _AMOUNT.search(key) or re.search("[$€£¥￥元]", summary.name + unit):
        return 1
    return 2 if whole.p95 >= 1000 and whole.sd > 0.7 * whole.mean else None
