"""The Gaussian mixture estimator."""

from dataclasses import replace
from itertools import cycle
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted

from covey.cluster.base import require_distinct
from covey.cluster.centres import check_shape, starting_centres
from covey.cluster.inputs import as_rows, warn_unconverged
from covey.cluster.mixture.em import MixtureEM
from covey.cluster.mixture.model import Mixture, Scores, covariance_shape
from covey.engine.checks import RandomState, check_choice, check_integer, check_number, generator
from covey.engine.rows import Rows
from covey.text import InputError, say

_STARTS = {"kmeans": "kmeans", "k-means++": "k-means++", "random_from_data": "random", "random": None}


class GaussianMixture(DensityMixin, BaseEstimator):
    """A mixture of Gaussians, fitted by expectation-maximisation.

    Parameters
    ----------
    n_components : int
    covariance_type : {"full", "tied", "diag", "spherical"}
    tol : float
        Stop when the mean log-likelihood changes by less.
    reg_covar : float, optional
        Added to every variance. By default it follows each column's scale.
    max_iter, n_init : int
        The most steps of a run, and the number of runs, of which the most likely is kept.
    init_params : {"kmeans", "k-means++", "random_from_data", "random"}
    weights_init, means_init, precisions_init : array, optional
        The start. Given means alone, the rest comes from the rows nearest to each.
    random_state, warm_start, verbose, verbose_interval
        As in scikit-learn. With `verbose`, the log-likelihoods are printed after each run.
    n_jobs : int, optional
        Threads. The default is every usable CPU.

    Attributes
    ----------
    weights_, means_, covariances_, precisions_, precisions_cholesky_
    converged_, n_iter_, lower_bound_, lower_bounds_
        As in scikit-learn.
    labels_ : each row's most probable component.
    model_ : the fitted `Mixture`.

    Examples
    --------
    >>> mixture = GaussianMixture(2, means_init=[[0], [9]]).fit([[0], [1], [10], [11]])
    >>> mixture.labels_, mixture.means_.ravel()
    (array([0, 0, 1, 1]), array([ 0.5, 10.5]))
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float | None = None,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: RandomState = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the mixture. A row of weight 2 counts as two rows."""
        k, n_init = check_integer("n_components", self.n_components), check_integer("n_init", self.n_init)
        max_iter, tol = check_integer("max_iter", self.max_iter, 0), check_number("tol", self.tol, minimum=0)
        floor = None if self.reg_covar is None else check_number("reg_covar", self.reg_covar, minimum=0)
        interval = check_integer("verbose_interval", self.verbose_interval)
        check_choice("init_params", self.init_params, _STARTS)
        resume = self.warm_start and len(getattr(self, "weights_", ())) == k
        rows = as_rows(self, X, sample_weight, reset=not resume)
        require_distinct(rows, k)
        em, rng = MixtureEM(rows, self.covariance_type, floor), generator(self.random_state)
        fits = []
        for run in range(1 if resume or self.means_init is not None else n_init):
            start, bound = (
                (self.model_, self.lower_bound_) if resume else (self._start(em, k, rng, run), -np.inf)
            )
            fits.append(em.run(start, max_iter, tol, bound))
            for step in range(0, len(fits[-1].lower_bounds) if self.verbose else 0, interval):
                print(f"Run {run}, step {step}: mean log-likelihood {fits[-1].lower_bounds[step]:.6g}")
        best = max(fits, key=lambda fit: fit.lower_bounds[-1:])
        if max_iter and not best.converged:
            warn_unconverged(self, max_iter)
        model = best.model
        self.weights_, self.means_, self.covariances_ = model.weights, model.means, model.covariances
        self.precisions_cholesky_, self.precisions_ = _precisions(model)
        self.converged_, self.lower_bounds_ = best.converged, best.lower_bounds
        self.n_iter_: int = len(best.lower_bounds)
        self.lower_bound_: float = best.lower_bounds[-1] if best.lower_bounds else -np.inf
        self.labels_ = model.predict(rows)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit the mixture, and return each row's most probable component."""
        return self.fit(X, sample_weight=sample_weight).labels_

    @property
    def model_(self) -> Mixture:
        check_is_fitted(self)
        if hasattr(self, "covariances_"):
            covariances = np.asarray(self.covariances_, np.float64)
        else:  # rebuilt from the attributes that scikit-learn predicts with
            factors, matrices = (
                np.asarray(self.precisions_cholesky_),
                self.covariance_type in ("full", "tied"),
            )
            covariances = _covariances(
                factors @ factors.swapaxes(-2, -1) if matrices else factors**2, matrices
            )
        weights, means = (np.asarray(part, np.float64) for part in (self.weights_, self.means_))
        return Mixture(self.covariance_type, weights, means, covariances)

    def predict(self, X: Any) -> Any:
        """Each row's most probable component."""
        return self.model_.predict(self._rows(X))

    def predict_proba(self, X: Any) -> Any:
        """Each row's probability of coming from each component."""
        return self.model_.memberships(self._rows(X))

    def score_samples(self, X: Any) -> Any:
        """The logarithm of the density at each row."""
        return self.model_.log_density(self._rows(X))

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        rows = self._rows(X)
        return self.model_.scores(rows).log_likelihood / rows.n_rows

    def aic(self, X: Any) -> float:
        """Akaike's information criterion. Lower is better."""
        return self._scores(X).aic

    def bic(self, X: Any) -> float:
        """The Bayesian information criterion. Lower is better."""
        return self._scores(X).bic

    def icl(self, X: Any) -> float:
        """The BIC plus a penalty on doubtful assignments (Biernacki et al., 2000). Lower is better."""
        return self._scores(X).icl

    def sample(self, n_samples: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """Rows drawn from the mixture, and the component of each."""
        components, rng = self.model_.components, generator(self.random_state)
        counts = rng.multinomial(check_integer("n_samples", n_samples), self.weights_)
        parts = []
        for count, mean, whitener in zip(counts, components.means, cycle(components.whiteners)):
            white = rng.standard_normal((count, len(mean)))
            parts.append(
                mean + (white / whitener if len(whitener) == 1 else np.linalg.solve(whitener, white.T).T)
            )
        return np.concatenate(parts), np.repeat(np.arange(len(counts)), counts)

    def _n_parameters(self) -> int:
        """Private in scikit-learn too, but programs call it for criteria of their own."""
        return self.model_.n_parameters

    def _rows(self, X: Any) -> Rows:
        return as_rows(self, X, reset=False)

    def _scores(self, X: Any) -> Scores:
        return self.model_.scores(self._rows(X))

    def _start(self, em: MixtureEM, k: int, rng: np.random.Generator, run: int) -> Mixture:
        given = self._given(k, em.rows.n_columns)
        if len(given) == 3:
            return Mixture(self.covariance_type, **given)
        if "means" in given:
            start = em.from_centres(given["means"])
        elif init := _STARTS[self.init_params]:
            start = em.from_centres(starting_centres(em.rows, k, init, rng, run))
        else:
            start = em.from_random(k, int(rng.integers(2**32)))
        return replace(start, **given)

    def _given(self, k: int, d: int) -> dict[str, Any]:
        """The parts of the start that the user gave."""
        given = {}
        if self.weights_init is not None:
            weights = given["weights"] = check_shape("weights_init", self.weights_init, (k,))
            if weights.min() < 0 or not np.isclose(weights.sum(), 1):
                raise InputError(say("start.weights"))
        if self.means_init is not None:
            given["means"] = check_shape("means_init", self.means_init, (k, d))
        if self.precisions_init is not None:
            shape = covariance_shape(self.covariance_type, k, d)
            precisions = check_shape("precisions_init", self.precisions_init, shape)
            given["covariances"] = _covariances(precisions, self.covariance_type in ("full", "tied"))
        return given


def _covariances(precisions: np.ndarray, matrices: bool) -> np.ndarray:
    diagonals = precisions.diagonal(axis1=-2, axis2=-1) if matrices else precisions
    if diagonals.min() > 0:
        if not matrices:
            return 1 / precisions
        units = np.sqrt(diagonals[..., None] * diagonals[..., None, :])
        unitless = precisions / units
        if (
            np.allclose(unitless, unitless.swapaxes(-2, -1), atol=1e-6)
            and np.linalg.eigvalsh(unitless).min() > 0
        ):
            return np.linalg.inv(unitless) / units
    raise InputError(say("start.precisions"))


def _precisions(model: Mixture) -> tuple[np.ndarray, np.ndarray]:
    """The precisions' upper Cholesky factors, and the precisions."""
    if model.covariance_type in ("diag", "spherical"):
        return model.covariances**-0.5, 1 / model.covariances
    whiteners = model.components.whiteners[0 if model.covariance_type == "tied" else slice(None)]
    factors = whiteners.swapaxes(-2, -1).copy()
    return factors, factors @ whiteners
