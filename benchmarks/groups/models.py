"""Gaussian mixtures and fuzzy c-means, from the same start and for as many steps as their peers."""

import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

import covey
from benchmarks import data
from benchmarks.race import Race

Maker = Callable[[], np.ndarray]

TABLES: dict[str, tuple[Maker, int]] = {
    "150 x 4, k = 3": (partial(data.groups, 150, 4, 3), 3),
    "5,000 x 2, k = 50": (partial(data.groups, 5000, 2, 50), 50),
    "uniform 20,000 x 10, k = 10": (partial(data.uniform, 20_000, 10), 10),
    "separated 20,000 x 10, k = 10": (partial(data.separated, 20_000, 10), 10),
    "duplicates 20,000 x 10, k = 10": (partial(data.duplicates, 20_000, 10), 10),
    "sorted 20,000 x 10, k = 10": (lambda: np.sort(data.groups(20_000, 10), axis=0), 10),
    "wide 3,000 x 300, k = 5": (partial(data.groups, 3000, 300, 5), 5),
    "digits 1,797 x 64, k = 10": (data.real, 10),
}


def races() -> Iterator[Race]:
    large, middling = cache(partial(data.groups, 200_000, 10)), cache(partial(data.groups, 20_000, 10))
    yield mixture("200,000 x 10, k = 10", large, 10, target=10)
    yield fuzzy("200,000 x 10, k = 10", large, 10, target=15)
    for covariance_type in ("tied", "diag", "spherical"):
        yield mixture("20,000 x 10, k = 10", middling, 10, covariance_type, target=2)
    yield fuzzy("20,000 x 10, k = 10", middling, 10, m=1.5, target=2)
    for name, (make, k) in TABLES.items():
        yield mixture(name, cache(make), k)
        yield fuzzy(name, cache(make), k)
    for name in ("150 x 4, k = 3", "digits 1,797 x 64, k = 10"):
        yield default_mixture(name, cache(TABLES[name][0]), TABLES[name][1])


def _centres(X: np.ndarray, k: int) -> np.ndarray:
    """Points close to rows, since on a row scikit-fuzzy puts a small number in place of the distance."""
    return 0.9 * X[np.random.default_rng(0).choice(len(X), k, replace=False)] + 0.1 * X[:1000].mean(axis=0)


def mixture(name: str, make: Maker, k: int, covariance_type: str = "full", target: float = 1) -> Race:
    from sklearn.mixture import GaussianMixture

    @cache
    def settings() -> dict:
        d = make().shape[1]
        unit = {"full": np.tile(np.eye(d), (k, 1, 1)), "tied": np.eye(d), "diag": np.ones((k, d))}
        return {
            "covariance_type": covariance_type,
            "weights_init": np.full(k, 1 / k),
            "means_init": _centres(make(), k),
            "precisions_init": unit.get(covariance_type, np.ones(k)) / make().var(),
        }

    def fit(estimator: type) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):  # neither converges with tol=0
            return estimator(k, reg_covar=1e-6, max_iter=20, tol=0, **settings()).fit(make()).means_

    return Race(
        f"Mixture, {covariance_type}, 20 steps, {name}",
        lambda: fit(covey.GaussianMixture),
        {"scikit-learn": lambda: fit(GaussianMixture)},
        partial(np.allclose, atol=1e-6),
        target,
    )


def default_mixture(name: str, make: Maker, k: int) -> Race:
    from sklearn.mixture import GaussianMixture

    return Race(
        f"Mixture, own start, reg_covar=1e-6, {name}",
        lambda: covey.GaussianMixture(k, reg_covar=1e-6, random_state=0).fit(make()).lower_bound_,
        {"scikit-learn": lambda: GaussianMixture(k, random_state=0).fit(make()).lower_bound_},
        lambda ours, theirs: f"mean log-likelihood {ours:.3f} against {theirs:.3f}",
    )


def fuzzy(name: str, make: Maker, k: int, m: float = 2.0, target: float = 1) -> Race:
    from skfuzzy.cluster import cmeans

    @cache
    def start() -> np.ndarray:
        """scikit-fuzzy starts from memberships: those of our starting centres."""
        return (
            covey.FuzzyCMeans(k, m=m, init=_centres(make(), k), max_iter=0).fit(make()).memberships_.T.copy()
        )

    return Race(
        f"Fuzzy c-means, m = {m:g}, 30 steps, {name}",
        lambda: (
            covey.FuzzyCMeans(k, m=m, init=_centres(make(), k), max_iter=30, tol=0).fit(make()).memberships_
        ),
        {"scikit-fuzzy": lambda: cmeans(make().T, k, m, error=0, maxiter=30, init=start())[1].T},
        partial(np.allclose, atol=1e-6),
        target,
    )
