"""A table after preparation: the arrays that clustering methods work on."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True, eq=False)
class Prepared:
    """Two pictures of the same rows.

    `matrix` is the Euclidean one, without missing values: `n_numeric` scaled numbers, each times the square root of
    its weight, and then weighted indicators of categories. `sources` names the table column behind each.

    `numbers()` and `codes` are the mixed one, for Gower's distance and k-prototypes. A code is -1 for a
    missing value or an unseen level, and an asymmetric column has 1 for present and 0 for absent.

    `names`, `roles` and `weights` describe the `n_numeric` numbers and then the columns of `codes`.
    `missing` maps a number's position to the rows in which it was filled. `unseen` marks the rows with a level
    that the fit did not meet, unless it has a pool of rare levels to join.
    """

    matrix: np.ndarray
    sources: tuple[str, ...]
    n_numeric: int
    codes: np.ndarray
    names: tuple[str, ...]
    roles: tuple[str, ...]
    weights: np.ndarray
    missing: dict[int, np.ndarray]
    unseen: np.ndarray

    def numbers(self) -> np.ndarray:
        """A new array of the scaled numbers, unweighted, with NaN for missing values."""
        numbers = self.matrix[:, : self.n_numeric] / np.sqrt(self.weights[: self.n_numeric])
        for position, rows in self.missing.items():
            numbers[rows, position] = np.nan
        return numbers

    def incomplete(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows with a missing value or an unseen level, and which of their cells in `matrix` are known."""
        unknown = np.zeros((len(self.matrix), len(self.names)), dtype=bool)
        unknown[:, self.n_numeric :] = self.codes < 0
        for position, rows in self.missing.items():
            unknown[rows, position] = True
        rows, place = np.flatnonzero(unknown.any(axis=1)), {name: at for at, name in enumerate(self.names)}
        return rows, ~unknown[rows][:, [place[name] for name in self.sources]]

    def take(self, indices: np.ndarray) -> "Prepared":
        """The rows at these positions, or where this mask is true."""
        rows = np.arange(len(self.matrix))[indices]
        missing = {at: np.isin(rows, own, kind="table").nonzero()[0] for at, own in self.missing.items()}
        matrix, codes, unseen = self.matrix[rows], self.codes[rows], self.unseen[rows]
        return replace(self, matrix=matrix, codes=codes, missing=missing, unseen=unseen)
