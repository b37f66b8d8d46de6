"""The latent class estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin

from covey.cluster.base import require_distinct
from covey.cluster.inputs import as_columns, check_columns, check_weights, warn_unconverged
from covey.cluster.latent.blocks import BLOCK_ROWS
from covey.cluster.latent.coding import Coding
from covey.cluster.latent.em import EM
from covey.cluster.latent.model import LatentScores
from covey.distances.columns import Columns, is_frame, take_rows
from covey.engine.checks import RandomState, check_integer, check_number, generator
from covey.engine.rows import Block, LocalRows, Rows, is_dask


class LatentClasses(DensityMixin, BaseEstimator):
    """A mixture of classes within which the columns are independent, fitted by expectation-maximisation.

    A missing value, or a level not seen in `fit`, is left out of its row's likelihood. `X` may be an array, a list
    of rows, a data frame, or a Dask array or data frame, for which labels are lazy.

    Parameters
    ----------
    n_components : int
    n_init : int
        Random starts. Several race, and the most likely is then refined by dropping and splitting classes.
    max_iter, tol : int, float
        The most steps of a run. It stops sooner if the mean log-likelihood changes by less than `tol`.
    types : one type for all columns, a list, or a dict by name or position, optional
        "nominal" gives each class a probability for each level. "ordinal" gives it one shift along the levels (an
        adjacent-category logit model), "count" a Poisson rate, and "continuous" a normal mean and variance. By
        default, ordered categories are ordinal, and text, flags and other categories are nominal. So are numbers
        with two distinct values, or up to ten that occur five times each on average. The rest are continuous.
    prior : float
        So many imaginary rows, which look like the whole table, are shared among the classes. They keep
        probabilities off 0. The default is none, for maximum likelihood.
    min_variance : one number, a list, or a dict by name or position, optional
        The least variance of a continuous column within a class. By default it is that of the column's rounding.
    random_state, n_jobs
        The seed, and the number of threads.

    Attributes
    ----------
    weights_ : each class's share of the rows, from the largest down.
    types_, categories_ : each column's type, and its levels or None.
    parameters_ : for each column, a row a class: its levels' probabilities, its rate, or its mean and variance.
    log_likelihood_, lower_bound_ : the log-likelihood of the fitted rows, in all and on average.
    labels_, n_parameters_, n_iter_, converged_
    model_ : the fitted `LatentModel`.

    Examples
    --------
    >>> rows = [["yes", 0.0], ["yes", 1.0], ["yes", None], ["no", 10.0], ["no", 12.0]]
    >>> classes = LatentClasses(2, random_state=0).fit(rows)
    >>> classes.labels_, classes.parameters_[1].round(3)
    (array([0, 0, 0, 1, 1]), array([[ 0.5 ,  0.333], [11.  ,  1.  ]]))
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        n_init: int = 10,
        max_iter: int = 1000,
        tol: float = 1e-8,
        types: Any = None,
        prior: float = 0.0,
        min_variance: Any = None,
        random_state: RandomState = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.types = types
        self.prior = prior
        self.min_variance = min_variance
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the classes. A row of weight 2 counts as two rows."""
        k, n_init = check_integer("n_components", self.n_components), check_integer("n_init", self.n_init)
        max_iter, tol = check_integer("max_iter", self.max_iter), check_number("tol", self.tol, minimum=0)
        prior, rng = check_number("prior", self.prior, minimum=0), generator(self.random_state)
        columns = as_columns(self, X, reset=True, mixed=True)
        coding = self._coding = self._fit_coding(X, columns, sample_weight)
        rows = self._rows(X, columns, sample_weight)
        require_distinct(rows, k)
        em = EM(rows, coding.kinds, prior, self._floors(columns), coding.widths)
        fit = em.run([em.from_random(k, rng) for _ in range(n_init if k > 1 else 1)], max_iter, tol)
        if n_init > 1:
            fit = em.refine(fit, rng, max_iter, tol)
        if not fit.converged:
            warn_unconverged(self, max_iter)
        self.model_ = model = fit.model.take(np.argsort(-fit.model.weights.round(9), kind="stable"))
        self.weights_, self.parameters_, self.n_parameters_ = model.weights, model.columns, model.n_parameters
        self.types_ = coding.kinds
        self.categories_ = [None if levels is None else list(levels.values()) for levels in coding.levels]
        self.log_likelihood_, self.n_iter_, self.converged_ = (
            fit.scores.log_likelihood,
            fit.n_iter,
            fit.converged,
        )
        self.lower_bound_ = self.log_likelihood_ / em.mass
        self.labels_ = model.predict(rows)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit the classes, and return each row's most probable one."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Any) -> Any:
        """Each row's most probable class."""
        rows = self._new_rows(X)
        return self.model_.predict(rows)

    def predict_proba(self, X: Any) -> Any:
        """Each row's probability of being in each class."""
        rows = self._new_rows(X)
        return self.model_.memberships(rows)

    def score_samples(self, X: Any) -> Any:
        """The log-likelihood of each row's known values."""
        rows = self._new_rows(X)
        return self.model_.log_density(rows)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        rows = self._new_rows(X, sample_weight)
        return self.model_.scores(rows).log_likelihood / rows.reduce(_mass)

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """Akaike's information criterion. Lower is better."""
        return self._scores(X, sample_weight).aic

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """The Bayesian information criterion. Lower is better."""
        return self._scores(X, sample_weight).bic

    def icl(self, X: Any, sample_weight: Any = None) -> float:
        """The BIC plus a penalty on doubtful assignments, as in `GaussianMixture`. Lower is better."""
        return self._scores(X, sample_weight).icl

    def entropy(self, X: Any, sample_weight: Any = None) -> float:
        """The entropy of the memberships, summed over the rows. It is 0 if every row's class is certain."""
        return self._scores(X, sample_weight).entropy

    def relative_entropy(self, X: Any, sample_weight: Any = None) -> float:
        """How well the classes can be told apart, from 0 for not at all to 1 for perfectly."""
        return self._scores(X, sample_weight).relative_entropy

    def _fit_coding(self, X: Any, columns: Columns, sample_weight: Any) -> Coding:
        """Rows without weight have no say in the types and levels."""
        if is_dask(X):
            return Coding.fit(X, columns, self.types, np.inf)
        weight = check_weights(sample_weight, columns.shape[0])
        if not weight.all():
            X = X if is_frame(X) or isinstance(X, np.ndarray) else np.array(X, dtype=object)
            columns = check_columns(self, take_rows(X, np.flatnonzero(weight)), None, mixed=True)
        return Coding.fit(X, columns, self.types, max(weight.sum(), columns.shape[0]))

    def _floors(self, columns: Columns) -> list[float]:
        given = (
            [self.min_variance] * columns.shape[1] if np.isscalar(self.min_variance) else self.min_variance
        )
        return [
            np.nan if floor is None else check_number("min_variance", floor, above=0)
            for floor in columns.spread("min_variance", given, None)
        ]

    def _scores(self, X: Any, sample_weight: Any) -> LatentScores:
        rows = self._new_rows(X, sample_weight)
        return self.model_.scores(rows)

    def _new_rows(self, X: Any, sample_weight: Any = None) -> Rows:
        return self._rows(X, as_columns(self, X, reset=False, mixed=True), sample_weight)

    def _rows(self, X: Any, columns: Columns, weight: Any) -> Rows:
        if is_dask(X):
            from covey.engine.distributed import DaskRows

            return DaskRows(X, weight, self._coding.encode, columns.shape[1])
        weight = check_weights(weight, columns.shape[0])
        return LocalRows(self._coding.encode(columns), weight, self.n_jobs, min_block_rows=BLOCK_ROWS)


def _mass(block: Block) -> float:
    return float(block.weight.sum())
