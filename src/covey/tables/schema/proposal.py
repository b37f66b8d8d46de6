"""What a detector returns. It changes nothing itself: `policy.py` decides."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from covey.tables.table import Column, Table


class Support(Enum):
    """How far the values bear a proposal out."""

    HARMLESS = auto()  # it changes no value: applied
    DECISIVE = auto()  # applied, and said
    PLAUSIBLE = auto()  # only suggested


class Proposal(NamedTuple):
    """Some `columns` as they would become, and the `fields` of a sentence about them.

    `kind` is the sentence's key. `option` undoes a decisive proposal, and accepts a plausible one. So does the
    `remedy`, which gives that option a value for each written column that the proposal touches.
    """

    kind: str
    evidence: Support
    columns: Sequence[Column]
    option: str
    fields: Mapping[str, Any]
    remedy: Mapping[str, Mapping[str, Any]]


# A detector sees the whole table, and may propose changes to the columns that it is given.
Detector = Callable[[Table, list[Column]], Iterable[Proposal]]
