"""Fitted rows that lend their labels to new ones. Estimators and saved models both predict by them."""

from typing import NamedTuple

import numpy as np

from covey.distances.neighbours import nearest_neighbours
from covey.distances.space import Space


class Exemplars(NamedTuple):
    """Some `rows` and their `labels`. Each lends its label as far as its `reach`, which may be one for all."""

    rows: Space
    labels: np.ndarray
    reach: float | np.ndarray = np.inf

    def vote(self, new: Space, voters: int = 1, n_jobs: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The label of each new row's nearest exemplar, or -1 beyond its reach, and its share of the `voters`."""
        if not self.rows.n:
            return np.full(new.n, -1), np.zeros(new.n)
        distances, nearest = nearest_neighbours(self.rows, min(voters, self.rows.n), new, n_jobs)
        votes, reach = self.labels[nearest], np.broadcast_to(self.reach, self.rows.n)[nearest[:, 0]]
        chosen = np.where(distances[:, 0] <= reach, votes[:, 0], -1)
        return chosen, (votes == chosen[:, None]).mean(axis=1)
