"""A log from file to results, and the next log through the saved model."""

import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from polars.testing import assert_frame_equal
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

import covey
from covey.analysis.model import schema
from covey.analysis.model.conversion import from_record
from covey.cli.main import app
from covey.prepare.logs import summarise_log, summarise_new_log
from covey.tables.read import DoubtWarning
from covey.tables.table import Column
from covey.text import InputError
from tests.analysis.parts import write_files
from tests.prepare.logs import by_pandas, retail

pytestmark = pytest.mark.filterwarnings("ignore::covey.tables.read.DoubtWarning")
LOG, GROUP = retail()


@pytest.fixture(scope="module")
def found():
    return covey.analyze(LOG, by="CustomerID")


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_kinds_of_customer_are_found(found):
    assert adjusted_rand_score(GROUP[found.table.frame["CustomerID"].to_list()], found.labels) > 0.9
    assert "Country" in found.profiles.summaries and "Country" not in found.used
    assert found.command == "covey.analyze(table, by='CustomerID')"


def test_a_saved_model_sums_up_a_new_log_in_the_same_way(found, tmp_path):
    model = covey.load(found.save(tmp_path))
    assert_array_equal(model.predict(LOG.drop(columns="Country").iloc[::-1, ::-1]), found.labels)
    later, group = retail(seed=1)
    later["InvoiceDate"] += np.timedelta64(400, "D")
    read = model.read(later).frame.to_pandas()
    np.testing.assert_allclose(read, by_pandas(later)[read.columns], atol=1e-6)
    assert adjusted_rand_score(group[read.CustomerID], model.predict(later)) > 0.9
    assert model.drift(later).rows == len(read)


def test_a_customer_alone_keeps_their_cluster(found):
    lapsed = found.table.frame["recency"].arg_max()
    own = LOG[LOG.CustomerID == found.table.frame["CustomerID"][lapsed]]
    assert found.predict(own).tolist() == [found.labels[lapsed]]
    assert (
        found.model.read(own, as_of="2024-01-10").frame["recency"][0]
        == found.table.frame["recency"].max() + 10
    )


def test_a_customer_whose_orders_were_all_cancelled_has_one_label_alone_and_among_others():
    log = LOG.dropna()[lambda log: log.Quantity > 0]
    log = log.assign(Status=np.where((log.CustomerID == 12_002) | (log.index % 50 == 0), "Cancelled", "Done"))
    found = covey.analyze(log, by="CustomerID", k=3, method="kmeans")
    assert found.predict(log[log.CustomerID == 12_002]).tolist() == [found.labels[2]]


def test_a_later_customer_alone_needs_the_day_to_count_from(found):
    later = retail(seed=1)[0].assign(InvoiceDate=lambda log: log.InvoiceDate + np.timedelta64(400, "D"))
    own = later[later.CustomerID == 12_002]
    with pytest.raises(InputError, match="--as-of"):
        found.predict(own)
    assert found.predict(own, as_of=later.InvoiceDate.max().date()).tolist() == [found.predict(later)[2]]


def test_a_prediction_says_the_amount_and_its_total(found):
    [summary] = [one for one in found.model.read(LOG).decisions if one.code == "log.summary"]
    total = (LOG.Quantity * LOG.UnitPrice)[LOG.CustomerID.notna()].sum()
    assert f"'Quantity' and 'UnitPrice', and comes to {total:,.2f}" in summary.text


def test_a_shorter_log_is_doubted(found):
    month = LOG[LOG.InvoiceDate >= "2023-12-01"]
    with pytest.warns(DoubtWarning, match="covers 31 days"):
        found.predict(month.assign(InvoiceDate=month.InvoiceDate + np.timedelta64(31, "D")), force=True)


def test_the_commands(tmp_path):
    LOG.to_csv(log := tmp_path / "log.csv", index=False)
    findings = json.loads(run("inspect", log, "--json"))["findings"]
    assert "doubt.log" in [one["code"] for one in findings]
    flags = ["--by", "CustomerID", "--log", "category=none", "--known", "Country"]
    seen = json.loads(run("inspect", log, "--json", *flags))
    assert seen["rows"] == LOG.CustomerID.nunique() and len(seen["columns"]) == 8
    run("analyze", log, *flags, "-k", 3, "--method", "kmeans", "--out", out := tmp_path / "out")
    run("predict", out, log, "--out", tmp_path / "again.csv")
    first, again = (
        pl.read_csv(path)["CustomerID", "cluster"] for path in (out / "clusters.csv", tmp_path / "again.csv")
    )
    assert first.height == seen["rows"] and first.equals(again)


@pytest.mark.parametrize("options", [{}, {"missing": 8, "types": {"Country": ["Spain", "France"]}}])
def test_a_log_from_read_table_is_the_same_as_its_file(options, tmp_path):
    log = LOG.assign(Quantity=LOG.Quantity.abs().where(LOG.index % 100 > 0, 99))
    log.to_csv(path := tmp_path / "log.csv", index=False)
    frame, asked = covey.read_table(path, **options), {"by": "CustomerID", "k": 3, "method": "kmeans"}
    assert frame["Quantity"].has_nulls()
    of_file, of_frame = covey.analyze(path, **asked, **options), covey.analyze(frame, **asked)
    assert_frame_equal(of_frame.table.frame, of_file.table.frame)
    for name, column in of_file.table.columns.items():
        assert (column.role, column.levels) == ((own := of_frame.table.columns[name]).role, own.levels)
    assert_array_equal(of_frame.predict(frame), of_file.labels)
    assert covey.analyze(frame[:900], **asked).table.n_rows < of_file.table.n_rows


def test_types_take_patterns_of_the_log_and_of_its_summary():
    types = {"Stock*": "nominal", "Coun*": "text", "freq*": "ordinal"}
    columns = summarise_log(LOG, "CustomerID", types=types)[0].columns
    assert (columns["Country"].role, columns["frequency"].role) == ("text", "ordinal")
    with pytest.raises(InputError, match="Unknown column"):
        summarise_log(LOG, "CustomerID", types={"nothing*": "text"})


def test_customers_can_have_weights():
    weight = 1 + 9 * (LOG.CustomerID % 3 == 2)
    found = covey.analyze(LOG.assign(w=weight), by="CustomerID", row_weights="w", k=3, method="kmeans")
    assert found.profiles[0].share == pytest.approx(
        np.average(found.labels == 0, weights=found.table.frame["w"])
    )
    with pytest.raises(InputError, match="CustomerID '12007'"):
        covey.analyze(
            LOG.assign(w=weight.where(LOG.CustomerID != 12_007, -1)), by="CustomerID", row_weights="w"
        )


def test_options_of_a_log_need_one():
    with pytest.raises(InputError, match="--by"):
        covey.analyze(LOG, as_of="2024-01-01")


@pytest.mark.parametrize("on_cluster", [False, True])
def test_parts_give_what_the_whole_does(on_cluster, found, request, tmp_path, monkeypatch):
    """The lines of one invoice are in several files."""
    pytest.importorskip("distributed")
    monkeypatch.setattr("covey.prepare.logs.parts._PIECE_CELLS", 20_000)
    if on_cluster:
        request.getfixturevalue("dask_client")
    log = LOG.sample(frac=1, random_state=0)
    # `write_files` drops a few.
    log = pl.from_pandas(log).extend(pl.from_pandas(LOG[LOG.CustomerID.isna()][:6]))
    folder = write_files(log, tmp_path / "parts")
    table = summarise_log(folder, "CustomerID")[0]
    assert_frame_equal(table.frame, found.table.frame, check_exact=True)
    assert_array_equal(found.predict(folder), found.labels)


def test_parts_follow_every_rule_that_the_whole_does(tmp_path):
    pytest.importorskip("distributed")
    log = LOG.dropna().reset_index(drop=True)
    emails = "u" + log.CustomerID.astype(int).astype(str) + "@shop.com"
    log = log.assign(
        CustomerID=emails.where(log.index % 7 > 0, emails.str.upper()),
        InvoiceDate=log.InvoiceDate.astype("M8[us]").where(log.index != 9, np.datetime64("2203-01-01")),
        Status=np.random.default_rng(0).choice(
            ["Paid", "Refunded", "Cancelled"], len(log), p=[0.9, 0.05, 0.05]
        ),
        RefundAmount=(log.index % 40 == 0) * 0.5,
        Profit=log.UnitPrice // 1,
        Currency="EUR",
    )
    log.loc[9, "Status"] = "Paid"

    def written(log, name):
        (folder := tmp_path / name).mkdir()
        for at in range(3):
            log[at::3].to_parquet(folder / f"{at}.parquet", index=False)
        return folder

    whole, recipe = summarise_log(log, "CustomerID", outcome="Profit")
    parts, same = summarise_log(written(log, "one"), "CustomerID", outcome="Profit")
    assert_frame_equal(parts.frame, whole.frame, check_exact=True)
    assert [one.text for one in parts.decisions] == [one.text for one in whole.decisions]
    assert same.period == recipe.period and same.stray_days == recipe.stray_days != ()
    mixed = log.assign(Currency=np.where(log.index == 5, "GBP", "EUR"), Status="Paid")
    with pytest.raises(InputError, match="'EUR' and 'GBP'"):
        summarise_log(written(mixed, "two"), "CustomerID")


def test_a_recipe_without_the_newer_fields_sums_up_as_it_did():
    """It kept ids apart by case, and counted from the last date however far off."""
    columns = tuple(schema.Column(*one) for one in [("id", "id"), ("day", "numeric"), ("paid", "numeric")])
    parts, measures = {"customer": "id", "date": "day", "amount": "paid"}, {"recency": "r", "total": "t"}
    stored = schema.Log(columns, parts, (), {}, 1, False, measures | {"frequency": "f"}, {}, (1, 90_000))
    log = {"id": ["A@x.org", "a@x.org"] * 50, "day": [*range(1, 100), 90_000], "paid": [1, 2] * 50}
    like = [Column(name, "numeric") for name in measures.values()]
    found = summarise_new_log(log, from_record(stored), like)
    assert found.frame.rows() == [("A@x.org", 89_901, 50), ("a@x.org", 0, 100)]
