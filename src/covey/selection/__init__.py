"""How many clusters there are, and whether they are real."""

from covey.selection.choose import choose_k
from covey.selection.prediction import PredictionStrength, prediction_strength
from covey.selection.removal import ColumnStability, column_stability
from covey.selection.resampling import bootstrap_jaccard, stability
from covey.selection.results import KChoice, Stability

__all__ = [
    "ColumnStability",
    "KChoice",
    "PredictionStrength",
    "Stability",
    "bootstrap_jaccard",
    "choose_k",
    "column_stability",
    "prediction_strength",
    "stability",
]
