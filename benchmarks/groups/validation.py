"""Indices, choosing k and stability, against scikit-learn and R."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import covey
from benchmarks import data
from benchmarks.race import Race

TABLES = {
    "30,000 x 10": (lambda: data.groups(30_000, 10), 8),
    "uniform 10,000 x 2": (lambda: data.uniform(10_000, 2), 2),
    "duplicates 10,000 x 10": (lambda: data.duplicates(10_000, 10), 2),
    "wide 5,000 x 512": (lambda: data.groups(5_000, 512), 1),
    "digits": (data.real, 1),
    "200 x 13": (lambda: data.groups(200, 13), 1),
}


def races() -> Iterator[Race]:
    yield from _scikit_learn()
    if shutil.which("Rscript"):
        yield from _r()
    else:
        print("Rscript is not on the PATH, so NbClust and clusterboot are left out.", file=sys.stderr)


def _scikit_learn() -> Iterator[Race]:
    from sklearn import metrics

    def race(job: str, name: str, arguments: Callable[[], Any], target: float, **params: Any) -> Race:
        def run(library: Any) -> float:
            return getattr(library, name)(*arguments(), **params)

        peers = {"scikit-learn": partial(run, metrics)}
        return Race(job, partial(run, covey.metrics), peers, lambda a, b: bool(np.isclose(a, b)), target)

    for name, (make, target) in TABLES.items():
        yield race(f"Silhouette, {name}", "silhouette_score", _labelled(make), target)
    table = _labelled(lambda: data.groups(10_000, 10))
    yield race("Silhouette, Manhattan, 10,000 x 10", "silhouette_score", table, 2, metric="manhattan")
    table = _labelled(lambda: data.groups(1_000_000, 16))
    yield race("Calinski-Harabasz, 1,000,000 x 16", "calinski_harabasz_score", table, 2)
    yield race("Davies-Bouldin, 1,000,000 x 16", "davies_bouldin_score", table, 2)
    labelings = cache(lambda: np.random.default_rng(0).integers(10, size=(2, 1_000_000)))
    yield race("Adjusted Rand, 1,000,000 rows", "adjusted_rand_score", labelings, 2)
    yield race("NMI, 1,000,000 rows", "normalized_mutual_info_score", labelings, 2)


def _labelled(make: Callable[[], np.ndarray]) -> Callable[[], tuple[np.ndarray, np.ndarray]]:
    """The table with its k-means labels, made on first use."""
    return cache(lambda: (X := make(), covey.KMeans(10, random_state=0).fit_predict(X)))


def _r() -> Iterator[Race]:
    small, large = data.groups(1_000, 8), data.groups(5_000, 8)
    small -= small.mean(axis=0)  # NbClust takes centred columns for granted

    nbclust = "NbClust::NbClust(X, min.nc = 2, max.nc = 15, method = '{}', index = 'all')$Best.nc[1, ]"
    for method, estimator in (("kmeans", covey.KMeans()), ("ward.D2", covey.AgglomerativeClustering())):
        yield Race(
            f"26 indices, k = 2..15, 1,000 x 8, {method}",
            partial(covey.choose_k, small, estimator),
            {"NbClust": partial(_run_r, small, f"as.list({nbclust.format(method)})")},
            _same_picks,
            100,
        )
    clusterboot = "fpc::clusterboot(X, B = 100, clustermethod = fpc::kmeansCBI, k = 10, runs = 10, seed = 1)"
    settings = {
        "default": {},
        "10 starts": {"n_init": 10},
        "10 plain starts": {"n_init": 10, "algorithm": "lloyd"},
    }
    for name, starts in settings.items():
        yield Race(
            f"100 resamples of k-means ({name}), 5,000 x 8",
            partial(covey.stability, large, covey.KMeans(10, **starts)),
            {"clusterboot": partial(_run_r, large, f"{clusterboot}$bootmean")},
            lambda ours, theirs: f"mean Jaccard {ours.jaccard.mean():.3f} against {np.mean(theirs):.3f}",
            10,
        )


def _same_picks(ours: Any, theirs: dict[str, int]) -> str:
    same = sum(ours.picks.get(name.lower()) == k for name, k in theirs.items())
    return f"{same} of {len(ours.picks)} picks agree"


def _run_r(X: np.ndarray, expression: str) -> Any:
    """The value of an R expression in `X`. Starting R is part of its time."""
    with tempfile.TemporaryDirectory() as folder:
        X.tofile(Path(folder, "X"))
        script = (
            f"pdf(NULL); X <- matrix(readBin('X', 'double', {X.size}), {len(X)}, byrow = TRUE);"
            f"jsonlite::write_json({expression}, 'answer', auto_unbox = TRUE)"
        )
        subprocess.run(["Rscript", "-e", script], cwd=folder, check=True, capture_output=True)
        return json.loads(Path(folder, "answer").read_text(encoding="utf-8"))
