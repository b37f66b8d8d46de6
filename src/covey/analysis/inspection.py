"""How a table is read and prepared, without the analysis."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from covey.analysis import decisions
from covey.analysis.candidates import Candidates
from covey.analysis.codebook import Schema, opening
from covey.analysis.options import Options
from covey.analysis.reading import read_variables
from covey.analysis.source import Counts
from covey.engine.blas import one_blas_thread
from covey.tables.table import Table
from covey.text import Decision, in_language


@one_blas_thread()
def inspect(data: Any, options: Options) -> Schema:
    """The same steps as an analysis, as far as the columns depend on them."""
    source, options = read_variables(data, options)
    table = source.table
    used, findings = table.used, table.decisions
    with in_language(options.lang):
        if used:
            datasets = (candidates := Candidates(source, options)).datasets
            dataset = datasets[0] if len(datasets) == 1 else candidates.answer(options).dataset
            counts = Counts.of_table(dataset, ~(dataset.usable | dataset.empty))
            used, findings = dataset.used, list(decisions.of_preparation(dataset, counts))
    if table.n_rows < source.n_rows:
        findings = [*findings, Decision("sample.inspected", held=table.n_rows)]
    return schema_of(table, used, findings, source.n_rows, options)


def schema_of(
    table: Table, used: Collection[str], found: Iterable[Decision], rows: int, options: Options
) -> Schema:
    """The schema of a table, once those of its chosen columns that are not `used` have been set aside as noise."""
    noise = (replace(table.columns[name], left_out="noise") for name in set(table.used).difference(used))
    return Schema(
        replace(table.with_columns(noise), decisions=list(found)), rows, options.lang, opening(options)
    )
