"""The default screen for extreme rows."""

import numpy as np

from covey.engine.decision import Decision
from covey.prepare.prepared import Prepared


def find_outliers(prepared: Prepared, seed: int = 0) -> tuple[np.ndarray, Decision]:
    X = prepared.matrix[:, : prepared.n_numeric]
    mask = (np.abs(X - X.mean(axis=0)) > 8 * X.std(axis=0)).any(axis=1)
    return mask, Decision("Outliers", f"{mask.sum()} rows are extreme.", "--outliers keep")
