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
from covey.cli.main import app
from covey.prepare.logs import summarise_log
from covey.tables.read import DoubtWarning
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
    assert seen["rows"] == LOG.CustomerID.nunique() and len(seen["columns"]) == 6
    run("analyze", log, *flags, "-k", 3, "--method", "kmeans", "--out", out := tmp_path / "out")
    run("predict", out, log, "--out", tmp_path / "again.csv")
    first, again = (
        pl.read_csv(path)["CustomerID", "cluster"] for path in (out / "clusters.csv", tmp_path / "again.csv")
    )
    assert first.height == seen["rows"] and first.equals(again)


def test_customers_can_have_weights():
    weight = 1 + 9 * (LOG.CustomerID % 3 == 2)
    found = covey.analyze(LOG.assign(w=weight), by="CustomerID", row_weights="w", k=3, method="kmeans")
    assert found.profiles[0].share == pytest.approx(
        np.average(found.labels == 0, weights=found.table.frame["w"])
    )
    with pytest.raises(ValueError, match="CustomerID '12007'"):
        covey.analyze(
            LOG.assign(w=weight.where(LOG.CustomerID != 12_007, -1)), by="CustomerID", row_weights="w"
        )


def test_options_of_a_log_need_one():
    with pytest.raises(ValueError, match="--by"):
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
