"""How a table is read and prepared, without the analysis."""

from collections.abc import Sequence
from typing import Any

from covey.analysis import decisions
from covey.analysis.dataset import prepare_dataset
from covey.analysis.options import Options
from covey.analysis.pipeline import first_with_groups
from covey.analysis.reading import read_variables
from covey.analysis.source import Counts, Source
from covey.engine.blas import one_blas_thread
from covey.prepare.column_choice import ColumnChoice
from covey.prepare.inspection import describe_columns
from covey.text import Decision, in_language


@one_blas_thread()
def inspect(data: Any, options: Options) -> dict[str, Any]:
    """How a table is read and prepared, as plain data: the same steps, as far as the columns depend on them."""
    source, options, columns = read_variables(data, options)
    with in_language(options.lang):
        return _inspect(source, options, columns)


def _inspect(source: Source, options: Options, columns: ColumnChoice) -> dict[str, Any]:
    table, findings = source.table, list(source.table.decisions)
    used: Sequence[str] = ()
    if columns.weights:
        datasets = prepare_dataset(table, columns, options).without_noise()
        dataset = datasets[0] if len(datasets) == 1 else first_with_groups(datasets)[0]
        used = dataset.used
        findings = list(
            decisions.of_preparation(dataset, Counts.of_table(dataset, ~(dataset.usable | dataset.empty)))
        )
    if table.n_rows < source.n_rows:
        findings.append(Decision("sample.inspected", held=table.n_rows))
    return {
        "name": table.name,
        "lang": options.lang,
        "rows": source.n_rows,
        "columns": describe_columns(table, columns, used),
        "findings": [finding.to_dict() for finding in findings],
    }
