"""The less usual metrics, through `analyze` and the saved model."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import covey

RNG = np.random.default_rng(0)
GROUP = np.arange(90) % 2
COUNTS = RNG.poisson(np.array([[30, 20, 9, 0.02, 0.02, 5], [0.02, 0.02, 9, 20, 30, 5]])[GROUP])
# One group straddles the date line, where plain distances would cut it in two.
PLACES = {"lng": (RNG.normal(0, 2, 90) + np.where(GROUP, 0, 240)) % 360 - 180, "lat": RNG.normal(40, 2, 90)}


@pytest.mark.parametrize(
    "metric", ["braycurtis", "dice", "jensenshannon", "seuclidean", "mahalanobis", "haversine"]
)
def test_the_groups_are_found_and_the_saved_model_repeats_them(metric, tmp_path):
    table = pl.DataFrame(
        PLACES if metric == "haversine" else COUNTS[:, [0, 2]] if metric == "mahalanobis" else COUNTS
    )
    result = covey.analyze(table, metric=metric, method="kmedoids", k=2, outliers="keep")
    assert adjusted_rand_score(GROUP, result.labels) > 0.9
    np.testing.assert_array_equal(covey.load(result.save(tmp_path)).predict(table), result.labels)


@pytest.mark.parametrize(
    ("table", "metric", "message"),
    [
        (COUNTS, lambda u, v: 0, "cannot be saved"),
        (COUNTS, "haversine", "two columns of degrees"),
        (pl.DataFrame(PLACES).rename({"lng": "a", "lat": "b"}), "haversine", "latitude from -90"),
        (COUNTS - 1, "jensenshannon", "no negative value"),
    ],
)
def test_a_metric_that_does_not_suit_is_refused(table, metric, message):
    with pytest.raises(ValueError, match=message):
        covey.analyze(table, metric=metric, method="kmedoids", k=2)
