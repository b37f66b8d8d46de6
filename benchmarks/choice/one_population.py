"""Simulated tables of one population, in which derived columns or one column's values leave gaps."""

import numpy as np
import polars as pl


def _orders(rng, n):
    """Each customer's number of orders, with the amounts and the days of up to 40 of them."""
    rate = rng.gamma(rng.uniform(0.6, 3), rng.uniform(0.3, 2), n)
    count = (1 + rng.poisson(rate)).clip(max=40)
    made = np.where(np.arange(40) < count[:, None], 1, np.nan)
    amounts = np.exp(rng.normal(4, rng.uniform(0.3, 0.9), (n, 1)) + rng.normal(0, 0.4, (n, 40))).round(2)
    return count, amounts * made, rng.integers(365, size=(n, 40)) * made


def _product(rng, n):
    count, amounts, days = _orders(rng, n)
    total = np.nansum(amounts, axis=1).round(2)
    return {
        "recency": np.nanmin(days, axis=1),
        "orders": count,
        "total": total,
        "mean": (total / count).round(2),
    }


def _without_the_count(rng, n):
    return {name: values for name, values in _product(rng, n).items() if name != "orders"}


def _log_summary(rng, n):
    count, amounts, days = _orders(rng, n)
    first, last, returned = np.nanmax(days, axis=1), np.nanmin(days, axis=1), rng.binomial(count, 0.1)
    columns = {"recency": last, "orders": count, "total": np.nansum(amounts, axis=1).round(2)}
    more = {
        "mean": np.nanmean(amounts, axis=1).round(2),
        "tenure": first if rng.random() < 0.5 else first - last,
        "largest": np.nanmax(amounts, axis=1),
        "spread": np.nanstd(amounts, axis=1).round(2),
        "returns": returned / count,
    }
    return columns | {name: more[name] for name in rng.choice(list(more), rng.integers(2, 6), replace=False)}


def _sum(rng, n):
    children, rent, food = rng.poisson(rng.uniform(0.5, 2), n), *rng.normal(900, 150, (2, n)).round()
    return {
        "children": children,
        "rent": rent,
        "food": food,
        "total": rent + food + rng.choice([200, 600]) * children,
    }


def _price_times_quantity(rng, n):
    quantity, price = (
        rng.integers(1, rng.integers(3, 8), n),
        np.exp(rng.normal(3, rng.uniform(0.2, 0.7), n)).round(2),
    )
    return {
        "quantity": quantity,
        "price": price,
        "paid": (quantity * price).round(2),
        "age": rng.normal(40, 9, n),
    }


def _zero_together(rng, n):
    trait = rng.normal(size=n)
    count = rng.poisson(np.exp(rng.uniform(-0.7, 0.7) + 0.6 * trait))
    amount = (count * np.exp(rng.normal(5, 0.5, n))).round(2)
    more = {
        "months": np.minimum(count, rng.integers(1, 13, n)) / 12,
        "fees": (amount * rng.uniform(0.01, 0.05, n)),
    }
    columns = {"claims": count, "paid": amount, "age": (45 + 5 * trait + rng.normal(0, 9, n)).round()}
    return columns | dict(list(more.items())[: rng.integers(3)])


def _traits(rng, n, d):
    loading = rng.choice([0, 0.5, 1])
    return (rng.normal(size=(n, d)) + loading * rng.normal(size=(n, 1))) / np.hypot(1, loading)


def _heaped_ratings(rng, n):
    top, traits = rng.choice([7, 10, 12, 20, 100]), _traits(rng, n, rng.integers(3, 9))
    plain, heaps = (
        (top / 2 + top / 3 * traits).round().clip(0, top),
        np.digitize(traits, [-0.5, 0.5]) * (top // 2),
    )
    return np.where(rng.random(traits.shape) < rng.uniform(0.5, 0.85), heaps, plain).astype(int)


def _opposite_questions(rng, n):
    answers = _traits(rng, n, rng.integers(4, 11)) > rng.uniform(-0.5, 0.5)
    opposite = answers[:, 0] == (rng.random(n) < rng.choice([0, 0.03, 0.08]))
    return np.where(np.c_[answers, opposite], "yes", "no")


def _polarised_question(rng, n):
    traits = _traits(rng, n, rng.integers(3, 8))
    ratings = (5 + 2 * traits).round().clip(0, 10)
    ratings[:, 0] = (5 + 5 * np.tanh(4 * traits[:, 0])).round()
    return np.c_[ratings, 10 - ratings[:, 0]][:, : None if rng.random() < 0.5 else -1].astype(int)


def _response_styles(rng, n):
    spread, level = rng.lognormal(0, 0.5, (n, 1)), rng.normal(3.3, 0.5, (n, 1))
    return (level + spread * _traits(rng, n, rng.integers(8, 20))).round().clip(1, 5).astype(int)


def _rates(rng, n):
    sent = 1 + rng.poisson(rng.uniform(0.5, 3), n)
    opened = rng.binomial(sent, rng.beta(3, 3, n))
    return {
        "sent": sent,
        "opened": opened,
        "rate": (opened / sent).round(3),
        "age": rng.normal(40, 9, n).round(),
    }


def _bands(rng, n):
    age, income = rng.normal(42, 12, n).round().clip(18), np.exp(rng.normal(10.5, 0.5, n)).round()
    band = np.array(["young", "middle", "old"])[np.digitize(age, [35, 55])]
    return {"age": age, "band": band, "income": income, "rich": income > np.median(income)}


def _fee_of_a_plan(rng, n):
    plan, months = rng.integers(3, size=n), rng.integers(1, 60, n)
    fee = np.array([9.99, 19.99, 49.99])[plan]
    return {"plan": np.array(list("abc"))[plan], "fee": fee, "months": months, "calls": rng.gamma(4, 10, n)}


_MAKERS = (
    *(_product, _without_the_count, _log_summary, _sum, _price_times_quantity, _zero_together, _rates),
    *(_heaped_ratings, _opposite_questions, _polarised_question, _response_styles, _bands, _fee_of_a_plan),
)
KINDS = tuple(make.__name__.strip("_").replace("_", " ") for make in _MAKERS)


def one_population(seed: int) -> tuple[str, pl.DataFrame]:
    """300 to 3,000 rows of one of the `KINDS`, which take turns."""
    rng, at = np.random.default_rng([4, seed]), seed % len(KINDS)
    return KINDS[at], pl.DataFrame(_MAKERS[at](rng, rng.choice([300, 600, 1500, 3000])))
