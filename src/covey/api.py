"""`covey.inspect`, `covey.analyze`, and the `Analysis` that it returns, which adds saving and display to a `Result`."""

import os
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from inspect import Parameter, cleandoc, signature
from pathlib import Path
from typing import Any

from covey.analysis import inspection
from covey.analysis.codebook import Schema
from covey.analysis.option_checks import checked_options
from covey.analysis.options import Options, Reading, declared
from covey.analysis.pipeline import revise, run
from covey.analysis.result import Result
from covey.engine.checks import check_integer
from covey.report.outputs import save_results
from covey.report.page import render_notebook
from covey.tables.read import warn_of_notices
from covey.text import in_own_language, say


class Analysis(Result):
    """The clusters of a table, with their profiles and the evidence for them. See `analyze`."""

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write ``report.html``, ``results.xlsx``, ``clusters.csv``, ``summary.json`` and ``model.covey``.

        It writes all or none. A partitioned table gets a folder of Parquet files, ``clusters``, in place of the
        CSV file. It replaces earlier results in the folder, but never a file that covey did not write.
        """
        return save_results(self, Path(folder))

    @in_own_language
    def revise(self, **options: Any) -> "Analysis":
        """A new analysis with another `goal`, `k` or `outcome`, or with more edits or `names`.

        It redoes only the steps that follow, and gives what its `command` does. Names go with their rows. Another goal
        or k has other clusters, and so loses the names, merges and splits.

        >>> found = analyze({"size": [1.1, 1.3, 1.2, 1.4, 5.1, 5.2, 9.4]}, k=3, outliers="keep")
        >>> found.revise(k=2, min_share=0.3).labels
        array([0, 0, 0, 0, 1, 1, 1])
        """
        result = revise(self, options)
        said = {one.text for one in self.decisions}
        warn_of_notices(one for one in result.decisions if one.text not in said)
        return Analysis(**vars(result))

    def choose(self, k: int) -> "Analysis":
        """The solution with `k` clusters, numbered as the report's switch shows it. For its own k, that is itself.

        >>> analyze({"size": [1.1, 1.3, 1.2, 5.1, 5.2, 9.4, 9.6]}, k=2).choose(3).profiles[0].size
        3
        """
        return self if self.stages.solution.is_edited and k == self.k else self.revise(k=k)

    def merge(self, *clusters: int) -> "Analysis":
        """These clusters as one, under the lowest of their numbers. The last cluster takes a number that falls free.

        >>> analyze({"size": [1.1, 1.3, 1.2, 5.1, 5.2, 9.4]}, k=3, outliers="keep").merge(1, 2).labels
        array([0, 0, 0, 1, 1, 1])
        """
        return self.revise(merge=clusters or [()])

    def split(self, cluster: int, k: int = 2) -> "Analysis":
        """This cluster in `k` parts. The largest keeps its number, and no other row moves.

        >>> analyze({"size": [1.1, 1.3, 1.2, 2.1, 2.2, 9.4, 9.5]}, k=2, outliers="keep").split(0).labels
        array([0, 0, 0, 2, 2, 1, 1])
        """
        return self.revise(split={check_integer("cluster", cluster, 0): k})

    def rename(self, names: Mapping[int, str] | Sequence[str]) -> "Analysis":
        """The same analysis with these names for some clusters, in its profiles, its model and all its files.

        >>> analyze({"size": [1.1, 1.3, 1.2, 9.1, 9.4]}, k=2).rename({1: "Giants"}).profiles.names
        ['low size', 'Giants']
        """
        return self.revise(names=names)

    @property
    def schema(self) -> Schema:
        """How the table was read, and which columns were used. Give it to `analyze` to treat another table alike."""
        options = replace(self.options, lang=self.lang)
        return inspection.schema_of(self.table, self.used, self.decisions, self.profiles.rows, options)

    @in_own_language
    def __repr__(self) -> str:
        return f"{say('profiles.analysis', analysis=self)}\n{self.profiles!r}"

    def _repr_html_(self) -> str:
        return render_notebook(self.on_table())


def _with_options(function: Any) -> Any:
    """Spell out the declared options in a function's signature and docstring."""
    options, plain = declared(Options)[len(declared(Reading)) :], signature(function)
    named = [
        Parameter(one.name, Parameter.KEYWORD_ONLY, default=one.default, annotation=one.type)
        for one in options
    ]
    table, rest = plain.parameters.values()
    function.__signature__ = plain.replace(parameters=[table, *named, rest.replace(name="reading")])
    lines = (textwrap.fill(f"{one.name} : {one.help}", 106, subsequent_indent="    ") for one in options)
    function.__doc__ = cleandoc(function.__doc__ or "").replace("{options}", "\n".join(lines))
    return function


@_with_options
def analyze(table: Any, **options: Any) -> Analysis:
    """Find, explain and validate the clusters of a table.

    Each keyword is a flag of ``covey analyze``. Give several values as a list, a range or a dict, such as
    ``k=range(3, 9)`` and ``params={"eps": 0.3}``. A column is its name, or its position from 0.

    Parameters
    ----------
    table : a path, a pandas, Polars or Arrow frame, or an array. A Dask collection, a folder or pattern
        of Parquet files, or one too large for memory, is analysed on Dask's current client, or else on
        threads. The labels are then a lazy Dask array.
    {options}
    **reading : the options of `covey.read_table`, such as `sheet` and `encoding`

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> found = analyze(load_wine().data, k=3, method="kmeans", scale="zscore")
    >>> [profile.size for profile in found.profiles]
    [65, 62, 51]
    """
    result = run(table, checked_options(options))
    warn_of_notices(result.decisions)
    return Analysis(**vars(result))


@_with_options
def inspect(table: Any, **options: Any) -> Schema:
    """How `analyze` would read a table with the same options, and which columns it would use.

    Save the schema to edit it, and give it or its file to `analyze`.

    >>> inspect({"size": [1.5, 2.5, 9.0], "kind": ["a", "b", "a"]}, exclude="kind")
    table: 3 rows, 2 columns
    size: numeric, numbers
    kind: nominal, words that repeat; not used: excluded
    """
    schema = inspection.inspect(table, checked_options(options))
    warn_of_notices(schema.decisions)
    return schema
