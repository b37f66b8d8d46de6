"""The groups that tables have are found, no others are, and the answer is steady."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

import covey
from benchmarks.choice.with_groups import planted
from covey.tables.read import DoubtWarning
from tests.analysis import examples


def without_groups(kind):
    rng = np.random.default_rng(0)
    normal = 0.6 * rng.normal(size=(800, 1)) + 0.8 * rng.normal(size=(800, 5))
    ratings, amounts = (3 + 1.2 * normal).round().clip(1, 5).astype(int), np.exp(8 + 0.4 * normal).round()
    return {
        "zeros": np.exp(3 + rng.normal(size=(800, 4)) / 2) * (rng.random((800, 4)) > 0.3),
        "repeated rows": np.repeat(normal[:160], 5, axis=0),
        "repeated ratings": np.repeat(ratings[:100], 8, axis=0),
        "partly rounded": np.where(rng.random((800, 3)) < 0.6, amounts[:, :3].round(-3), amounts[:, :3]),
        "flags": (normal > 0.3).astype(int),
        "one category as flags": np.c_[normal, np.eye(4)[rng.integers(4, size=800)]],
        "codes": np.where(rng.random((800, 5)) < 0.04, 9, ratings),
        "shares": rng.dirichlet([9, 9, 9, 9], 800),
        "missing": np.where(
            rng.random((800, 5)) < 0.25, np.nan, (3 + rng.normal(size=(800, 5))).round().clip(1, 5)
        ),
        "counts": rng.poisson(np.exp(0.5 + rng.normal(size=(800, 1)))),
    }[kind]


@pytest.mark.parametrize(
    "kind",
    [
        "zeros",
        "repeated rows",
        "repeated ratings",
        "partly rounded",
        "flags",
        "one category as flags",
        "codes",
        "shares",
        "missing",
        "counts",
    ],
)
def test_what_only_looks_like_structure_gets_slices(kind):
    found = covey.analyze(without_groups(kind))
    assert found.verdict == "none" and "no evidence" in found.headline
    sizes = np.bincount(found.labels[found.labels >= 0])
    assert (2 if "repeated" in kind else 3) <= found.k <= 8 and sizes.min() >= 0.08 * len(found.labels)


def test_slices_of_a_table_with_wild_values_still_divide_it():
    found = covey.analyze(np.random.default_rng(0).standard_t(2, (600, 2)), scale="zscore", outliers="keep")
    assert found.verdict == "none" and np.bincount(found.labels).max() <= 540


def test_copies_are_left_out_of_the_evidence_and_still_labelled():
    X, truth = examples.blobs()
    found = covey.analyze(np.repeat(X, 4, axis=0))
    assert len(found.evidence.rows) == len(X) and adjusted_rand_score(truth.repeat(4), found.labels) == 1
    assert [one.fields["count"] for one in found.decisions if one.code == "sample.copies"] == [3 * len(X)]


def test_a_random_category_in_flags_does_not_split_true_groups():
    X, truth = examples.blobs()
    found = covey.analyze(np.c_[X, np.eye(4)[np.random.default_rng(0).integers(4, size=len(X))]])
    assert found.verdict == "clear" and adjusted_rand_score(truth, found.labels) == 1


@pytest.mark.parametrize("seed", range(2000, 2009))
def test_planted_classes_are_found_nearly_as_well_as_the_true_model_finds_them(seed):
    example = planted(seed, rows=2000, k=3, ceiling=0.75)
    found = covey.analyze(example.table)
    assert found.k == 3 and found.verdict != "none"
    assert example.agreement(found.labels) > 0.93 * example.ceiling


def test_groups_with_no_dip_between_them_are_weak():
    example = planted(2000, rows=2000, k=3, ceiling=0.55)
    found = covey.analyze(example.table)
    assert found.verdict == "weak" and found.evidence.strength > found.evidence.simulated.max()


def test_a_group_that_holds_most_rows_is_not_cut_to_even_out_the_sizes():
    X, truth = examples.blobs((1700, 160, 100, 40), d=6)
    found = covey.analyze(X)
    assert adjusted_rand_score(truth, found.labels) == 1 and found.method == "kmeans"


def test_groups_in_one_column_alone_are_found_by_their_gap():
    rng = np.random.default_rng(0)
    found = covey.analyze(
        {"split": rng.normal(size=400) + 8 * (np.arange(400) % 2), "even": rng.normal(size=400)}
    )
    assert (found.k, found.verdict) == (2, "clear")
    assert found.evidence.strength < found.evidence.threshold and found.evidence.gap_strength > 3


def test_the_arms_of_a_spiral_are_found():
    X, truth = examples.spirals()
    assert adjusted_rand_score(truth, covey.analyze(X).labels) == 1


def test_the_seed_does_not_change_the_clusters_of_a_table_that_is_used_whole():
    first, second = (covey.analyze(TABLES["ratings"](), seed=seed) for seed in (0, 1))
    assert_array_equal(first.labels, second.labels)
    assert not np.array_equal(first.evidence.stability, second.evidence.stability)


def test_the_seed_draws_the_sample_of_a_large_table():
    first, second = (covey.analyze(TABLES["sampled"](), seed=seed) for seed in (0, 1))
    assert not np.array_equal(first.evidence.rows, second.evidence.rows)
    assert adjusted_rand_score(first.labels, second.labels) > 0.95


TABLES = {
    "mixed": lambda: covey.read_table(examples.PENGUINS),
    "ratings": lambda: planted(2, rows=500).table,
    "no groups": lambda: pl.DataFrame(without_groups("zeros")),
    "sampled": lambda: planted(7, rows=11_000).table,
}


@pytest.mark.parametrize("method", ["auto", "kmeans"])
@pytest.mark.parametrize("name", TABLES)
def test_the_order_of_rows_and_columns_changes_nothing(name, method):
    table = TABLES[name]()
    order = np.random.default_rng(1).permutation(table.height)
    found = covey.analyze(table, method=method)
    again = covey.analyze(table[order].select(table.columns[::-1]), method=method)
    assert_array_equal(again.labels, found.labels[order])
    assert (again.verdict, again.candidates) == (found.verdict, found.candidates)


def test_columns_without_names_may_come_in_any_order():
    X = np.random.default_rng(0).random((300, 4)).round(1)
    assert_array_equal(covey.analyze(X[:, ::-1]).labels, covey.analyze(X).labels)


@pytest.mark.parametrize(("name", "ks"), [("mixed", (2, 5, 10)), ("no groups", (4, 9)), ("sampled", (3, 6))])
def test_asking_for_a_solutions_k_gives_that_solution(name, ks):
    table = TABLES[name]()
    found = covey.analyze(table)
    assert list(found.solutions) == list(range(2, 11))
    assert_array_equal(found.solutions[found.k].labels, found.labels)
    for k in {*ks, found.k}:
        solution, asked = found.solutions[k], covey.analyze(table, k=k)
        assert (solution.k, solution.method, solution.profiles.names) == (
            k,
            asked.method,
            asked.profiles.names,
        )
        assert_array_equal(solution.labels, asked.labels)
        assert_array_equal(solution.stability, asked.evidence.stability)


def test_a_chosen_k_above_ten_is_among_the_solutions():
    X = examples.grid(14)[0]
    found = covey.analyze(X)
    assert list(found.solutions) == [*range(2, 11), 14] == found.evidence.sweep.ks
    assert_array_equal(covey.analyze(X, k=14).labels, found.labels)


@pytest.mark.parametrize(
    ("seed", "params"), [(3, {"reg_covar": 0.3}), (5, {"reg_covar": 0.3}), (7, {"covariance_type": "tied"})]
)
def test_the_fit_to_all_rows_keeps_the_clusters_that_were_chosen(seed, params):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(80, 3)).round(), rng.integers(0, 4, 80) * rng.lognormal(size=80)
    table = dict(zip("abcw", [*X.T, weights], strict=True))
    with pytest.warns(DoubtWarning, match="uneven"):
        found = covey.analyze(table, row_weights="w", method="mixture", k=8, params=params)
    assert found.k == found.candidates[0].k and np.bincount(found.labels, weights).all()
    assert_allclose(found.memberships.sum(axis=1), 1, rtol=1e-5)
    new = dict(zip("abc", (1.5 * rng.normal(size=(3, 5000))).round(), strict=True))
    assert found.predict(new, force=True).min() == 0


@pytest.mark.parametrize("method", ["mixture", "latent"])
def test_a_method_that_falls_short_of_k_gives_what_it_found_and_says_so(method):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 3)) + 6 * np.eye(3)[rng.integers(3, size=90)]
    found = covey.analyze(X, method=method, k=40, params={"mixture": {"reg_covar": 0.02}}.get(method))
    assert 10 < found.k < 40
    assert any(d.text.startswith("Asked for 40 clusters") for d in found.decisions)
    assert_allclose(found.memberships.sum(axis=1), 1, rtol=1e-5)


def test_an_automatic_methods_settings_are_changed_by_naming_it():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2)) @ [[3, 3], [0.4, -0.4]] + [[0, 3]] * rng.integers(2, size=(600, 1))
    k = next(k for k, one in covey.analyze(X).solutions.items() if one.method == "mixture")
    [settings] = [d for d in covey.analyze(X, k=k).decisions if d.code == "method.settings"]
    assert settings.option == "--method mixture --params NAME=VALUE"


@pytest.mark.parametrize("n", [3, 4, 6, 8])
def test_a_handful_of_rows_has_groups_only_across_a_wide_gap(n):
    tables = np.random.default_rng(n).normal(size=(8, n, 5))
    assert all(covey.analyze(X).evidence.gap_strength is None for X in tables)
    found = covey.analyze(np.r_[tables[0], tables[1] + 30])
    assert (found.k, found.verdict) == (2, "clear")
