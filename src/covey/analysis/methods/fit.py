"""What the fitting functions of all methods share.

They name an estimator as ``covey.Name``, which loads scikit-learn only for a method that a user asks for.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from covey.analysis.model.predictors import Predictor
from covey.analysis.sample import Sample, View
from covey.engine.rows import Rows
from covey.selection.score import Likelihood
from covey.text import Decision

# Gives what is picked from all the rows, in memory or on Dask, with a weight of 0 for the extreme ones.
AllRows = Callable[[View], Rows]


class Fit(NamedTuple):
    """A method's labels for a sample. Without a `predictor`, the sample's rows will serve as one."""

    labels: np.ndarray
    predictor: Predictor | None = None
    tree: np.ndarray | None = None
    settings: Mapping[str, Any] = {}  # the parameters that the method chose for itself
    decisions: tuple[Decision, ...] = ()  # what else a reader should know of it
    likelihood: Likelihood | None = None


def stopping(sample: Sample) -> dict[str, Any]:
    """The user's parameters that say when a refit ends."""
    return {name: value for name, value in sample.params.items() if name in ("max_iter", "tol")}
