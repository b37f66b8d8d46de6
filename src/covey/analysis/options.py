"""What the user asked for, checked before any work is done."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from covey.analysis.methods import METHODS, method_name
from covey.distances.metric import metric_name
from covey.engine.checks import check_choice, check_integer, check_number

MOST_CLUSTERS = 1000
_READING = ("sheet", "encoding", "separator", "header", "decimal", "day_first")
# The parameters that go straight to a fitting function. An estimator checks the others.
_CHECKS: dict[str, Callable[[str, Any], object]] = {
    **dict.fromkeys(("n_init", "n_draws", "sample_size", "min_samples", "min_cluster_size"), check_integer),
    **dict.fromkeys(("tol", "reg_covar"), partial(check_number, minimum=0)),
    **dict.fromkeys(("gini_threshold", "min_cluster_factor"), partial(check_number, minimum=0, maximum=1)),
    "max_iter": partial(check_integer, minimum=0),
}
_NEGATIONS = {"header": "--no-header", "day_first": "--month-first"}


@dataclass
class Options:
    """The keywords of `covey.analyze`. `reading` holds those that go to `read_table`."""

    k: int | Iterable[int] | None = None
    method: str = "auto"
    columns: Sequence[Any] | None = None
    exclude: Sequence[Any] | None = None
    types: Mapping[Any, Any] | None = None
    weights: Any = None
    scale: str = "auto"
    metric: str = "auto"
    outliers: str = "flag"
    known: Any = None
    seed: int = 0
    params: Mapping[str, Any] | None = None
    reading: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.method = method_name(self.method)
        self.metric = "auto" if self.metric == "auto" else metric_name(self.metric)
        self.seed = check_integer("seed", self.seed, 0)
        check_choice("way to treat outliers", self.outliers, ("flag", "remove", "keep"))
        if self.k is not None:
            self.k = _check_ks(self.k)
        for name in self.reading:
            check_choice("option", name, [*(f.name for f in fields(self)[:-1]), *_READING])
        for name in ("types", "params"):
            if not isinstance(getattr(self, name), Mapping | None):
                raise ValueError(f"{name} must be a dict from names to settings.")
        if not isinstance(self.known, str | Integral | None):
            raise ValueError(
                "known must name one column. Add the known groups to the table, and name theirs."
            )
        self._check_params()
        method = METHODS.get(self.method)
        if method and not method.takes_k and self.k is not None:
            raise ValueError(f"{method.title} finds the number of clusters by itself: leave k out.")
        if method and not method.takes_metric and self.metric not in ("auto", "euclidean"):
            raise ValueError(
                f"{method.title} has its own distance. For {self.metric}, try kmedoids or average."
            )

    def _check_params(self) -> None:
        """A parameter that is None keeps its default."""
        allowed = METHODS[self.method].parameters if self.method in METHODS else ()
        for name, value in (self.params or {}).items():
            if name == "p":
                if self.metric not in ("minkowski", "vdm", "minkovdm"):
                    raise ValueError("The parameter p belongs to the metrics minkowski, vdm and minkovdm.")
            elif not allowed:
                raise ValueError(
                    f"The {self.method} method has no parameter {name!r}. Choose a method that does."
                )
            elif check_choice(f"{self.method} parameter", name, allowed) in _CHECKS and value is not None:
                _CHECKS[name](name, value)
        self.params = {
            name: value for name, value in (self.params or {}).items() if value is not None
        } or None

    @property
    def ks(self) -> list[int] | None:
        """The numbers of clusters to try, if the user gave any."""
        return None if self.k is None else list(self.k) if isinstance(self.k, Iterable) else [self.k]

    def command(self, path: str | None) -> str:
        """The command line that repeats the run on a file, or the Python call if the table was in memory."""
        changed = {
            f.name: getattr(self, f.name)
            for f in fields(self)[:-1]
            if not _is(getattr(self, f.name), f.default)
        }
        changed |= {name: value for name, value in self.reading.items() if value is not None}
        if path is None:
            keywords = "".join(f", {name}={value!r}" for name, value in changed.items())
            return f"covey.analyze(table{keywords})"
        return shlex.join(
            ["covey", "analyze", path, *(word for item in changed.items() for word in _flags(*item))]
        )


def _is(value: Any, default: Any) -> bool:
    return type(value) is type(default) and value == default


def _check_ks(k: Any) -> int | Sequence[int]:
    several = np.iterable(k) and not isinstance(k, str)
    ks = []
    for value in k if several else [k]:
        ks.append(check_integer("k", value))
        if value > MOST_CLUSTERS:
            raise ValueError(f"An analysis explains at most {MOST_CLUSTERS:,} clusters, not k={value}.")
    if not ks:
        raise ValueError("The range of k is empty: put the smaller number first.")
    ks = sorted(set(ks))
    return ks[0] if len(ks) == 1 else range(ks[0], ks[-1] + 1) if len(ks) == ks[-1] - ks[0] + 1 else ks


def _flags(name: str, value: Any) -> Iterator[str]:
    flag = "--" + name.replace("_", "-")
    if isinstance(value, bool):
        yield flag if value else _NEGATIONS[name]
    elif isinstance(value, range):
        yield from (flag, f"{value[0]}-{value[-1]}")
    elif isinstance(value, str | Integral):
        yield from (flag, str(value))
    elif isinstance(value, Mapping):
        for key, setting in value.items():
            yield from (
                flag,
                f"{key}={'<'.join(map(str, setting)) if isinstance(setting, list | tuple) else setting}",
            )
    elif name in ("columns", "exclude"):
        yield from (word for column in value for word in (flag, str(column)))
    else:
        yield from (flag, ",".join(map(str, value)))
