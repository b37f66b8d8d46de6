"""Fixtures that tests in any folder may use."""

import pytest


@pytest.fixture(scope="session")
def dask_cluster():
    """Two worker processes on loopback, without a dashboard. A worker that dies is replaced."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit="1GB",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    ) as cluster:
        yield cluster


@pytest.fixture
def dask_client(dask_cluster):
    """A client of `dask_cluster`, which is Dask's current client for one test."""
    from distributed import Client

    with Client(dask_cluster) as client:
        client.wait_for_workers(2, timeout=120)
        yield client
