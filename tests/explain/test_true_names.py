"""Across many simulated tables, each word of a name holds for figures worked out from the rows."""

import re
from collections import Counter

import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.cluster import KMeans

from covey.explain.profiles import profile_clusters
from covey.prepare.logs.summary import summarise_log
from covey.tables.read import load_table
from covey.text import in_language

SHAPES = (
    lambda z: z,
    lambda z: np.exp(1.5 * z),
    lambda z: np.maximum(z - 0.7, 0),  # mostly zero
    lambda z: np.minimum(z, 0.2),  # often at a ceiling
    lambda z: np.ceil(np.exp(z)),  # a small count
    lambda z: np.clip(np.round(3 + z), 1, 5),  # a rating
)
CUSTOMER_WORDS = re.compile("lapsed|recent|buyers|spenders|orders|new|long-standing")


def segments(columns, rng):
    ranks = rankdata(np.column_stack(list(columns.values())), axis=0)
    return KMeans(rng.integers(3, 9), n_init=1, random_state=0).fit_predict(ranks / ranks.std(axis=0))


def names(columns, labels):
    table = load_table(columns, types=dict.fromkeys(columns, "numeric"), missing=())
    return profile_clusters(table, labels, list(columns), with_rules=False).names


def level_holds(level, values, labels, cluster):
    own, rest = values[labels == cluster], values[labels != cluster]
    medians = [np.median(values[labels == other]) for other in np.unique(labels)]
    median, usual = np.median(own), np.median(values)
    wins = np.sign(own[:, None] - rest).mean()
    is_inside = values.min() < median < values.max()
    return {
        "very high": median == max(medians) > usual,
        "high": median >= usual and wins > 0,
        "upper-mid": is_inside and usual <= median < max(medians),
        "mid": is_inside and (min(medians) < median < max(medians) or abs(wins) < 0.3),
        "lower-mid": is_inside and min(medians) < median <= usual,
        "low": median <= usual and wins < 0,
        "very low": median == min(medians) < usual,
    }[level]


def test_each_level_is_true_of_the_clusters_own_values():
    seen = Counter()
    for seed in range(120):
        rng = np.random.default_rng(seed)
        width, factors = rng.integers(2, 9), rng.integers(1, 4)
        Z = rng.normal(size=(400, factors)) @ (rng.normal(size=(factors, width)) + seed % 3)
        Z = Z / Z.std(axis=0) + rng.uniform(0.1, 0.6) * rng.normal(size=Z.shape)
        columns = {f"x{j}": SHAPES[rng.integers(len(SHAPES))](z) for j, z in enumerate(Z.T)}
        labels = segments(columns, rng)
        found = names(columns, labels)
        assert len(set(found)) == len(found)
        for cluster, name in enumerate(found):
            assert len(name) < 60
            for level, column in re.findall(r"([a-z][a-z -]*) (x\d|on most measures)", name):
                seen.update([level, column])
                said_of = [columns[column]] if column in columns else columns.values()
                holds = [level_holds(level, values, labels, cluster) for values in said_of]
                assert np.mean(holds) > 0.5, (seed, name)
    assert all(seen[word] >= 5 for word in ("very high", "upper-mid", "mid", "low", "on most measures"))


def test_a_cluster_at_the_floor_is_low_though_a_few_rows_are_lower():
    visits = np.repeat([0, 1, 2, 9], [8, 200, 100, 100])
    assert names({"visits": visits}, np.unique(visits, return_inverse=True)[1])[1] == "low visits"


@pytest.mark.parametrize("width", [2, 3, 7])
@pytest.mark.parametrize("wet_days", [0.5, 0.75, 1])
def test_the_only_rainy_cluster_is_named_for_its_rain(wet_days, width):
    for seed in range(5):
        rng, labels = np.random.default_rng(seed), np.repeat([0, 1, 2], 150)
        signs = rng.choice([-1, 1], width) if seed else np.ones(width)
        columns = {f"x{j}": sign * 2 * labels + rng.normal(size=450) for j, sign in enumerate(signs)}
        columns["rain"] = (labels == 2) * (rng.random(450) < wet_days) * rng.lognormal(1, 1, 450)
        assert ["high rain" in name for name in names(columns, labels)] == [False, False, True]


def customers(rng, n=600):
    rate, span = rng.gamma(rng.uniform(0.5, 2), rng.uniform(1, 5), n), rng.choice([25, 365, 900])
    frequency, tenure = 1 + rng.poisson(rate), np.ceil(span * rng.random(n) ** 0.7)
    mean = rng.lognormal(3, rng.uniform(0.1, 1), n)
    return {
        "recency": np.floor(tenure * rng.beta(1, frequency)),
        "frequency": frequency,
        "total_amount": mean * frequency,
        "mean_amount": mean,
        "tenure": tenure,
    }


def test_each_word_for_customers_is_borne_out():
    seen = Counter()
    for seed in range(60):
        rng = np.random.default_rng(seed)
        columns = customers(rng)
        labels = segments(columns, rng)
        found = names(columns, labels)
        assert len(set(found)) == len(found)
        for cluster, name in enumerate(found):
            own = {column: values[labels == cluster] for column, values in columns.items()}
            ratio = {column: np.median(own[column]) / np.median(columns[column]) for column in columns}
            holds = {
                "lapsed": ratio["recency"] > 1 and np.median(own["recency"]) >= 30,
                "less recent": ratio["recency"] >= 1,
                "recent": ratio["recency"] < 1,
                "more recent": ratio["recency"] <= 1,
                "one-time buyers": np.mean(own["frequency"] == 1) > 0.94,
                "mostly one-time buyers": np.mean(own["frequency"] == 1) > 0.74,
                "infrequent buyers": ratio["frequency"] <= 1,
                "occasional buyers": np.median(own["frequency"]) > 1,
                "repeat buyers": np.mean(own["frequency"] > 1) > 0.74,
                "frequent buyers": ratio["frequency"] > 1.2 and np.median(own["frequency"]) > 3,
                "small spenders": ratio["total_amount"] < 0.85,
                "mid spenders": level_holds("mid", columns["total_amount"], labels, cluster),
                "big spenders": ratio["total_amount"] > 1.2,
                "small orders": ratio["mean_amount"] < 0.85,
                "large orders": ratio["mean_amount"] > 1.2,
                "new": ratio["tenure"] <= 0.5,
                "long-standing": ratio["tenure"] > 1.2,
            }
            words = [word.removeprefix("very ") for word in name.split(", ") if CUSTOMER_WORDS.search(word)]
            seen.update(words)
            assert all(holds[word] for word in words), (seed, name)
            could_be_scores = np.quantile(columns["recency"], 0.95) <= 10
            assert could_be_scores or not re.search("(high|mid|low) recency", name)
    assert seen.keys() >= holds.keys() - {"more recent"}  # which is rare


@pytest.mark.parametrize(
    ("lang", "expected"),
    [
        ("en", ["lapsed, one-time buyers, small spenders", "recent, frequent buyers, big spenders"]),
        ("zh", ["久未消费、只买过一次、低消费", "近期活跃、经常购买、高消费"]),
    ],
)
def test_a_log_is_named_in_the_trades_words(lang, expected):
    rng = np.random.default_rng(0)
    buyers = np.repeat(np.arange(100), np.repeat([1, 8], 50))
    days = np.where(buyers < 50, 0, 200) + rng.integers(100, size=len(buyers))
    log = {
        "customer": buyers,
        "date": np.datetime64("2024-01-01") + days,
        "amount": rng.uniform(9, 20, len(days)),
    }
    with in_language(lang):
        table, recipe = summarise_log(log, "customer")
        used = [recipe.measures[measure] for measure in ("recency", "frequency", "total")]
        assert profile_clusters(table, np.repeat([0, 1], 50), used).names == expected


def test_a_year_away_is_lapsed_even_where_most_have_been_away_longer():
    rng, group = np.random.default_rng(0), np.repeat([0, 1, 2], [500, 220, 280])
    ranges = {
        "recency": [(460, 545), (280, 545), (1, 200)],
        "frequency": [(1, 2), (2, 4), (3, 12)],
        "monetary": [(10, 50), (30, 110), (80, 400)],
    }
    columns = {name: rng.integers(*np.array(bounds)[group].T) for name, bounds in ranges.items()}
    assert ["lapsed" in name for name in names(columns, group)] == [True, True, False]


def rfm(*titles, change=lambda recency: recency):
    columns = customers(np.random.default_rng(1))
    recency = 400 / columns["frequency"] + columns["recency"]
    values = change(recency), columns["frequency"], columns["total_amount"]
    return " | ".join(names(dict(zip(titles, values, strict=True)), recency > np.median(recency)))


@pytest.mark.parametrize(
    "titles",
    [("Recency", "Frequency", "Monetary"), ("R", "F", "M"), ("days_since_last_order", "orders", "total")],
)
def test_a_table_that_is_already_summed_up_gets_those_words(titles):
    assert re.fullmatch(r"recent, .* \| lapsed, .*", rfm(*titles))


@pytest.mark.parametrize(
    "change",
    [lambda days: np.ceil(5 * rankdata(-days) / len(days)), lambda days: rankdata(-days) / 6, np.log],
    ids=["score", "percentile", "logarithm"],
)
def test_a_recency_that_is_not_in_days_does_not(change):
    assert not CUSTOMER_WORDS.search(rfm("recency", "frequency", "monetary", change=change))


def test_nor_do_columns_that_may_mean_anything():
    assert not CUSTOMER_WORDS.search(rfm("amplitude", "frequency", "total"))
