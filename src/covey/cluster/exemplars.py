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
        """The `count_votes` of each new row's nearest `voters`."""
        if not self.rows.n:
            return np.full(new.n, -1), np.zeros(new.n)
        found = nearest_neighbours(self.rows, min(voters, self.rows.n), new, n_jobs)
        return count_votes(self.labels, self.reach, *found)


def count_votes(
    labels: np.ndarray, reach: float | np.ndarray, distances: np.ndarray, nearest: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The label of each row's nearest exemplar, or -1 beyond its reach, and the share of the `nearest` with it."""
    votes, within = labels[nearest], distances[:, 0] <= np.broadcast_to(reach, len(labels))[nearest[:, 0]]
    chosen = np.where(within, votes[:, 0], -1)
    return chosen, (votes == chosen[:, None]).mean(axis=1)
