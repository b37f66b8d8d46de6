"""Writes stepmix.json: StepMix's best fit to a weighted table of numbers and categories with missing values.

Run from this folder, with the `bench` extra, as: python stepmix_answers.py
"""

import json
from pathlib import Path

import numpy as np


def main() -> None:
    from stepmix.stepmix import StepMix

    rng = np.random.default_rng(0)
    group = rng.choice(3, 250, p=[0.5, 0.3, 0.2])
    numbers = rng.normal(rng.normal(0, 2, (3, 2))[group], rng.uniform(0.5, 1.5, (3, 2))[group]).round(3)
    flags = rng.random((250, 3)) < rng.uniform(0.1, 0.9, (3, 3))[group]
    X = np.column_stack([numbers, flags, rng.binomial(3, rng.uniform(0.2, 0.8, (3, 2))[group])])
    X[rng.random(X.shape) < 0.1] = np.nan
    weight = rng.integers(1, 4, 250)
    repeated = np.repeat(X, weight, axis=0)
    parts = {"gaussian_diag_nan": 2, "binary_nan": 3, "categorical_nan": 2}
    measurement = {name: {"model": name, "n_columns": count} for name, count in parts.items()}
    settings = {"n_init": 10, "max_iter": 5000, "abs_tol": 1e-13, "verbose": 0, "progress_bar": 0}
    fit = StepMix(3, measurement=measurement, random_state=0, **settings).fit(repeated)
    order = np.argsort(-fit.weights_)
    answers = {
        "x": np.where(np.isnan(X), None, X).tolist(),
        "weight": weight.tolist(),
        "weights": fit.weights_[order].tolist(),
        "memberships": fit.predict_proba(X[:20])[:, order].tolist(),
        **{name: getattr(fit, name)(repeated) for name in ("score", "bic", "entropy", "relative_entropy")},
    }
    Path("stepmix.json").write_text(json.dumps(answers), encoding="utf-8")


if __name__ == "__main__":
    main()
