"""The tables that the first page offers, and a rehearsal on one of them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from covey.analysis.option_checks import checked_options
from covey.analysis.pipeline import revise, run
from covey.app.shown import Shown
from covey.text import chosen_language, say

_HERE = Path(__file__).parent


class Example(NamedTuple):
    """A `file`, which is opened under a `name`."""

    key: str
    file: Path
    name: str


def examples() -> list[Example]:
    """Those in the current language."""
    files = {key: _HERE / f"{key}.{chosen_language() or 'en'}.csv" for key in ("customers", "orders")}
    return [Example(key, file, say(f"example.{key}_file")) for key, file in files.items()]


def rehearse() -> None:
    """Load, or else compile, what most runs need: that of a small mixed table, and of a longer one of numbers."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(6000, 8)) + 4 * rng.normal(size=(3, 8))[rng.integers(3, size=6000)]
    for table in (_HERE / "customers.en.csv", numbers):
        result = run(table, checked_options({}))
        Shown(revise(result, {"goal": "segments", "split": 0}), Path(), Path()).evidence()
