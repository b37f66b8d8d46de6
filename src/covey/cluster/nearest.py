"""How the methods without centres label new rows: by the nearest row that they have seen."""

from typing import Any

import numpy as np

from covey.cluster.exemplars import Exemplars
from covey.cluster.measuring import MetricMixin
from covey.distances.space import Space


class NearestRowMixin(MetricMixin):
    """Gives `predict` to an estimator whose `fit` sets `labels_` and then calls `_keep`."""

    labels_: np.ndarray
    n_jobs: int | None

    def _keep(self, space: Space, reach: float | np.ndarray, rows: np.ndarray | None = None) -> None:
        """Keep a copy of some `rows`, by default all. Each lends its label as far as its `reach`."""
        rows = np.arange(space.n) if rows is None else rows
        self._exemplars = Exemplars(space.keep(rows), self.labels_[rows], reach)

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of the fitted row nearest to each row of `X`, or -1 if it is too far away to belong."""
        new = self._new_space(X)
        return self._exemplars.vote(new, n_jobs=self.n_jobs)[0]
