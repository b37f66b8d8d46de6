"""Whole distance matrices against SciPy and the gower package."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np

import covey
from benchmarks import data
from benchmarks.race import Race


def _close(ours: np.ndarray, theirs: np.ndarray) -> bool:
    return np.allclose(ours[::7], theirs[::7], rtol=1e-10, atol=1e-13)


def _against_scipy(metric: str, table: str, make: Any, target: float = 1.0, **params: Any) -> Race:
    from scipy.spatial.distance import pdist

    X = cache(make)
    return Race(
        f"pdist {metric}{''.join(f' {key} = {value}' for key, value in params.items())}, {table}",
        lambda: covey.pdist(X(), metric, **params),
        {"SciPy": lambda: pdist(X(), metric, **params)},
        _close,
        target,
    )


def _gower(n: int, target: float) -> Race:
    import gower
    import pandas as pd
    from scipy.spatial.distance import squareform

    @cache
    def frame() -> Any:
        numbers, codes = data.mixed(n)
        words = pd.DataFrame(np.array(list("abcde"))[codes], dtype=object)
        return pd.concat([pd.DataFrame(numbers).add_prefix("x"), words.add_prefix("c")], axis=1)

    return Race(
        f"Gower, {n:,} mixed rows",
        lambda: covey.pdist(frame(), "gower"),
        {"gower": lambda: gower.gower_matrix(frame())},
        lambda ours, theirs: np.allclose(ours, squareform(theirs, checks=False), atol=1e-6),  # it is float32
        target,
    )


def races() -> Iterator[Race]:
    from scipy.spatial.distance import cdist

    for metric in ("euclidean", "canberra"):
        yield _against_scipy(metric, "10,000 x 32", partial(data.groups, 10_000, 32), 4)
    yield _gower(5000, 200)
    yield _gower(200, 1)
    medium = partial(data.groups, 3000, 32)
    for metric in ("cityblock", "chebyshev", "cosine"):
        yield _against_scipy(metric, "3,000 x 32", medium, 2)
    for p in (3, 1.5):
        yield _against_scipy("minkowski", "1,000 x 32", partial(data.groups, 1000, 32), 2, p=p)
    yield _against_scipy("jaccard", "3,000 x 256 flags", lambda: data.uniform(3000, 256) < 0.2, 2)
    yield _against_scipy("hamming", "3,000 x 32 codes", lambda: (5 * data.uniform(3000, 32)).astype(int), 2)
    yield _against_scipy("euclidean", "uniform 5,000 x 2", partial(data.uniform, 5000, 2))
    yield _against_scipy("euclidean", "wide 500 x 5,000", partial(data.groups, 500, 5000))
    yield _against_scipy("euclidean", "digits", data.real)
    yield _against_scipy("euclidean", "small 200 x 13", partial(data.groups, 200, 13))
    tall = cache(partial(data.groups, 200_000, 16))
    yield Race(
        "cdist euclidean, 200,000 x 16 to 8 rows",
        lambda: covey.cdist(tall(), tall()[:8]),
        {"SciPy": lambda: cdist(tall(), tall()[:8])},
        _close,
    )
