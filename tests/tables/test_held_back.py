"""Bookkeeping, sampling weights, classes and outcomes describe the clusters, and do not decide them."""

from datetime import datetime, timedelta

import numpy as np
import pytest

import covey
from covey.tables.read import load_table
from covey.tables.schema.policy import choose_variables
from covey.tables.schema.use import Uses

N = 60
RNG = np.random.default_rng(0)
ANSWERS = {f"Q{at}": RNG.integers(1, 6, N) for at in range(1, 7)}
MEASURES = {name: RNG.normal(size=N) for name in ("width", "depth", "mass")}
TIMES = [datetime(2024, 3, 1) + timedelta(minutes=7 * at) for at in range(N)]
KINDS, SECONDS = RNG.choice(["a", "b"], N), RNG.integers(60, 900, N)


@pytest.mark.parametrize(
    ("table", "name", "values", "reason"),
    [
        (ANSWERS, "Timestamp", TIMES, "bookkeeping"),
        (ANSWERS, "StartDate", TIMES, "bookkeeping"),
        (ANSWERS, "Duration (in seconds)", SECONDS, "bookkeeping"),
        (ANSWERS, "所用时间", [f"{one}秒" for one in SECONDS], "bookkeeping"),
        (ANSWERS, "weight", RNG.uniform(0.4, 2.5, N), "sampling_weight"),
        (MEASURES, "wt", RNG.uniform(0.5, 1.5, N), "sampling_weight"),
        (MEASURES, "survey_weight", SECONDS, "sampling_weight"),
        (MEASURES, "Species", KINDS, "class"),
        (MEASURES, "Churn", KINDS, "likely_outcome"),
        (MEASURES, "是否流失", KINDS, "likely_outcome"),
        (ANSWERS, "weight", RNG.normal(70, 9, N), None),
        (MEASURES, "wt", RNG.uniform(1.5, 5.5, N), None),
        (MEASURES, "Timestamp", TIMES, "timestamp"),
        (MEASURES, "duration", SECONDS, None),
        (MEASURES, "response time", SECONDS, None),
        ({}, "label", KINDS, None),
    ],
)
def test_what_is_held_back(table, name, values, reason):
    read = load_table({**table, name: values})
    assert choose_variables(read).columns[name].left_out == (reason or "")
    assert name in choose_variables(read, Uses(weights={name: 1})).used


def test_a_column_that_is_held_back_is_profiled_and_recorded():
    found = covey.analyze({**MEASURES, "churn": KINDS}, k=2, method="kmeans")
    assert "churn" not in found.used and "churn" in found.profiles.importance
    assert "--outcome" in [decision.option for decision in found.decisions]
