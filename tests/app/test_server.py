"""The server answers its owner alone, keeps nothing that it should not, and survives bad input."""

import json
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from urllib.parse import urlsplit

import psutil
import pytest

from covey.app import work
from covey.app.storage import open_path
from covey.engine.progress import Progress
from tests.app.clients import EXAMPLES, Served, customers, request

TABLE = (EXAMPLES / "customers.en.csv").read_bytes()
QUICK = {"method": "kmeans", "k": "4"}


def test_only_the_token_from_this_machine_and_its_own_pages_gets_an_answer(served):
    parts = urlsplit(served.address)
    root, page = f"http://{parts.netloc}", served.address + "open"
    assert parts.hostname == "127.0.0.1" and len(parts.path) > 30
    assert request(page).status == request(page, Origin=root).status == 200
    for address in (
        f"{root}/",
        f"{root}/open",
        f"{root}/static/covey.js",
        f"{served.address[:-2]}/open",
        f"{root}/%E4/",
    ):
        assert request(address).status == 403
    assert request(page, Host=f"other.test:{parts.port}").status == 403
    for origin in ("http://other.test", "null", "http://127.0.0.1:1"):
        assert request(page, "POST", '[["example", "customers"]]', Origin=origin).status == 403
    assert served.work is None
    assert "script-src 'self'" in request(page).headers["content-security-policy"]


def test_the_ticket_for_the_browser_works_once(served):
    assert request(served.server.ticket).headers["location"] == urlsplit(served.address).path
    assert request(served.server.ticket).status == 403


def test_it_opens_and_gives_only_its_own_files(served, here):
    assert served.post("open", folder=customers("private.csv")).error and served.work is None
    served.upload(TABLE, "../../up.csv")
    assert Path(served.work.table).resolve() == here / "up-clusters" / "table" / "up.csv"
    served.post("run", **QUICK)
    assert served.get("download/clusters.csv").body.count(b"\n") == 601
    for path in (
        "download/covey-app.json",
        "download/..%2Fprivate.csv",
        "static/frame.html",
        "download/labelled",
    ):
        assert served.get(path).status == 404


@pytest.mark.parametrize(("content", "cause"), [(b"%PDF-1.4\n", "PDF"), (b"", "empty"), (TABLE * 100, "GB")])
def test_a_bad_upload_is_refused_and_leaves_nothing(served, here, monkeypatch, content, cause):
    served.upload(TABLE, "good.csv")
    before = served.work
    monkeypatch.setenv("COVEY_MEMORY_GB", "0.001")
    assert cause in served.upload(content, "bad.csv").error
    assert served.work is before
    assert [path.name for path in here.iterdir()] == ["good-clusters"]
    assert not list(served.session.temporary.iterdir())


def test_an_edit_from_a_page_that_is_out_of_date_is_refused(served):
    served.upload(TABLE, "table.csv")
    served.post("run", **QUICK)
    merge, fields = served.at("merge"), json.dumps([["cluster", 0], ["cluster", 1]])
    assert request(merge, "POST", fields).status == 200
    assert "another tab" in request(merge, "POST", fields).error
    assert served.work.result.k == 3


def test_a_table_that_changes_meanwhile_is_read_again(served):
    served.session.start_with(open_path(customers(), "auto"))
    served.post("run", **QUICK)
    served.post("rename", cluster=0, name="Young")
    Path("customers.csv").write_bytes(TABLE + b"\n")
    assert b"Young" in served.get("clusters").body
    served.post("save")
    Path("customers.csv").write_bytes(b"".join(TABLE.splitlines(True)[:301]))
    assert served.get("files").headers["location"] == "columns"
    served.post("run")
    assert served.work.result.profiles.rows == 300 and "Young" in served.work.result.profiles.names


def test_a_chinese_browser_gets_chinese_for_a_table_that_the_command_opened(served, here):
    served.session.start_with(open_path(customers(), "auto"))
    assert "核对变量" in request(served.at("columns"), **{"Accept-Language": "zh-CN,en"}).body.decode()
    assert [path.name for path in here.iterdir()] == ["customers.csv"]


def test_a_second_server_cannot_overwrite_the_work(served, tmp_path):
    served.upload(TABLE, "table.csv")
    with Served(tmp_path) as second:
        second.upload(TABLE, "table.csv")
        assert second.post("options", k="3").status == 200
    assert "Another covey app" in served.post("options", k="5").error
    assert open_path("table-clusters", "auto").asked.k == 3


def test_messages_name_controls_and_not_flags(served):
    served.upload((EXAMPLES / "orders.en.csv").read_bytes(), "orders.csv")
    assert "with “Role”" in served.post("columns", column="order_id", use="cluster").error
    page = served.get("columns").body
    assert b"looks like a log" in page and b"--by" not in page


def test_a_run_shows_its_progress_and_can_be_cancelled(served, monkeypatch):
    served.upload(TABLE, "table.csv")
    before, begun, ended = served.work, Event(), Event()

    def endless(*_):
        try:
            with Progress("Counting", 4) as progress:
                while not time.sleep(0.01):
                    progress.reach(1)
                    begun.set()
        finally:
            ended.set()

    monkeypatch.setattr(work, "conclude", endless)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(served.post, "run", k="5")
        assert begun.wait(300)
        assert json.loads(served.get("progress").body) == {
            "job": "Finding the clusters",
            "step": "Counting",
            "share": 0.25,
        }
        assert b"data-busy" in served.get("columns").body
        served.post("cancel")
        assert running.result().status == 409 and ended.wait(300)
    assert served.work is before


def test_files_that_the_folder_cannot_take_can_still_be_downloaded(served):
    served.upload(TABLE, "table.csv")
    (served.work.folder / "results.xlsx").write_bytes(b"mine")
    served.post("run", **QUICK)
    assert served.get("download/results.xlsx").body.startswith(b"PK")
    assert b"could not be written" in served.get("files").body
    assert (served.work.folder / "results.xlsx").read_bytes() == b"mine"


@pytest.fixture
def hangups():
    """Under nohup, a server would inherit the choice to ignore them."""
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, before)


@pytest.mark.skipif(sys.platform == "win32", reason="It has no such signals.")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_the_command_loses_nothing_when_it_is_stopped(stop, tmp_path, monkeypatch, hangups):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))

    def serving(path, act, stop):
        command = [sys.executable, "-m", "covey", "app", path, "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
            try:
                address = re.search(r"http\S+", process.stdout.readline())[0]
                listening = psutil.Process(process.pid).net_connections()
                assert [one.laddr.ip for one in listening] == ["127.0.0.1"]
                return act(address)
            finally:
                process.send_signal(getattr(signal, stop))
                try:
                    process.wait(300)
                finally:
                    process.kill()

    run = json.dumps([*QUICK.items()])
    assert (
        serving(customers(), lambda at: request(f"{at}run?work=customers-clusters", "POST", run), stop).status
        == 200
    )
    assert Path("customers-clusters/report.html").exists() or stop == "SIGKILL"
    page = serving("customers-clusters", lambda at: request(f"{at}clusters"), "SIGINT")
    assert page.body.count(b'<article class="card"') == 4
    assert not list(temporary.iterdir())
