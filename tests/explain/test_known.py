import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics

from covey.explain.known import compare_known
from covey.tables.read import load_table
from covey.text import InputError


def compare(known, labels):
    return compare_known(load_table(pl.DataFrame({"known": known, "x": range(len(known))})), labels, "known")


def test_matches_pandas_and_scikit_learn_without_the_missing_values():
    rng = np.random.default_rng(0)
    labels = rng.integers(-1, 3, 300)
    known = pd.Series(np.where(rng.random(300) < 0.6, labels, 1) + 1.0).mask(rng.random(300) < 0.1)
    found = compare(known.to_numpy(), labels)

    kept = known.notna()
    crossed = pd.crosstab(labels, known).loc[found.clusters, list(map(float, found.levels))]
    assert found.clusters == [0, 1, 2, -1]
    assert found.rows == kept.sum() == found.counts.sum()
    np.testing.assert_array_equal(found.counts, crossed)
    pair = known[kept], labels[kept]
    assert found.indices["adjusted_rand"] == pytest.approx(metrics.adjusted_rand_score(*pair))
    assert found.indices["nmi"] == pytest.approx(metrics.normalized_mutual_info_score(*pair))
    assert json.loads(json.dumps(found.to_dict()))["counts"] == found.counts.tolist()


def test_rare_levels_are_pooled_in_the_cross_table_only():
    known, labels = np.arange(1000) // 2, np.arange(1000) // 500
    found = compare([f"g{group}" for group in known], labels)
    assert found.levels[-1] == "(other)"
    assert len(found.levels) < 40
    assert found.counts.sum(axis=1).tolist() == [500, 500]
    assert found.indices["rand"] == pytest.approx(metrics.rand_score(known, labels))


def test_an_empty_column_is_refused():
    with pytest.raises(InputError, match="'known' is empty"):
        compare(pl.Series([None] * 4, dtype=pl.String), [0, 0, 1, 1])
