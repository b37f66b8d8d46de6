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


ROWS = 300
GROUP = np.arange(ROWS) % 3
SIZES = dict(
    zip(["height", "width", "depth"], RNG.normal(20, 1, (3, ROWS)) + 6 * np.eye(3)[:, GROUP], strict=True)
)
CUSTOMER = RNG.integers(40, size=ROWS)
START = datetime(2024, 3, 1)


@pytest.mark.parametrize(
    ("name", "values", "is_used"),
    [
        ("when", [START + timedelta(minutes=15 * at) for at in range(ROWS)], False),
        ("when", [START + timedelta(hours=int(at) // 3) for at in RNG.permutation(ROWS)], False),
        ("when", [START + timedelta(seconds=int(at)) for at in RNG.integers(1, 900, ROWS).cumsum()], False),
        ("time", 1_700_000_000 + RNG.integers(1, 900, ROWS).cumsum(), False),
        ("joined", [START + timedelta(int(days)) for days in RNG.integers(200, size=ROWS)], True),
        ("time", RNG.gamma(9, 3, ROWS), True),
        ("t", 1000 * (1_700_000_000 + RNG.integers(1, 900, ROWS).cumsum()), False),
        ("time_s", np.arange(ROWS) / 2, False),
        ("clock", [f"08:{at // 6:02}:{at % 6}0" for at in range(ROWS)], False),
        ("date", [START + timedelta(at // 30) for at in range(ROWS)], False),
        ("joined", sorted(START + timedelta(int(days)) for days in RNG.integers(900, size=ROWS)), True),
        ("WebOrder", 43_000 + np.arange(ROWS) // 4, False),
        ("RespNo", 101 + np.arange(ROWS) // 5, False),
        ("rooms_num", np.arange(ROWS) % 20 + 1, True),
        ("drive", np.array(["4 wheel drive", "2 wheel drive"])[GROUP % 2], True),
        ("rep", np.array(["post", "shop", "web", "app", "fax", "Al <al@example.org>"])[CUSTOMER % 6], False),
        ("bwght", RNG.normal(3400, 570, ROWS), True),
        ("overwt", GROUP, True),
        ("fruit_wgt", RNG.lognormal(5, 0.4, ROWS), True),
        ("resp_num", np.arange(ROWS) // 10 + 1, False),
        ("ORDERNUMBER", 10_100 + CUSTOMER, False),
        ("order_num", RNG.geometric(0.15, ROWS), True),
        ("education_num", RNG.binomial(15, 0.6, ROWS) + 1, True),
        ("POSTALCODE", np.array(["10022", "44000", "K1A 0B1", "75016"])[CUSTOMER % 4], False),
        ("zip", 90_210 + CUSTOMER % 9, False),
        ("CONTACTLASTNAME", [f"Name{chr(97 + at % 26)}" for at in CUSTOMER], False),
        ("where", [f"{at + 3} Mill Road" for at in CUSTOMER % 9], False),
        ("contact", [f"p{at}@example.org" if at else "none given" for at in CUSTOMER % 9], False),
        ("SegmentName", np.array(["Calm", "Keen", "Wary"])[GROUP], False),
        ("QCL_1", GROUP + 1, False),
        ("Segment", RNG.choice(["Consumer", "Corporate", "Home"], ROWS), True),
        ("wgt", (SIZES["height"] / SIZES["height"].mean()) ** 1.001, False),
        ("WTFINAL", RNG.lognormal(8, 0.6, ROWS), False),
        ("final_weight", RNG.lognormal(0, 0.4, ROWS), False),
        ("final_weight", RNG.normal(70, 12, ROWS), True),
        ("weight", RNG.lognormal(7, 0.6, ROWS), True),
        ("popgrowth", RNG.lognormal(0, 0.5, ROWS), True),
    ],
    ids=lambda value: value if isinstance(value, str | bool) else "",
)
def test_bookkeeping_is_told_by_its_values(name, values, is_used):
    table = choose_variables(load_table({**SIZES, name: values}))
    assert table.used == [*SIZES, name][: 3 + is_used]
    assert any(name in one.text for one in table.decisions if one.section == "changed") != is_used


def test_a_name_that_goes_with_a_repeating_id_is_held_back():
    table = {**SIZES, "customer_id": CUSTOMER, "who": [f"Kin {at}" for at in CUSTOMER], "tier": CUSTOMER % 3}
    assert choose_variables(load_table(table)).used == [*SIZES, "tier"]


def test_memberships_of_zero_and_one_are_earlier_results(tmp_path):
    apart = {name: values + 60 * (at == GROUP) for at, (name, values) in enumerate(SIZES.items())}
    first = covey.analyze(apart, k=3, method="mixture")
    assert set(first.memberships.round(6).flat) == {0, 1}
    path = first.save(tmp_path) / "clusters.csv"
    assert covey.inspect(path).used == list(SIZES)
    assert covey.inspect(covey.read_table(path).drop("confidence", "outlier")).used == list(SIZES)


@pytest.mark.parametrize("ranks", [range(1, 31), [1, 2, 2, *range(4, 31)]])
def test_the_names_after_a_rank_name_the_rows(ranks):
    names = [f"{'New ' * (at % 2)}Town {chr(97 + at % 26) * (1 + at // 26)}" for at in range(30)]
    table = choose_variables(load_table({"Rank": list(ranks), "Town": names, "size": RNG.random(30)}))
    assert table.used == ["size"] and table.row_ids.name == "Town"
