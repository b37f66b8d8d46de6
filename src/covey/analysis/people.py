"""Whether a table's rows are customers or respondents, whom people segment even where they form no groups."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from covey.analysis.ratings import battery
from covey.explain.amounts import amount_kind
from covey.explain.customers import named_measures
from covey.explain.summaries import Numbers, summarise
from covey.selection.constants import BATTERY_SHARE
from covey.tables.names import name_key
from covey.tables.table import Role, Table
from covey.text import Message

_PEOPLE = re.compile(
    r"\b(cust(omer)?|client|user|member|account|shopper|subscriber|household|resp(ondent|onse)?|participant)"
    r"s?( ?(id|no|nr|num|number|key|code|name))?\b|客户|顾客|用户|会员|受访者|答卷"
)
_CURRENCY = re.compile("[$€£¥￥元]")


def sign_of_people(table: Table, used: Sequence[str]) -> Message | None:
    """What shows it: an id that is named so, or measures of buying, money or ratings among the `used` columns."""
    for name, column in table.columns.items():
        if column.role is Role.ID and _PEOPLE.search(name_key(name)):
            return Message("people.id", column=name)
    if len(measures := named_measures(used)) > 1:
        return Message("people.purchases", columns=list(measures.values()))
    if money := _money(table, used):
        return Message("people.money", columns=money)
    count = len(battery(table, used))
    return Message("people.ratings", count=count) if count >= BATTERY_SHARE * len(used) else None


def _money(table: Table, used: Sequence[str]) -> list[str]:
    """The amounts whose names or units say so, or all the amounts if they are most of the columns."""
    names = [name for name in used if table.columns[name].role is Role.NUMERIC]
    if not names:
        return []
    columns = {name: table.columns[name] for name in names}
    numbers = replace(table, frame=table.frame[names], columns=columns, weighted_by=None)
    kinds = {
        name: amount_kind(summary, columns[name].unit)
        for name, summary in summarise(numbers, np.zeros(table.n_rows, np.intp), 1).items()
        if isinstance(summary, Numbers)
    }
    amounts = [name for name, kind in kinds.items() if kind is not None]
    money = [name for name in amounts if kinds[name] == 0 or _CURRENCY.search(name + columns[name].unit)]
    return amounts if 2 * len(amounts) > len(used) else money
