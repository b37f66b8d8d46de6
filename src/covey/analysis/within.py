"""Compare each row's values with its own level, and cluster on that: the option `within`."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from covey.analysis.ratings import battery
from covey.analysis.sample import Sample, means
from covey.cluster.kmeans import nearest_centres
from covey.explain.amounts import is_no_amount
from covey.tables.names import find_columns, name_key
from covey.tables.schema.apply import WITHIN, apply, derived_from, free_name
from covey.tables.table import Role, Table
from covey.text import Decision, InputError, say

_FAMILY = 4  # columns whose names start or end alike


def within_rows(table: Table, option: str) -> Table:
    """The table with a centred, standardised or shared-out form of some columns, which now only describe.

    >>> from covey.tables.read import load_table
    >>> table = within_rows(load_table({"food": [1.0, 30.0], "rent": [3.0, 10.0]}), "share")
    >>> table.frame[table.used].to_dict(as_series=False)
    {'food share': [0.25, 0.75], 'rent share': [0.75, 0.25]}
    """
    way, _, named = option.partition("=")
    names = find_columns(named, table.columns) if named else _comparable(table, way)
    for name in names:
        if name not in table.used or not table.columns[name].role.is_quantity:
            raise InputError(say("refusal.within_column", column=name))
        if way == "share" and (table.numbers(name) < 0).any():
            raise InputError(say("refusal.within_negative", column=name))
    if len(names) < (fewest := 3 if way == "zscore" else 2):
        raise InputError(say("refusal.within_few", way=way, fewest=fewest))
    columns = []
    for source in (table.columns[name] for name in names):
        name = free_name(say(f"within.{way}", column=source.name), table.columns)
        label = source.label and say(f"within.{way}", column=source.label)
        # Each needs all the others, so none may be set aside later.
        derived = derived_from([source], name, Role.NUMERIC, way, label=label, fixed=source.fixed | {"use"})
        columns += [replace(source, left_out="within"), derived]
    decision = Decision(f"changed.{way}", f"--within {way}=A,B", columns=names)
    return apply(table, columns).with_columns(columns[::2], decision)


def makes_gaps(sample: Sample, labels: np.ndarray) -> bool:
    """Whether the option would part these clusters in unrelated columns too, as it does by each row's largest value."""
    derived = [one for one in sample.preparation.columns if one.rule in WITHIN]
    if not derived:
        return False
    table, rng = sample.table.take(sample.rows), np.random.default_rng(0)
    shuffled = [table.frame[one.sources[0].name][rng.permutation(sample.n)] for one in derived]
    table = apply(replace(table, frame=table.frame.with_columns(shuffled)), derived)
    twin = Sample(table, np.arange(sample.n), sample.preparation, sample.preparation.transform(table), 0, 0)
    nearest = nearest_centres(twin.matrix, means(sample.matrix, labels))[0]
    return twin.tests.gaps(np.unique(nearest, return_inverse=True)[1].astype(labels.dtype)).gain > 0


def _comparable(table: Table, way: str) -> list[str]:
    """A battery of ratings, or else the largest family of numbers by name, or else all but the likes of age."""
    if way != "share" and (items := battery(table, table.used)):
        return items
    numbers = [name for name in table.used if table.columns[name].role in (Role.NUMERIC, Role.ORDINAL)]
    numbers = [name for name in numbers if not table.columns[name].levels]
    families = defaultdict(list)
    for name in numbers:
        key = re.sub(r"\d+", " ", name_key(name)).strip()
        words = key.split() if key.isascii() else [key[:2], key[-2:]]
        families["start", *words[:1]].append(name)
        families["end", *words[-1:]].append(name)
    largest = max(families.values(), key=len, default=[])
    if len(largest) >= _FAMILY:
        return largest
    amounts = [name for name in numbers if not is_no_amount(name, table.columns[name].unit)]
    return amounts if 2 * len(amounts) > len(numbers) else numbers
