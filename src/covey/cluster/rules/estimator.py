"""The rule clustering estimator."""

from collections.abc import Mapping
from typing import Any, Self

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from covey.cluster.inputs import as_columns, fitted_names, in_memory
from covey.cluster.rules.tree import rule_clusters
from covey.distances.columns import Columns, narrowest, require_finite
from covey.engine.checks import RandomState, check_integer
from covey.prepare.preparation import fit_preparation, missing_decisions
from covey.tables.names import suggests
from covey.tables.read import load_table
from covey.tables.schema.policy import choose_variables
from covey.tables.table import Role, Table
from covey.text import Decision


class RuleClustering(ClusterMixin, BaseEstimator):
    """Clusters that are each a short rule over the original columns, such as ``age < 30 and city = Oslo``.

    It takes an array, or a frame with numbers, dates, categories and missing values. Every row, new ones
    too, meets exactly one rule.

    Parameters
    ----------
    n_clusters : int
    max_conditions : int
        The most columns that a rule tests. It is exceeded only if `n_clusters` cannot be formed otherwise.
    scale : str
        How numbers are scaled to judge a split, as in `Scaler`, or "none". Rules keep the original units.
    types : mapping, optional
        Roles for some columns, such as ``{"zip": "nominal"}``.
    random_state : int, generator or None
    n_jobs : int, optional
        Threads. The default is every usable CPU.

    Attributes
    ----------
    rules_ : the text of each cluster's rule. An array's columns are called x0, x1 and so on.
    labels_ : clusters are numbered by falling size.
    inertia_ : the sum of squares within the clusters, after scaling.
    decisions_ : how the columns were prepared, and why any was left out.
    model_ : the fitted `RuleSet`.

    Examples
    --------
    >>> RuleClustering(3).fit([[1], [2], [3], [11], [12], [28]]).rules_
    ['x0 < 7', '7 ≤ x0 < 20', 'x0 ≥ 20']
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        max_conditions: int = 4,
        scale: str = "zscore",
        types: Mapping[str, str] | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_conditions = max_conditions
        self.scale = scale
        self.types = types
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the rules."""
        k, X = check_integer("n_clusters", self.n_clusters), in_memory(X)
        columns = as_columns(self, X, reset=True, mixed=True)
        source, numeric = self._source(X, columns)
        types = dict.fromkeys(numeric, Role.NUMERIC) | dict(self.types or {})
        table = load_table(source, types=types, missing=())
        used, matrix = self._prepare(table)
        self.model_, self.labels_, self.inertia_ = rule_clusters(
            table,
            used,
            matrix,
            k,
            max_conditions=self.max_conditions,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
        )
        self.rules_ = [rule.text for rule in self.model_.rules]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The cluster whose rule each row meets."""
        X = in_memory(X)
        columns = as_columns(self, X, reset=False, mixed=True)
        return self.model_.predict(load_table(self._source(X, columns)[0], like=self._columns))

    def _prepare(self, table: Table) -> tuple[list[str], np.ndarray]:
        """The columns that rules may test, and the scaled rows by which a split is judged."""
        if all(values.n_unique() == 1 for values in table.frame):
            self._columns = tuple(table.columns.values())
            self.decisions_: list[Decision] = []
            return [], np.zeros((table.n_rows, 1))
        preparation, decisions = fit_preparation(table := choose_variables(table), self.scale)
        self.decisions_ = [*table.decisions, *decisions]
        self._columns = preparation.columns
        self.decisions_ += missing_decisions({one.name: one.missing for one in self._columns}, table.n_rows)
        used = {column.name for column in self._columns}
        return [name for name in table.columns if name in used], preparation.transform(table).matrix

    def _source(self, X: Any, columns: Columns) -> tuple[Any, list[int]]:
        """`X` with named columns and no index, and the positions of the columns that hold quantities."""
        if columns.names and fitted_names(self):
            frame = nw.maybe_reset_index(nw.from_native(X, eager_only=True))[columns.names]
            kinds = enumerate(frame.schema.items())
            numeric = [at for at, (name, dtype) in kinds if dtype.is_numeric() and not suggests(name, "id")]
            source = frame.to_native()
        else:
            names = fitted_names(self) or [f"x{at}" for at in range(columns.shape[1])]
            cells = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
            source = {
                name: narrowest(values) if cells.dtype == object else values
                for name, values in zip(names, cells.T, strict=True)
            }
            numeric = [at for at, column in enumerate(columns) if column.role is Role.NUMERIC]
        for at in numeric:
            require_finite(columns[at].values)
        return source, numeric
