import json
import shlex
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import polars as pl
import psutil
import pytest

from tests.analysis.parts import sorted_table, write_files

pytest.importorskip("distributed")

TABLE = sorted_table().gather_every(10)
QUICK = "-k 3 --method kmeans --exclude group"


@pytest.fixture
def covey_(command, tmp_path):
    """Run a command beside the folder parts."""
    write_files(TABLE, tmp_path / "parts")
    return command


@pytest.fixture
def running(dask_client):
    return f"--scheduler {dask_client.scheduler.address}"


def contents(folder):
    return {str(path): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def test_analyze_and_predict_on_a_running_cluster(covey_, running, dask_client):
    assert "1,200 rows" in covey_(f"analyze 'parts/*.parquet' {QUICK} {running}")
    written = pl.read_parquet("parts-clusters/clusters")
    assert written[TABLE.columns].equals(TABLE)
    sizes = written["cluster"].value_counts().sort("cluster")["count"].to_list()
    assert json.loads(Path("parts-clusters/summary.json").read_bytes())["sizes"] == sizes
    for _ in range(2):
        assert "Labelled 1,200 rows in parts-labelled" in covey_(f"predict parts-clusters parts {running}")
    assert pl.read_parquet("parts-labelled").equals(written)
    covey_("predict parts-clusters parts/part-1.parquet --out one.parquet")
    assert pl.read_parquet("one.parquet").equals(written[:200])
    assert dask_client.submit(abs, -1).result() == 1  # the cluster is left running


def test_earlier_results_are_replaced_whole_and_never_read_as_input(covey_, running):
    covey_(f"analyze parts/part-3.parquet -o parts/found {QUICK}")
    for source, files in [("parts", 4), ("parts", 4), ("'parts/part-[39]*'", 2)]:
        covey_(f"analyze {source} -o parts/found {QUICK} {running}")
        assert len(list(Path("parts/found/clusters").iterdir())) == files
        assert not Path("parts/found/clusters.csv").exists()


def test_the_input_and_other_peoples_files_are_never_replaced(covey_, running):
    covey_(f"analyze parts -o found {QUICK} {running}")
    assert "replace the input" in covey_("analyze found/clusters -o found", fails=True)
    assert "replace the input" in covey_("predict found found/clusters -o found/clusters", fails=True)
    assert "replace the input" in covey_("predict found parts -o .", fails=True)
    assert "go to a folder" in covey_("predict found parts -o rows.csv", fails=True)
    TABLE.write_parquet("found/clusters/part-00001.parquet")
    before = contents(".")
    assert "not written by covey" in covey_("analyze parts -o found", fails=True)
    assert "not written by covey" in covey_("predict found found/*/*0.* -o parts", fails=True)
    assert contents(".") == before


def test_a_failure_in_one_part_leaves_the_earlier_results(covey_, running):
    covey_(f"analyze parts -o found {QUICK} {running}")
    covey_(f"predict found parts -o out/rows {running}")
    before = contents("out")
    TABLE.with_columns(a=1e200).write_parquet("parts/part-4.parquet")
    assert "too large" in covey_(f"predict found parts -o out/rows {running}", fails=True)
    assert contents("out") == before


def test_inspect(covey_):
    found = json.loads(covey_("inspect parts --json"))
    assert found["rows"] == 1200 and [column["name"] for column in found["columns"]] == TABLE.columns


def test_a_file_with_other_columns_is_refused_before_any_cluster_starts(covey_, monkeypatch):
    monkeypatch.delattr("covey.cli.cluster.LocalCluster")
    TABLE.drop("b").write_parquet("parts/part-4.parquet")
    assert "part-4.parquet has other columns" in covey_("analyze parts", fails=True)


def test_an_unreachable_scheduler(covey_, monkeypatch):
    monkeypatch.setattr("covey.cli.cluster._CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:  # bound, so that nothing else has the port, but not listening
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert f"Cannot reach a Dask scheduler at {address}" in covey_(
            f"analyze parts --scheduler {address}", fails=True
        )
    assert not Path("parts-clusters").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--workers 0", "--workers"), ("--memory 2", "at least 500MB"), ("--memory lots", "such as 2GB")],
)
def test_bad_flags(covey_, flags, message):
    assert message in covey_(f"analyze parts {flags}", fails=True)


def test_without_dask_a_small_table_works_and_parts_name_the_extra(covey_):
    script = (
        "import sys; sys.modules['dask'] = sys.modules['distributed'] = None; import covey;"
        "covey.analyze('parts/part-3.parquet', k=2, method='kmeans').save('small');"
        "from covey.cli.main import main; main()"
    )
    ended = subprocess.run([sys.executable, "-c", script, "analyze", "parts"], capture_output=True, text=True)
    assert Path("small/clusters.csv").exists() and ended.returncode == 1
    assert ended.stderr.endswith('pip install "covey[dask]".\n') and "Traceback" not in ended.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="It sends POSIX signals.")
@pytest.mark.parametrize("ending", ["success", "error", "Ctrl-C"])
def test_its_own_cluster_is_on_loopback_and_ends_with_the_command(covey_, ending):
    flags = shlex.split(f"analyze parts --workers 1 --memory 1GB {QUICK}")
    command = [sys.executable, "-m", "covey", *flags, *["--known", "absent"] * (ending == "error")]
    family, addresses, interrupt = set(), set(), ending == "Ctrl-C"
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family |= {process, *process.children(recursive=True)}
                for member in family:
                    ports = {one.laddr.ip for one in member.net_connections() if one.status == "LISTEN"}
                    addresses |= ports
                    if ports and member != process and interrupt:  # a worker is up
                        interrupt = False
                        for each in family:
                            each.send_signal(signal.SIGINT)
            time.sleep(0.02)
        assert "Traceback" not in process.stderr.read()
    assert addresses == {"127.0.0.1"} and len(family) > 1
    alive = psutil.wait_procs(family, timeout=10)[1]
    assert not [member for member in alive if member.status() != psutil.STATUS_ZOMBIE]
    assert (process.returncode == 0) == Path("parts-clusters/summary.json").exists() == (ending == "success")
