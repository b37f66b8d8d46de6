"""With the method "rules", every output gives the rules that formed the clusters."""

import json

import numpy as np
import polars as pl

import covey


def test_the_summary_has_rules_that_part_new_rows_as_the_model_does(tmp_path):
    rng = np.random.default_rng(0)
    table, new = (pl.DataFrame(rng.normal(size=(400, 3)), schema=["a", "b", "c"]) for _ in range(2))
    folder = covey.analyze(table, method="rules", k=6).save(tmp_path)
    clusters = json.loads((folder / "summary.json").read_bytes())["profiles"]["clusters"]
    rules = [one["rule"]["text"].replace("≤", "<=").replace("≥", ">=") for one in clusters]
    for row, label in zip(new.iter_rows(named=True), covey.load(folder).predict(new), strict=True):
        assert np.flatnonzero([eval(rule, row) for rule in rules]).tolist() == [label]
