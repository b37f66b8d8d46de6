"""Where a command does its work: in this process, or on a Dask cluster."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from covey.analysis import option_syntax as syntax
from covey.analysis.options import Flag
from covey.text import InputError, say


@dataclass(frozen=True, kw_only=True)
class Execution:
    """The flags for Dask."""

    scheduler: Annotated[str | None, Flag(syntax.WORD, "ADDRESS", "dask")] = None
    workers: Annotated[int | None, Flag(syntax.INTEGER, "N", "dask")] = None
    memory: Annotated[str | None, Flag(syntax.WORD, "SIZE", "dask", alias="--memory-limit")] = None
    dashboard: Annotated[bool, Flag(syntax.SWITCH, None, "dask")] = False

    def open(self, table: str) -> tuple[Any, list[Path]]:
        """A table's checked Parquet files if it goes to a cluster, or else None, and the files that it is in."""
        from covey.tables.files.parquet import is_partitioned, open_dataset

        if self.scheduler and self != Execution(scheduler=self.scheduler):
            raise InputError(say("dask.own_flags"))
        if self == Execution() and not is_partitioned(table):
            return None, [Path(table)]
        parts = open_dataset(table)
        return parts, parts.files

    @contextmanager
    def cluster(self) -> Iterator[None]:
        """Make the cluster Dask's current one."""
        from covey.cli.cluster import local_cluster, running_cluster

        own = local_cluster(self.workers, self.memory, self.dashboard)
        with running_cluster(self.scheduler) if self.scheduler else own as client:
            if self.dashboard:
                print(say("dask.dashboard", link=client.dashboard_link), file=sys.stderr)
            yield
