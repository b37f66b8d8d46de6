"""The saved model: what labels new rows, and how it is stored. It imports nothing from the rest of the analysis."""

from covey.analysis.model.archive import load
from covey.analysis.model.model import CHUNK_ROWS, Labelled, Model, renumber

__all__ = ["CHUNK_ROWS", "Labelled", "Model", "load", "renumber"]
