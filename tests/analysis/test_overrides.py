"""Each flag that a decision names really overrides it."""

import ast
import re
import shlex
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import covey
from benchmarks.choice.with_groups import planted
from covey.analysis.options import Options
from covey.text.catalogue import catalogue
from tests.analysis import examples
from tests.text.test_codes import SOURCE, call, patterns

pytestmark = pytest.mark.filterwarnings("ignore::covey.tables.read.DoubtWarning")

# Clauses and decisions without a flag, which the source does not show to be so because it computes their codes.
WITHOUT_FLAG = {
    *(
        f"{section}.{key}"
        for section in ("reading", "doubt")
        for key in ("above", "within", "below", "padding")
    ),
    *("reading.question_labels", "reading.value_labels", "reading.declared_codes"),
    *("doubt.rejoined", "doubt.short_rows", "doubt.infinite", "doubt.not_a_number", "doubt.not_a_date"),
    *("doubt.read_as_words", "doubt.unpriced", "doubt.undated", "log.no_purchase"),
}


class Case(NamedTuple):
    """A `table` on which the `options` lead to a decision, its `override`, and what it is `about`.

    A string is a file's text, and a function writes a file or returns a table. The result is that of `run`.
    """

    code: str
    table: Any
    override: dict[str, Any]
    about: Callable[[Any], Any]
    options: dict[str, Any]
    run: Callable[..., Any]


def read(code, table, override, about, **options):
    return Case(code, table, override, about, options, covey.inspect)


def typed(code, table, name, kind, about, **options):
    return read(code, table, {"types": {name: kind}}, about(name), **options)


def summed(code, lines, setting, about):
    """The `lines` are a log, or some columns to put in `LOG`."""
    lines = LOG.with_columns(**lines) if isinstance(lines, dict) else lines
    return read(code, lines, {"log": setting}, about, by="customer")


def fitted(code, table, override, about, **options):
    return Case(code, table, override, about, {"method": "kmeans", "k": 3} | options, covey.analyze)


def weighted(code, name, override, about, **options):
    return fitted(code, WEIGHTED, override, about, row_weights=name, columns=["x", "y", "z"], **options)


medoids = partial(fitted, method="kmedoids")

# What a decision may be about.


def values(name):
    return lambda found: [str(value) for value in found.table.frame.get_column(name, default=[])]


def role(name):
    return lambda found: attrgetter("role", "left_out", "share", "weight")(found.table.columns[name])


def levels(name):
    return lambda found: found.table.columns[name].levels


def unlabelled(found):
    return np.flatnonzero(found.labels < 0).tolist()


def cells(found):
    return found.table.frame.columns, found.table.frame.rows()


def matrix(found):
    return found.model.preparation.transform(found.table).matrix.tolist()


def fit(found):
    """How far each row lies from a boundary, which any other distance or fit changes."""
    return found.confidence.round(9).tolist()


def flagged(found):
    return found.outliers.tolist()


def likelihood(found):
    return found.model.predictor.classes.kinds


def drawn(found):
    return found.evidence.rows.tolist()


def amounts(found):
    return list(found.profiles.amounts)


used, goal, method, k = map(attrgetter, ("used", "goal", "method", "k"))
total, frequency, recency = map(values, ("total_amount", "frequency", "recency"))

# Tables.

N = 60
ROW, RANDOM = np.arange(N), np.random.default_rng(0)
BLOBS = pl.DataFrame(examples.blobs((25, 20, 15))[0].round(3), ["x", "y", "z"])
COUNTS = RANDOM.poisson(np.repeat([1, 4, 12], [25, 20, 15]))


def cycled(*words):
    return pl.Series([words[row % len(words)] for row in range(N)])


def beside(**columns):
    return BLOBS.with_columns(**columns)


def with_one(column, cell):
    return pl.when(pl.int_range(pl.len()) == 7).then(cell).otherwise(column)


def workbook(folder):
    with xlsxwriter.Workbook(folder / "table.xlsx") as book:
        BLOBS.write_excel(book, "large")
        BLOBS[:20].write_excel(book, "small")
    return folder / "table.xlsx"


def labelled(folder):
    frame = beside(answer=cycled(1, 2, 3, 4, 5, 9)).to_pandas()
    labels = {"answer": {1: "Bad", 5: "Good", 9: "Refused"}}
    pytest.importorskip("pyreadstat").write_sav(frame, folder / "table.sav", variable_value_labels=labels)
    return folder / "table.sav"


def in_parts(frame, count):
    def write(folder):
        pytest.importorskip("distributed")
        for at, part in enumerate(frame.iter_slices(frame.height // count)):
            part.write_parquet(folder / f"part-{at}.parquet")
        return folder

    return write


def noise(rows, width):
    return np.random.default_rng(0).normal(size=(rows, width))


def customers(X):
    return pl.DataFrame(X).with_columns(customer_id=pl.format("C{}", pl.int_range(1000, 1000 + len(X))))


def hours(shares):
    return pl.Series(np.random.default_rng(0).choice(24, N * 10, p=np.array(shares) / sum(shares)))


def pivot(width, blank):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((200, width)) < blank, np.nan, rng.lognormal(3, 1, (200, width)).round(2))
    return pl.DataFrame(X[~np.isnan(X).all(axis=1)], [f"spend_{at}" for at in range(width)])


def lists(mark):
    rng = np.random.default_rng(0)
    fruit = ["fig", "pear", "plum", "lime"]
    return pl.Series([mark.join(rng.permutation(fruit)[: rng.integers(1, 4)]) for _ in range(N)])


def ratings():
    X = np.random.default_rng(0).integers(1, 6, (200, 10))
    X[:12] = 3
    return pl.DataFrame(X, [f"Q{at}" for at in range(10)])


def log():
    rng, n = np.random.default_rng(0), 300
    days = pl.Series(np.datetime64("2024-01-01") + rng.integers(300, size=n))
    names = pl.Series([f"c{at}" for at in rng.integers(30, size=n)])
    return pl.DataFrame({"customer": names, "date": days, "amount": rng.lognormal(3, 0.5, n).round(2)})


LOG, LINE, AMOUNT = log(), pl.int_range(pl.len()), pl.col("amount")
ORDERS = LOG.with_columns(order_id=LINE + 5000)
UNITS = pl.Series(RANDOM.integers(1, 9, LOG.height))
PRICED = LOG.rename({"amount": "price"}).with_columns(quantity=UNITS)
REPEATED = pl.concat([ORDERS] * 2).with_columns(item=LINE).rename({"amount": "order_total"})
ITEMS = pl.concat([ORDERS, ORDERS.with_columns(amount=None)]).with_columns(each=1.5 + LINE % 7)
STRAY = with_one(pl.col("date"), pl.date(1999, 1, 1))
LATER = pl.col("date") + pl.duration(days=LINE % 9)


def marked(usual, rare):
    return pl.when(LINE % 20 == 0).then(rare).otherwise(usual)


def words(usual, rare):
    return marked(pl.lit(usual), pl.lit(rare))


INVOICES = pl.format("{}{}", words("", "C"), LINE + 5000)
EMAILS = pl.format("{}@{}.org", "customer", words("x", "X"))
GUESTS = marked(pl.col("customer"), pl.lit("guest"))
CODED, NIGHT = with_one(pl.Series(20 + ROW % 40), 999), hours([1] * 5 + [0] * 14 + [1] * 5)
DATED, SAMPLED = beside(day=cycled("1/2/2024", "3/4/2024")), beside(sampling_weight=0.5 + ROW % 3 / 2)
UNNAMED = beside(y=ROW % 3, w=ROW**0.5).to_numpy()
VISITS = BLOBS.select("x", visits=COUNTS)
ONE_HOT = beside(**{f"town_{name}": (at == ROW % 3) * 1 for at, name in enumerate(("oslo", "lima", "pune"))})
QUESTION = beside(**{f"Q1_{at}": pl.Series(RANDOM.choice(["yes", "no"], N)) for at in range(5)})
TOWNS = beside(town=pl.Series(np.repeat(["Oslo", "Lima", "Pune"], [25, 20, 15])))
GAPS = TOWNS.with_columns(town=with_one(pl.col("town"), None))
EMPTY_ROW = GAPS.with_columns(x=with_one(pl.col("x"), None))
SPLIT = TOWNS.with_columns(z=pl.col("z") + 40 * (ROW % 2))
WIDE = TOWNS.hstack(pl.DataFrame(noise(N, 40)))
RARE = TOWNS.with_columns(town=pl.Series(["Rome", "Bern", *TOWNS["town"][2:]]))
SIZES = beside(size=cycled("S", "M", "L", "XL"))
OPEN = beside(age=with_one(pl.Series((20 + ROW).astype(str)), pl.lit("80 or older")))
LONG, LONGER = (pl.DataFrame(examples.blobs([size] * 3)[0]) for size in (3400, 34_000))
FAR_GROUP = examples.with_far_group(6000, 30, 2, 1)[0]
FAR = BLOBS.with_columns(x=with_one(pl.col("x"), 500.0))
POSITIVE = BLOBS.select(pl.all() + 10)
WEIGHTED = beside(
    one=1.0, some=1.0 + ROW % 3, other=1.0 + ROW % 5, few=1.0 + 99 * (ROW < 6), none=1.0 * (ROW % 4)
)
FOUR = POSITIVE.with_columns(w=20.5 + ROW % 7)
SPENDING = POSITIVE.rename({"x": "spend", "y": "revenue"})
PLACES = POSITIVE.rename({"x": "lat", "y": "lon"})
COPIES = pl.concat([BLOBS] * 4)
DAYS = "day,x\n" + "".join(f"{1 + at % 11}{{0}}{1 + at % 7}{{0}}2024,{at * at}\n" for at in range(20))
ROWS = "1.5,7.1,3.3\n2.5,3.2,9.1\n4.5,1.7,2.2\n0.5,8.8,6.1\n"
AUTO, MANHATTAN = {"method": "auto", "k": None}, {"metric": "manhattan"}
GROUPS, SEGMENTS, KEEP = {"goal": "groups"}, {"goal": "segments"}, {"outliers": "keep"}
NO_HEADER, TURNED, SEED = {"header": False}, {"transpose": True}, {"seed": 1}
KMEANS, LEIDEN, GOWER = {"method": "kmeans"}, {"method": "leiden"}, {"metric": "gower"}
SOME_SIZES, ALL_SIZES = ({"types": {"size": ["S", "M", "L", "XL"][:count]}} for count in (3, 4))

CASES = [
    # Files.
    read("changed.sheet", workbook, {"sheet": "small"}, cells),
    read("reading.encoding", "café,größe\n1,2\n3,5\n".encode("cp1252"), {"encoding": "cp437"}, cells),
    read("reading.no_header", ROWS, {"header": True}, cells),
    read("reading.numbers_as_names", "2021,2022,2023\n" + ROWS, NO_HEADER, cells),
    read("reading.header_rows", "a,b,c\ncontinuous,continuous,continuous\n,,meta\n" + ROWS, NO_HEADER, cells),
    read("reading.prefixes", "C#a,C#b,mC#c\n" + ROWS, NO_HEADER, cells),
    read("doubt.not_mirrored", "1\n90,2\n3,400,5\n700,1,9,2\n", {"metric": "precomputed"}, cells),
    read("reading.json_rows", BLOBS.to_pandas().to_json(), TURNED, cells),
    read("doubt.json_rows", '{"a": {"x": 1, "y": 5}, "b": {"x": 2, "y": 9}}', TURNED, cells),
    # Cells.
    read("doubt.day_first", DAYS.format("."), {"day_first": False}, values("day")),
    read("doubt.month_first", DAYS.format("/"), {"day_first": True}, values("day")),
    read("doubt.marks_decimals", "x;y\n1,234;a\n2,345;b\n7,125;a\n", {"decimal": "."}, values("x")),
    read("doubt.marks_thousands", "x;y\n1,234;a\n2,345;b\n712;a\n", {"decimal": ","}, values("x")),
    read("changed.open_ends", OPEN, {"missing": ["80 or older"]}, values("age")),
    typed("changed.converted", beside(mass=cycled("2 kg", "3 kg", "500 g")), "mass", "text", values),
    typed(
        "changed.spellings", beside(town=cycled("Oslo", "Oslo", "oslo", "Lima")), "town", "as_written", values
    ),
    read(
        "changed.na", beside(town=cycled("Oslo", "Lima", "NA")), {"missing": {"town": "none"}}, values("town")
    ),
    read("changed.no_answer", labelled, {"missing": "none"}, values("answer")),
    read("changed.codes", beside(age=CODED), {"missing": "none"}, values("age")),
    read("doubt.codes", beside(price=CODED), {"missing": [999]}, values("price")),
    typed("doubt.alphabetical", TOWNS, "town", ["Pune", "Oslo", "Lima"], levels, types={"town": "ordinal"}),
    read("doubt.unranked_level", SIZES, ALL_SIZES, values("size"), **SOME_SIZES),
    fitted("doubt.in_part", in_parts(SIZES, 1), ALL_SIZES, values("size"), **SOME_SIZES),
    fitted("doubt.in_parts", in_parts(SIZES, 2), ALL_SIZES, values("size"), **SOME_SIZES),
    fitted("doubt.in_sample", in_parts(DATED, 2), {"day_first": True}, values("day")),
    # Derived columns.
    read("changed.ticked", beside(gift=cycled("x", None, None)), {"missing": "blank"}, values("gift")),
    read("changed.blank_is_zero", pivot(8, 0.6), {"missing": "blank"}, values("spend_0")),
    typed("doubt.blank_is_zero", pivot(3, 0.5), "spend_0", "blank_is_zero", values),
    typed("changed.chosen", beside(fruit=lists(";")), "fruit", "nominal", role),
    typed("doubt.chosen", beside(fruit=lists("/")), "fruit", "chosen", role),
    read("changed.one_hot", ONE_HOT, {"types": {"town_*": "nominal"}}, role("town_oslo")),
    read("reading.one_question", QUESTION, {"types": {"Q1_*": "nominal"}}, role("Q1_0")),
    typed("changed.wrapped", {"hour": NIGHT}, "hour", "numeric", values),
    read("changed.circle", {"hour": hours([1] * 24)}, {"types": {"hour": "numeric"}}, used),
    typed("doubt.wrapped", {"HR": NIGHT}, "HR", "wrapped", values),
    *(
        read(f"changed.{way}", FOUR, {"within": f"{way}=x,y,z"}, used, within=way)
        for way in ("centre", "zscore", "share")
    ),
    # Uses.
    read("changed.held_class", TOWNS.rename({"town": "class"}), {"known": "class"}, role("class")),
    read(
        "changed.held_likely_outcome",
        beside(churn=cycled("yes", "no")),
        {"outcome": ["churn"]},
        role("churn"),
    ),
    read(
        "changed.held_sampling_weight", SAMPLED, {"row_weights": "sampling_weight"}, role("sampling_weight")
    ),
    read(
        "changed.left_out", beside(w=cycled(1.5, None, None, None, 2.5)), {"columns": ["x", "w"]}, role("w")
    ),
    read("changed.left_out", beside(id=ROW), {"types": {"id": "numeric"}}, role("id"), method="kmeans"),
    read("changed.noise", examples.customers()[0], {"columns": ["income", "gender"]}, role("gender")),
    read("variables.all", BLOBS, {"columns": ["x", "y"]}, used),
    read("variables.some", beside(id=ROW), {"columns": ["x", "y"]}, used),
    read("variables.duplicates", beside(twice=pl.col("x") * 2), {"exclude": ["twice"]}, used),
    read("variables.likely_label", UNNAMED, {"known": "column_2"}, used, method="kmeans"),
    # Logs.
    read("doubt.log", LOG.rename({"customer": "customer_id"}), {"by": "customer_id"}, cells),
    read("log.summary", LOG.with_columns(shop=LINE % 20), {"by": "shop"}, frequency, by="customer"),
    read("log.summary", LOG, {"as_of": "2025-01-01"}, recency, by="customer"),
    read("log.later", LOG, {"as_of": "2025-01-01"}, total, by="customer", as_of="2024-06-01"),
    summed("log.recency", {"shipped": LATER}, {"date": "shipped"}, recency),
    summed("log.no_date", {"date": None, "t": 1 + LINE % 90}, {"date": "t"}, recency),
    summed("log.by_line", {"trip": LINE % 4}, {"invoice": "trip"}, frequency),
    summed("log.by_invoice", {"order_id": LINE + 5000, "trip": LINE % 4}, {"invoice": "trip"}, frequency),
    summed(
        "log.by_moment",
        {"date": pl.col("date").dt.truncate("3mo"), "trip": LINE},
        {"invoice": "trip"},
        frequency,
    ),
    summed("log.shares", {"category": words("food", "toys"), "t": LINE % 3}, {"category": "t"}, cells),
    summed("log.unused", {"t": LINE % 3}, {"category": "t"}, cells),
    summed("changed.log_sign", {"amount": marked(-AMOUNT, AMOUNT)}, {"sign": 1}, total),
    summed("changed.log_negative", {"amount": marked(AMOUNT, -AMOUNT)}, {"sign": -1}, total),
    summed("changed.log_void", {"status": words("delivered", "cancelled")}, {"status": None}, total),
    summed("changed.log_returns", {"type": words("sale", "return")}, {"kind": None}, total),
    summed("changed.log_credit_notes", {"invoice": INVOICES}, {"credit": None}, total),
    summed("changed.log_refund", {"refund_amount": marked(0, AMOUNT / 2)}, {"refund": None}, total),
    summed("doubt.refund_kept", {"refund_amount": marked(0, AMOUNT * 3)}, {"refund": "refund_amount"}, total),
    summed(
        "doubt.marks", {"warranty_status": words("active", "cancelled")}, {"status": "warranty_status"}, total
    ),
    summed("changed.log_case", {"customer": EMAILS}, {"ignore_case": False}, frequency),
    summed("changed.log_stray_dates", {"date": STRAY}, {"stray_dates": None}, values("tenure")),
    summed("doubt.no_customer", {"customer": GUESTS}, {"guest": "c1"}, values("customer")),
    summed("doubt.no_amount", {"amount": None, "u": AMOUNT, "v": UNITS * 7.31}, {"amount": "u"}, total),
    summed("doubt.per_unit", {"quantity": UNITS}, {"price": "amount"}, total),
    summed("doubt.unnamed_amount", PRICED.rename({"price": "rate"}), {"amount": "rate"}, total),
    summed("doubt.no_quantity", PRICED.rename({"quantity": "stars"}), {"quantity": "stars"}, total),
    summed("changed.log_repeats", REPEATED, {"per_invoice": False}, total),
    summed("changed.log_items", ITEMS, {"price": "each"}, total),
    # Preparation.
    *(
        fitted(f"scaling.{way}", BLOBS, {"scale": "max" if way == "none" else "none"}, matrix, scale=way)
        for way in ("auto", "zscore", "minmax", "max", "meanad", "mad", "none")
    ),
    fitted("scaling.skew", beside(income=np.exp(2 * noise(N, 1)[:, 0])), {"scale": "zscore"}, matrix),
    fitted("variables.weights", BLOBS, {"weights": {"x": 1}}, matrix, weights={"x": 2}),
    fitted("categories.weight", TOWNS, {"weights": {"town": 2}}, matrix),
    fitted("categories.pooled", RARE, {"rare_levels": "keep"}, matrix),
    read("missing.filled", GAPS, {"exclude": ["town"]}, used, method="kmeans"),
    fitted("missing.empty_rows", EMPTY_ROW, {"columns": ["x", "y"]}, unlabelled, columns=["x", "town"]),
    weighted("weighting.equal", "one", {"row_weights": "other"}, fit),
    weighted("weighting.used", "some", {"row_weights": "other"}, fit),
    weighted("weighting.zeros", "none", {"row_weights": "other"}, fit),
    weighted("doubt.uneven_weights", "few", {"row_weights": "other"}, fit),
    fitted("outliers.none", BLOBS, KEEP, attrgetter("model.removes_outliers"), outliers="remove"),
    *(
        fitted(f"outliers.{way}", FAR, KEEP, flagged, outliers=way, scale="zscore")
        for way in ("flag", "remove")
    ),
    fitted("outliers.small_group", FAR_GROUP, KEEP, flagged, method="clara", scale="none"),
    fitted("changed.straight_liners", ratings(), KEEP, flagged),
    # Distances.
    medoids("distance.euclidean", BLOBS, MANHATTAN, fit),
    fitted("distance.euclidean", BLOBS, {"method": "latent"}, method),
    medoids("distance.gower", TOWNS, MANHATTAN, fit),
    fitted("distance.predicted_categories", TOWNS, MANHATTAN, fit, method="lumbermark"),
    fitted("distance.components", WIDE, MANHATTAN, fit, method="lumbermark"),
    medoids("distance.vdm_kmeans", TOWNS, GOWER, fit, metric="minkovdm"),
    medoids("distance.vdm_known", GAPS.hstack(SIZES[["size"]]), GOWER, fit, metric="minkovdm", known="size"),
    medoids("distance.missing_level", GAPS, MANHATTAN, fit),
    medoids("distance.not_centred", POSITIVE, {"scale": "zscore"}, matrix, metric="cosine"),
    medoids("distance.shares", POSITIVE, {"scale": "max"}, matrix, metric="jensenshannon"),
    medoids(
        "distance.places", PLACES, {"columns": ["lat", "z"]}, fit, metric="haversine", columns=["lat", "lon"]
    ),
    fitted("distance.whitened", SPLIT, {"scale": "zscore"}, fit, method="lumbermark"),
    fitted("distance.stretched", SPLIT, {"scale": "zscore"}, fit, method="lumbermark"),
    fitted("distance.prototypes_numbers", BLOBS, KMEANS, method, method="kprototypes"),
    fitted("distance.prototypes_levels", TOWNS[["town"]], KMEANS, method, method="kprototypes"),
    fitted("distance.prototypes_both", TOWNS, KMEANS, method, method="kprototypes"),
    fitted("distance.skips_missing", GAPS, KMEANS, method, method="kprototypes"),
    fitted("distance.likelihood", GAPS, KMEANS, method, method="latent"),
    fitted("distance.likelihood_missing", GAPS, KMEANS, method, method="latent"),
    fitted("distance.likelihood_ordinal", SIZES, {"types": {"size": "nominal"}}, likelihood, method="latent"),
    fitted(
        "distance.likelihood_count", VISITS, {"types": {"visits": "numeric"}}, likelihood, method="latent"
    ),
    # Goals, methods and k.
    fitted("goal.log", LOG, GROUPS, goal, by="customer"),
    fitted("goal.no_groups", noise(100, 2), GROUPS, goal),
    fitted("goal.groups", BLOBS, SEGMENTS, goal),
    fitted("goal.usable", customers(BLOBS), SEGMENTS, goal),
    fitted("goal.unusable", customers(examples.blobs((200, 20, 20))[0]), GROUPS, goal),
    fitted(
        "goal.unclear", customers(planted(5, rows=500, k=3, ceiling=0.7).table[:, :3]), GROUPS, goal, **AUTO
    ),
    fitted("method.chosen", BLOBS, {"method": "average"}, method, method="auto"),
    fitted("method.for_segments", BLOBS, {"method": "average"}, method, method="auto", **SEGMENTS),
    fitted("method.winsorised", noise(300, 2), KMEANS, fit, method="auto", **SEGMENTS),
    fitted("method.settings", BLOBS, {"params": {"eps": 0.3}}, fit, method="dbscan", k=None),
    fitted(
        "method.merged_communities", noise(200, 2), LEIDEN | {"params": {"resolution": 1}}, k, k=2, **LEIDEN
    ),
    fitted("method.learned_known", TOWNS, KMEANS, method, method="lvq", known="town", k=None),
    fitted("k.from_range", BLOBS, {"k": 5}, k, k=range(2, 5)),
    fitted("k.from_list", BLOBS, {"k": 5}, k, k=[2, 3, 6]),
    fitted("k.for_segments", BLOBS, {"k": 2}, k, k=None, **SEGMENTS),
    fitted("k.only_one", BLOBS[::2], {"k": 2}, k, k=None, **SEGMENTS),
    fitted("k.differs", BLOBS, {"k": 2}, k, method="latent", k=20),
    fitted("sample.copies", COPIES, {"repeats": "keep"}, drawn),
    fitted("sample.fitted_all", LONG, SEED, drawn),
    fitted("sample.fitted_some", in_parts(LONGER, 2), SEED, drawn, method="clara"),
    fitted("sample.profiles", in_parts(LONGER, 2), SEED, values("column_0")),
    weighted("sample.weighted_all", "some", SEED, drawn),
    weighted("sample.weighted_some", "some", SEED, drawn, method="average"),
    fitted("amounts.guessed", SPENDING, {"amounts": ["z"]}, amounts),
    fitted(
        "doubt.not_amount", TOWNS.with_columns(POSITIVE["x"]), {"amounts": ["x"]}, amounts, amounts=["town"]
    ),
]


def run(case, folder, options):
    """The result, and the decisions with the case's code."""
    table = case.table(folder) if callable(case.table) else case.table
    if isinstance(table, str | bytes):
        (folder / "table").write_bytes(table.encode() if isinstance(table, str) else table)
        table = folder / "table"
    found = case.run(table, **options)
    return found, [decision for decision in found.decisions if decision.code == case.code]


def follows(override, option):
    """Whether the override is as one of the alternatives in a decision's `option`, in which capitals are blanks."""
    typed = " ".join(shlex.split(Options(**override).command("table"))[3:])
    for words in map(shlex.split, option.split(", ")):
        flags = [
            re.sub(r"\b(A,B|[A-Z]{4,})\b", ".+", re.escape(flag))
            for flag in re.split(" (?=--)", " ".join(words))
        ]
        if len(flags) == len(override) and all(re.search(flag, typed, re.IGNORECASE) for flag in flags):
            return True
    return False


@pytest.mark.parametrize("case", CASES, ids=attrgetter("code"))
def test_the_flag_of_a_decision_overrides_it(case, tmp_path):
    before, decisions = run(case, tmp_path, case.options)
    assert decisions, [decision.code for decision in before.decisions]
    assert follows(case.override, decisions[0].option), decisions[0].option
    after, left = run(case, tmp_path, case.options | case.override)
    if case.override != SEED:  # it draws other rows, but as many
        assert decisions[0].text not in [decision.text for decision in left]
    assert case.about(before) != case.about(after)
    for _, options in decisions[0].remedies:
        after, left = run(case, tmp_path, case.options | options)
        assert decisions[0].text not in [decision.text for decision in left]
        assert case.about(before) != case.about(after)


def test_every_decision_with_a_flag_has_a_case():
    """Any sentence in the section of a step counts, unless the source shows that it is said without a flag."""
    english, with_flag, without = catalogue("en"), set(), set(WITHOUT_FLAG)
    for file in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if codes := patterns(call(node)[0]):
                is_decision = ast.unparse(node.func) in ("Decision", "Finding")
                has_flag = is_decision and node.args[1:] and patterns(node.args[1]) != [""]
                (with_flag if has_flag else without).update(codes)
    steps = {code for code in english if f"step.{code.partition('.')[0]}" in english}
    assert sorted((steps - (without - with_flag)) ^ {case.code for case in CASES}) == []
