"""A fitted latent class model, and what it says about rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from covey.cluster.centres import rows_of
from covey.cluster.latent.blocks import BLOCK_ROWS, expected, log_factorials
from covey.cluster.latent.kernels import tabulate
from covey.engine.checks import check_choice, malformed
from covey.engine.jit import frozen
from covey.engine.rows import Block, LocalRows, Rows
from covey.engine.simd import F64

KINDS = ("continuous", "count", "ordinal", "nominal")  # in the order of the kernels' codes
NUMBER_WIDTHS = {"continuous": 2, "count": 1}


class LatentScores(NamedTuple):
    """How well latent classes fit some rows. For the three criteria, lower is better.

    `entropy` is that of the memberships, summed over the rows. `relative_entropy` turns it into a score from 0,
    where the classes cannot be told apart, to 1, where every row's class is certain.
    """

    log_likelihood: float
    aic: float
    bic: float
    icl: float
    entropy: float
    relative_entropy: float


@dataclass(frozen=True, eq=False)
class LatentModel:
    """Classes within which the columns are independent.

    `parameters` has a column for each class. The first row holds the weights. Then each of the table's columns
    has as many rows as `widths` says: a mean and a variance if it is continuous, a Poisson rate if it is a
    count, and otherwise each level's probability. NaN is a missing value, and so is a negative count and any
    code that is not a level's. A column counts as many times as its entry in `powers` says.

    >>> model = LatentModel(["nominal"], [2], np.array([[0.5, 0.5], [0.9, 0.1], [0.1, 0.9]]))
    >>> model.memberships([[1], [-1]])
    array([[0.1, 0.9], [0.5, 0.5]])
    """

    kinds: list[str]
    widths: list[int]
    parameters: np.ndarray
    powers: np.ndarray | None = None

    def __post_init__(self) -> None:
        if (
            len(self.kinds) != len(self.widths)
            or min(self.widths, default=0) < 1
            or self.parameters.shape[:-1] != (1 + sum(self.widths),)
            or self.parameters.size == 0
            or (self.powers is not None and self.powers.shape != (len(self.kinds),))
            or any(
                NUMBER_WIDTHS.get(check_choice("type", kind, KINDS), width) != width
                for kind, width in zip(self.kinds, self.widths, strict=True)
            )
        ):
            raise malformed("LatentModel")

    @property
    def weights(self) -> np.ndarray:
        """Each class's share of the rows."""
        return self.parameters[0]

    @property
    def columns(self) -> list[np.ndarray]:
        """Each column's parameters, with a row for each class."""
        return np.split(self.parameters[1:].T, np.cumsum(self.widths[:-1], dtype=np.intp), axis=1)

    @cached_property
    def n_parameters(self) -> int:
        """The number of free parameters. A level that no row has does not count."""
        k = len(self.weights)
        count, used = k - 1, np.count_nonzero(self.parameters, axis=1) > 0
        for kind, _, first, _, width in self._layout.tolist():
            free = int(used[first : first + width].sum()) - 1
            count += {"nominal": k * free, "ordinal": free + (k - 1) * (free > 0)}.get(KINDS[kind], k * width)
        return count

    def take(self, classes: np.ndarray) -> "LatentModel":
        """The model of only these classes, in this order."""
        parameters = self.parameters[:, classes]
        parameters[0] /= parameters[0].sum()
        return LatentModel(self.kinds, self.widths, parameters, self.powers)

    def predict(self, X: np.ndarray | Rows) -> np.ndarray:
        """Each row's most probable class."""
        return self._rows(X).apply(_labels, *self._tables)

    def memberships(self, X: np.ndarray | Rows) -> np.ndarray:
        """Each row's probability of being in each class."""
        return self._rows(X).apply(_memberships, *self._tables)

    def log_density(self, X: np.ndarray | Rows) -> np.ndarray:
        """The logarithm of the likelihood of each row's known values."""
        return self._rows(X).apply(_log_density, *self._tables)

    def scores(self, X: np.ndarray | Rows) -> LatentScores:
        """The log-likelihood of the rows, and the criteria that follow from it."""
        k, free = len(self.weights), self.n_parameters
        n, likelihood, certainty, entropy = self._rows(X).reduce(_totals, *self._tables).tolist()
        bic = free * math.log(n) - 2 * likelihood
        relative = 1 - entropy / (n * math.log(k)) if k > 1 else 1.0
        return LatentScores(likelihood, 2 * (free - likelihood), bic, bic - 2 * certainty, entropy, relative)

    @cached_property
    def _layout(self) -> np.ndarray:
        return layout_of(self.kinds, self.widths)

    @property
    def _tables(self) -> tuple[np.ndarray, np.ndarray, int]:
        parameters = np.array(self.parameters, np.float64, order="C")
        return self._layout, terms_of(self._layout, self.powers, parameters), len(self.weights)

    def _rows(self, X: np.ndarray | Rows) -> Rows:
        return as_blocks(X, len(self.kinds))


def layout_of(kinds: Sequence[str], widths: Sequence[int]) -> np.ndarray:
    """Where the kernels find each column's values, parameters and terms."""
    codes, columns = [KINDS.index(kind) for kind in kinds], np.arange(len(kinds))
    first = 1 + np.cumsum(widths) - widths
    layout = np.column_stack([codes, columns, first, first + columns, widths])
    return frozen(layout[np.argsort(codes, kind="stable")], np.intp)


def terms_of(layout: np.ndarray, powers: np.ndarray | None, parameters: np.ndarray) -> np.ndarray:
    """The parameters as the E-step reads them."""
    terms = np.zeros((len(parameters) + len(layout), -(-parameters.shape[1] // F64) * F64))
    tabulate(layout, frozen(np.ones(len(layout)) if powers is None else powers), parameters, terms)
    return terms


def as_blocks(X: np.ndarray | Rows, n_columns: int, weight: np.ndarray | None = None) -> Rows:
    """A matrix in blocks that suit these kernels, or `Rows` as they are."""
    rows = rows_of(X, n_columns)
    if rows is X or not isinstance(rows, LocalRows):
        return rows
    return LocalRows(rows.X, rows.weight if weight is None else frozen(weight), min_block_rows=BLOCK_ROWS)


def _labels(block: Block, *model: Any) -> np.ndarray:
    return expected(block, *model)[0].argmax(axis=1)


def _memberships(block: Block, *model: Any) -> np.ndarray:
    return expected(block, *model)[0]


def _log_density(block: Block, layout: np.ndarray, terms: np.ndarray, k: int) -> np.ndarray:
    return expected(block, layout, terms, k)[1] - log_factorials(block, layout)


def _totals(block: Block, layout: np.ndarray, terms: np.ndarray, k: int) -> np.ndarray:
    """The weight, and weighted sums of the log density, the log of the top membership, and the entropy."""
    shares, density = expected(block, layout, terms, k)
    logs = np.log(np.add(shares.T, 1e-300, order="C"))
    parts = (
        1.0,
        density - log_factorials(block, layout),
        logs.max(axis=0),
        -np.einsum("ic,ci->i", shares, logs),
    )
    return np.array([(block.weight * part).sum() for part in parts])
