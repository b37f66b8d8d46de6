"""Read the table and choose its variables (step 1)."""

from dataclasses import replace
from functools import partial
from typing import Any

from covey.analysis import decisions
from covey.analysis.methods import METHODS
from covey.analysis.options import Options
from covey.analysis.source import Source, read_for_metric
from covey.prepare.column_choice import ColumnChoice, choose_columns
from covey.prepare.logs import advise, place_of_customer, summarise_log
from covey.tables.files.parquet import is_partitioned, path_of
from covey.tables.language import language_of_table
from covey.tables.names import find_column
from covey.tables.role import Role
from covey.tables.weights import weighted
from covey.text import asked_language, in_language, say
from covey.text.wording import language_of


def read_variables(data: Any, options: Options) -> tuple[Source, Options, ColumnChoice]:
    """The rows, the options with a language and with exact names for columns, and the columns to cluster on."""
    source, options = _read(data, options)
    with in_language(options.lang):
        source = _weigh_rows(source)
        options, columns = _choose_variables(source, options)
    return replace(source, table=replace(source.table, amounts=options.amounts)), options, columns


def _read(data: Any, options: Options) -> tuple[Source, Options]:
    """Read the table, and take its language unless the options name one."""
    source: Source
    asked = asked_language(options.lang)
    with in_language(asked):
        if options.by is not None:
            table, log = summarise_log(
                data, options.by, options.log, options.as_of, options.types, **options.reading
            )
            worded = replace(
                options, by=log.parts["customer"], lang=asked or language_of(log.measures.values())
            )
            if options.row_weights is not None:
                name = find_column(options.row_weights, table.columns)
                table = weighted(table, name, table.frame[name], partial(place_of_customer, table))
            return Source(table, path_of(data), table.n_rows, log=log), worded
        if is_partitioned(data):
            from covey.analysis.distributed.source import open_parts

            source = open_parts(data, options)
        else:
            table = read_for_metric(data, options)
            is_triangle = any(decision.code.endswith(".triangle") for decision in table.decisions)
            if (
                is_triangle
                and options.metric == "auto"
                and (options.method == "auto" or METHODS[options.method].takes_metric)
            ):
                options = replace(options, metric="precomputed")
                table = read_for_metric(data, options)
            source = Source(table, path_of(data), table.n_rows)
    advice = advise(source.table, source.n_rows)
    source = replace(source, table=replace(source.table, decisions=source.table.decisions + advice))
    return source, replace(options, lang=asked or language_of_table(source.table))


def _weigh_rows(source: Source) -> Source:
    """Record what the rows' weights come to. Equal ones are no weights at all."""
    table, totals = source.table, source.weight_totals
    if totals is None or (name := table.weighted_by) is None:
        return source
    if not totals.total:
        raise ValueError(say("refusal.no_weight", column=name))
    table = replace(table, decisions=[*table.decisions, *decisions.of_weights(name, totals, source.n_rows)])
    if totals.least == totals.greatest:
        constant = replace(table.columns[name], role=Role.CONSTANT, reason="one_value")
        table = replace(table, columns=table.columns | {name: constant}, weighted_by=None)
    return replace(source, table=table)


def _choose_variables(source: Source, options: Options) -> tuple[Options, ColumnChoice]:
    """Find the columns that the options refer to, and choose those to cluster on."""
    named = options.by_name(source.table.columns)
    spare = dict.fromkeys(source.log.attributes if source.log else (), "attribute")
    held_back = named.known, named.outcome, spare, named.row_weights
    return named, choose_columns(source.table, named.columns, named.exclude, named.weights, *held_back)
