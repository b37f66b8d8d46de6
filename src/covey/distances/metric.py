"""A metric is a value: what it has learnt from a table, how it encodes rows, and which axioms it keeps."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from covey.distances import tiles
from covey.distances.columns import Columns, require_finite, side_by_side
from covey.distances.mixed import Variable
from covey.distances.precomputed import check_distances
from covey.engine.checks import check_choice, check_number, malformed
from covey.engine.jit import frozen
from covey.tables.role import Role
from covey.text import InputError, say

_ALIASES = {
    "l2": "euclidean",
    "nan_euclidean": "euclidean",
    "cityblock": "manhattan",
    "l1": "manhattan",
    "maximum": "chebyshev",
    "infinity": "chebyshev",
    "jaccard": "binary",
    "matching": "hamming",
}
_SQUARED = ("euclidean", "sqeuclidean", "seuclidean", "mahalanobis", "haversine", "cosine", "correlation")
_POWERS = dict.fromkeys(_SQUARED, 2.0) | {"manhattan": 1.0}
_FORMS = {
    **dict.fromkeys(("gower", "hamming", "binary"), tiles.GOWER),
    **dict.fromkeys(("braycurtis", "dice"), tiles.BRAY_CURTIS),
    "chebyshev": tiles.LARGEST,
    "canberra": tiles.CANBERRA,
    "jensenshannon": tiles.DIVERGENCE,
}
_ROOTED = ("euclidean", "minkowski", "minkovdm", "mahalanobis", "haversine")
_TAKE_P = ("minkowski", "vdm", "minkovdm")
_TAKE_LABELS = ("vdm", "minkovdm")
ANGLES = ("cosine", "correlation")
OF_PRESENCE = ("binary", "dice")
# Under these, the encoded rows are not the table's.
RECODING = (*ANGLES, *OF_PRESENCE, "mahalanobis", "haversine", "jensenshannon")
PYTHON = "python"  # the name of every metric that is a function
MIXED_METRICS = ("gower", "hamming", "vdm", "minkovdm")
METRICS = (
    *("euclidean", "sqeuclidean", "manhattan", "minkowski", "chebyshev", "canberra", "binary"),
    *("seuclidean", "mahalanobis", "haversine", "braycurtis", "dice", "jensenshannon"),
    *ANGLES,
    *MIXED_METRICS,
    "precomputed",
)


def is_metric(metric: Any) -> bool:
    """Whether it is a fitted metric or the name of one."""
    return isinstance(metric, Metric) or str(metric).lower() in (*METRICS, *_ALIASES)


def metric_name(metric: "MetricLike") -> str:
    """The name in `METRICS` for a fitted metric, or for any of SciPy's, scikit-learn's and R's names.

    >>> metric_name("cityblock")
    'manhattan'
    """
    if isinstance(metric, Metric):
        return metric.name
    if callable(metric):
        return PYTHON
    name = str(metric).lower()
    try:
        return check_choice("metric", _ALIASES.get(name, name), METRICS)
    except InputError as error:
        raise InputError(say("metric.unknown", reason=error)) from None


@dataclass(frozen=True, eq=False)
class Metric:
    """A way to measure distances, fitted to a table. Make one with `Metric.fit`.

    It has one of `weights` a column, and one of `origin` to subtract before weighting, which keeps the digits
    of values far from zero. A metric for mixed tables describes each column in `variables`. Mahalanobis
    multiplies rows by a `whitening` matrix, and a metric written in Python has its `function`.

    >>> metric = Metric.fit([[1.0, "a"], [3.0, "b"]], "gower")
    >>> metric.encode([[2.0, "b"]])
    array([[2., 1.]])
    """

    name: str
    p: float
    weights: np.ndarray
    origin: np.ndarray
    names: list[str] | None = None
    variables: list[Variable] | None = None
    whitening: np.ndarray | None = None
    function: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        check_choice("metric", self.name, METRICS if self.function is None else [PYTHON])
        check_number("p", self.p, above=0)
        sizes = {len(part) for part in (self.names, self.variables) if part is not None}
        if (
            {self.weights.shape, self.origin.shape, *((size,) for size in sizes)} != {(self.weights.size,)}
            or (self.variables is None) == (self.name in MIXED_METRICS)
            or not np.isfinite(self.origin).all()
            or getattr(self.whitening, "shape", ())
            != (self.weights.shape * 2 if self.name == "mahalanobis" else ())
            or (self.name == "haversine" and self.weights.size != 2)
        ):
            raise malformed("Metric")
        if not (self.weights.min(initial=0) == 0 < self.weights.max(initial=0) < np.inf):
            raise InputError(say("metric.weights"))

    @classmethod
    def fit(
        cls,
        X: Any,
        metric: str | Callable[..., Any] = "euclidean",
        *,
        p: float | None = None,
        weights: Any = None,
        types: Any = None,
        labels: Any = None,
        w: Any = None,
        V: Any = None,
        VI: Any = None,
        **unknown: Any,
    ) -> "Metric":
        """Learn what `metric` needs from the table `X`. The parameters are those of `covey.pdist`."""
        name, columns = metric_name(metric), X if isinstance(X, Columns) else Columns(X)
        ones, zeros = np.ones(columns.shape[1]), np.zeros(columns.shape[1])
        if callable(metric):
            named = {"p": p, "weights": weights, "types": types, "labels": labels, "w": w, "V": V, "VI": VI}
            params = {key: value for key, value in named.items() if value is not None} | unknown
            return cls(name, 1.0, ones, zeros, columns.names, function=partial(metric, **params))
        weights = w if weights is None else weights
        if weights is not None and name in ("mahalanobis", "haversine"):
            raise InputError(say("metric.no_weights", metric=name))
        if name == "haversine" and columns.shape[1] != 2:
            raise InputError(say("metric.not_places", columns=columns.shape[1]))
        for key, value, takers in (
            ("V", V, ("seuclidean", "mahalanobis")),
            ("VI", VI, ("mahalanobis",)),
            ("p", None if p == _POWERS.get(name) else p, _TAKE_P),
            ("types", types, MIXED_METRICS),
            ("labels", labels, _TAKE_LABELS),
            *((key, True, ()) for key in unknown),
        ):
            if value is not None and name not in takers:
                code = "metric.others_parameter" if takers else "metric.no_parameter"
                raise InputError(say(code, metric=name, name=key, takers=takers))
        if name == "minkowski":
            name = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}.get(2 if p is None else p, name)
        p = check_number("p", 2 if p is None else p, above=0) if name in _TAKE_P else _POWERS.get(name, 1.0)
        learns = name in (*MIXED_METRICS, "seuclidean", "mahalanobis")
        if weights is None and columns.names is None and not learns:
            return plain_metric(columns.shape[1], name, p)
        weight, origin, variables = ones, zeros, None
        if weights is not None:
            called = say("metric.weight")
            weight[:] = [check_number(called, x, minimum=0) for x in columns.spread("weights", weights, 1)]
        if name in ("seuclidean", "mahalanobis"):
            from covey.distances.covariance import variances, whitening

            require_finite(values := columns.numbers())
            origin = np.nan_to_num(np.fmin.reduce(values))
            if name == "seuclidean":
                return cls("euclidean", p, weight / variances(values, V), origin, columns.names)
            return cls(name, p, weight, origin, columns.names, whitening=whitening(values, V, VI))
        if name in MIXED_METRICS:
            variables = Variable.fit_all(columns, name, types, labels)
            weight *= [variable.role.is_usable for variable in variables]
        if weights is not None and p == 2 and name not in ANGLES:
            for at in np.flatnonzero((weight > 0) & (weight != 1)).tolist():
                if variables is None or variables[at].levels is None:
                    origin[at] = np.nan_to_num(np.fmin.reduce(columns[at].numbers()), posinf=0, neginf=0)
        return cls(name, p, weight, origin, columns.names, variables)

    def __reduce__(self) -> tuple[Any, ...]:
        return Metric, tuple(getattr(self, field.name) for field in fields(self))  # without what is cached

    @property
    def is_euclidean(self) -> bool:
        """Whether it is the straight-line distance between encoded rows that are complete."""
        return self.name in ("euclidean", "minkovdm", "mahalanobis") and self.p == 2

    @property
    def triangle(self) -> bool:
        """Whether the triangle inequality holds among complete rows.

        Every metric is symmetric, never negative, and zero between equal rows.
        """
        if self.name == "gower":  # columns that count for some pairs and not for others break it
            return all(variable.role is not Role.ASYMMETRIC for variable in self.variables or [])
        if self.name == "vdm":
            return self.p <= 1
        without = "sqeuclidean", *ANGLES, "braycurtis", "dice", "precomputed", PYTHON
        return self.name not in without and self.p >= 1

    @cached_property
    def width(self) -> int:
        """The number of values in an encoded row."""
        return len(self._source)

    def encode(self, X: Any) -> np.ndarray:
        """Rows as the kernels read them: read-only float64, NaN if missing, without columns of zero weight."""
        columns = X if isinstance(X, Columns) else Columns(X, self.names)
        if columns.shape[1] != len(self.weights):
            raise InputError(say("metric.width", fitted=len(self.weights), count=columns.shape[1]))
        if self.name == "precomputed":
            return check_distances(columns.numbers())
        kept = self._kept
        if self.variables is not None:
            values = side_by_side([self.variables[at].encode(columns[at]) for at in kept.tolist()])
        elif len(kept) < len(self.weights):
            values = side_by_side([columns[at].numbers() for at in kept.tolist()])
        else:
            values = columns.numbers()
        require_finite(values)
        if self.name in OF_PRESENCE:
            values = np.abs(np.sign(values))
        if self.name == "haversine":
            values = _on_globe(values)
        if self.name == "jensenshannon":
            values = _shares(values)
        if self.whitening is not None:  # not by BLAS, whose rounding depends on a row's place in the table
            values = np.einsum("ij,jk->ik", frozen(values - self.origin), self.whitening)
        if self.name == "correlation":
            values = _centred(values, self.weights[kept])
        if self._weighted and self.origin.any():
            values = values - self.origin[self._source]
        if self._weighted and self._form == tiles.SQUARES:
            values = values * np.sqrt(self.weights[self._source])
        if self.name in ANGLES:  # between unit vectors it is half the squared distance, which keeps digits
            lengths = np.sqrt(np.nansum(values * values, axis=1, keepdims=True))
            values = values / np.where(lengths > 0, lengths, np.inf if self.name == "cosine" else np.nan)
        return frozen(values)

    def fill(
        self,
        rows: np.ndarray,
        strips: np.ndarray,
        start: int,
        stop: int,
        shrink: int,
        missing: bool,
        out: np.ndarray,
    ) -> None:
        """Write distances from encoded `rows` to packed ones into the flat `out`. See `tiles.producer`."""
        form = tiles.COSINE if missing and self.name in ANGLES else self._form
        produce = tiles.producer(form, missing or self.skips_absences)
        produce(rows, strips, start, stop, shrink, tuple(self._coefficients), out, np.empty(tiles.PAIRS))
        if self.name == "haversine":
            out[:] = arcs(out)

    @cached_property
    def skips_absences(self) -> bool:
        """Whether a column can drop out of a pair's distance even when neither value is missing."""
        return self._form == tiles.GOWER and bool(
            (self._coefficients.absent < self._coefficients.share).any()
        )

    @cached_property
    def _form(self) -> int:
        by_power = {1.0: tiles.ABSOLUTE, 2.0: tiles.SQUARES}.get(self.p, tiles.POWERS)
        return _FORMS.get(self.name, by_power)

    @cached_property
    def _kept(self) -> np.ndarray:
        return np.flatnonzero(self.weights)

    @cached_property
    def _weighted(self) -> bool:
        return bool((self.weights[self._kept] != 1).any())

    @cached_property
    def _source(self) -> np.ndarray:
        """The table's column behind each encoded one."""
        if self.name == "haversine":
            return np.array([0, 1, 1])
        widths = [variable.width for variable in self.variables] if self.variables else 1
        return np.repeat(np.arange(len(self.weights)), (self.weights > 0) * widths)

    @cached_property
    def _coefficients(self) -> tiles.Coefficients:
        weight = self.weights[self._source]
        share = weight / np.bincount(self._source)[self._source]
        scale = np.ones(len(weight)) if self._form == tiles.SQUARES else weight
        # A trace of weight puts two rows of zeros at binary distance 0, where none would leave it undefined.
        cap, absent = (
            np.full(len(weight), np.inf),
            np.full(len(weight), tiles.TINY) if self.name == "binary" else share,
        )
        if self._form == tiles.GOWER and self.variables:
            variables = [self.variables[at] for at in self._source]
            scale = weight / [variable.extent or np.inf for variable in variables]
            cap[[variable.role is Role.NOMINAL for variable in variables]] = 1
            absent = share * [variable.role is not Role.ASYMMETRIC for variable in variables]
        whole = float(share.cumsum()[-1])  # in the kernel's order, so that a complete pair is scaled by 1
        root = 0.5 if self.name == "jensenshannon" else 1 / self.p if self.name in _ROOTED else 1.0
        factor = 0.5 if self.name in (*ANGLES, "jensenshannon") else 1.0
        return tiles.Coefficients(
            frozen(scale), frozen(share), frozen(cap), frozen(absent), whole, float(self.p), factor, root
        )


MetricLike = str | Metric | Callable[..., Any]


@lru_cache(maxsize=8)
def plain_metric(n_columns: int, name: str = "euclidean", p: float = 2.0) -> Metric:
    """A metric with nothing to learn. Small tables share one, which takes as long to set up as to use."""
    return Metric(name, p, frozen(np.ones(n_columns)), frozen(np.zeros(n_columns)))


def arcs(chords: np.ndarray) -> np.ndarray:
    """The distances over the unit sphere between points that are these straight distances apart."""
    return 2 * np.arcsin(np.minimum(chords / 2, 1))


def _on_globe(values: np.ndarray) -> np.ndarray:
    """Latitudes and longitudes as points on the unit sphere."""
    if np.fmax.reduce(np.abs(values), None) > 2 * np.pi + 1e-6:
        raise InputError(say("metric.degrees"))
    latitude, longitude = np.where(np.isnan(values).any(axis=1), np.nan, values.T)
    ring = np.cos(latitude)
    return np.column_stack([np.sin(latitude), ring * np.cos(longitude), ring * np.sin(longitude)])


def _shares(values: np.ndarray) -> np.ndarray:
    if np.fmin.reduce(values, None) < 0:
        raise InputError(say("unfit.negative_shares"))
    with np.errstate(invalid="ignore"):
        return values / np.nansum(values, axis=1, keepdims=True)


def _centred(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row less the weighted mean of the values that it has. A constant row becomes exactly 0."""
    values = values - np.fmin.reduce(values, axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        mean = np.nansum(values * weights, axis=1) / (~np.isnan(values) * weights).sum(axis=1)
    return values - mean[:, None]
