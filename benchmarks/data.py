"""The benchmark's tables, all seeded."""

import numpy as np


def groups(n: int, d: int, k: int = 10, *, spread: float = 2.0, dtype: type = np.float64) -> np.ndarray:
    """k overlapping Gaussian groups in min(d, 12) dimensions, mapped linearly into d, plus noise."""
    rng = np.random.default_rng(0)
    inner = min(d, 12)
    X = rng.normal(scale=spread, size=(k, inner))[rng.integers(k, size=n)] + rng.normal(size=(n, inner))
    if d > inner:
        X = X @ rng.normal(size=(inner, d)) / np.sqrt(inner)
    return (X + rng.normal(scale=0.3, size=(n, d))).astype(dtype)


def separated(n: int, d: int, k: int = 10) -> np.ndarray:
    """The same groups, far apart."""
    return groups(n, d, k, spread=30.0)


def uniform(n: int, d: int) -> np.ndarray:
    """No structure at all, which defeats most bounds."""
    return np.random.default_rng(0).random((n, d))


def duplicates(n: int, d: int, distinct: int = 500) -> np.ndarray:
    """A few rows, many times over."""
    return groups(distinct, d)[np.random.default_rng(1).integers(distinct, size=n)]


def real() -> np.ndarray:
    """The handwritten digits that ship with scikit-learn: 1,797 x 64 small integers."""
    from sklearn.datasets import load_digits

    return load_digits().data


def mixed(n: int, k: int = 6) -> tuple[np.ndarray, np.ndarray]:
    """Eight numeric columns, and six five-level categories (as codes) that lean on the same groups."""
    rng = np.random.default_rng(0)
    group = rng.integers(k, size=n)
    numbers = rng.normal(scale=2, size=(k, 8))[group] + rng.normal(size=(n, 8)) + rng.normal(0, 0.3, (n, 8))
    usual = rng.integers(5, size=(k, 6))[group]
    return numbers, np.where(rng.random((n, 6)) < 0.6, usual, rng.integers(5, size=(n, 6)))
