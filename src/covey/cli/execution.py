"""Where a command does its work: in this process, or on a Dask cluster."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from covey.tables.parquet import is_partitioned, open_dataset


@dataclass
class Execution:
    """A table and the flags for Dask. If it goes to a cluster, `dataset` holds its checked files."""

    table: str
    scheduler: str | None
    workers: int | None
    memory: str | None
    dashboard: bool

    def __post_init__(self) -> None:
        own = self.workers is not None or self.memory is not None or self.dashboard
        if own and self.scheduler:
            raise ValueError(
                "--workers, --memory and --dashboard set up covey's own cluster: leave them out."
            )
        self.dataset = (
            open_dataset(self.table) if own or self.scheduler or is_partitioned(self.table) else None
        )
        self.files = self.dataset.files if self.dataset else [Path(self.table)]

    @contextmanager
    def cluster(self) -> Iterator[None]:
        """Make the cluster Dask's current one, if the table needs any."""
        if self.dataset is None:
            yield
            return
        from covey.cli.cluster import local_cluster, running_cluster

        own = local_cluster(self.workers, self.memory, self.dashboard)
        with running_cluster(self.scheduler) if self.scheduler else own as client:
            if self.dashboard:
                print(f"Dashboard: {client.dashboard_link}", file=sys.stderr)
            yield
