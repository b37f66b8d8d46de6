"""From each older format to the next. A migration works on plain JSON, so no later renaming can break it."""

from collections.abc import Callable
from typing import Any

Json = dict[str, Any]


def _from_format_1(model: Json) -> None:
    """Format 1 had the field names of covey 0.1's classes, and some fields that no prediction needs."""
    preparation, predictor = model["preparation"], model["labeller"]
    _rename(model, screen="outlier_screen", labeller="predictor")
    _rename(model["outlier_screen"], outposts="far_groups", reach="radius")
    _rename(preparation["scaling"], knee="log_origin", reach="log_scale")
    _rename(predictor, lens="projection", reach="radius")
    for column in preparation["columns"]:
        del column["missing"], column["reason"]
    if "metric" in predictor:
        del predictor["metric"]["names"]
    for rule in predictor["rules"]["rules"] if "rules" in predictor else ():
        for condition in rule["conditions"]:
            _rename(condition, gaps="if_missing")


def _rename(record: Json, **names: str) -> None:
    record.update({new: record.pop(old) for old, new in names.items() if old in record})


# What turns a model of each format into one of the next, in place.
MIGRATIONS: dict[int, Callable[[Json], None]] = {1: _from_format_1}
