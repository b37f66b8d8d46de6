"""Latent classes, for as many steps as StepMix takes, each from a random start of its own."""

import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

import covey
from benchmarks.race import Race


def races() -> Iterator[Race]:
    yield latent("50,000 x 20 yes/no", 50_000, 20, "binary", target=20)
    yield latent("50,000 x 20 yes/no, a tenth missing", 50_000, 20, "binary_nan")
    yield latent("10,000 x 20 with five levels", 10_000, 20, "categorical")
    yield latent("10,000 x 10 numbers", 10_000, 10, "gaussian_diag")
    yield latent("300 x 8 yes/no", 300, 8, "binary")


def latent(name: str, n: int, d: int, measurement: str, k: int = 5, target: float = 1) -> Race:
    kind = "continuous" if measurement.startswith("gaussian") else "nominal"

    @cache
    def table() -> np.ndarray:
        rng = np.random.default_rng(0)
        usual = rng.uniform(0.1, 0.9, (k, d))[rng.integers(k, size=n)]
        trials = 4 if measurement == "categorical" else 1
        X = rng.normal(4 * usual) if kind == "continuous" else rng.binomial(trials, usual).astype(float)
        return np.where(rng.random(X.shape) < 0.1 * measurement.endswith("nan"), np.nan, X)

    def fit(model: Any) -> Any:
        with warnings.catch_warnings(action="ignore"):  # neither converges without a tolerance
            return model.set_params(n_components=k, n_init=1, max_iter=100, random_state=0).fit(table())

    def peer() -> Any:
        from stepmix.stepmix import StepMix

        return fit(StepMix(measurement=measurement, abs_tol=0, rel_tol=0, verbose=0, progress_bar=0))

    return Race(
        f"Latent classes, k = {k}, 100 steps, {name}",
        lambda: fit(covey.LatentClasses(types=kind, tol=0)),
        {"StepMix": peer},
        lambda ours, theirs: (
            f"mean log-likelihood {ours.score(table()):.4f} against {theirs.score(table()):.4f}"
        ),
        target,
    )
