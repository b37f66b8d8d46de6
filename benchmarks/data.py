"""The benchmark's tables, all seeded."""

from typing import Any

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


def documents(n: int, words: int, length: int = 60, k: int = 50) -> Any:
    """Sparse tf-idf rows of `length` words each. Words follow Zipf's law, and a third come from a topic."""
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfTransformer

    rng = np.random.default_rng(0)
    drawn = (words ** rng.random((n, 3 * length))).astype(np.int64) - 1
    topical = (drawn + rng.integers(words, size=k)[rng.integers(k, size=n), None]) % words
    drawn = np.sort(np.where(rng.random(drawn.shape) < 1 / 3, topical, drawn))
    repeats = np.diff(drawn, prepend=-1) == 0
    kept = np.take_along_axis(drawn, np.argsort(repeats + rng.random(drawn.shape))[:, :length], axis=1)
    rows = np.repeat(np.arange(n), length)
    counts = sparse.csr_matrix((rng.geometric(0.6, n * length), (rows, kept.ravel())), (n, words))
    return TfidfTransformer().fit_transform(counts)
