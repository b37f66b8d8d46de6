"""Read the table and choose its variables (step 1)."""

from dataclasses import replace
from typing import Any

from covey.analysis import decisions
from covey.analysis.codebook import Codebook
from covey.analysis.distances import as_distances
from covey.analysis.methods import METHODS
from covey.analysis.options import Options
from covey.analysis.source import Source
from covey.analysis.within import within_rows
from covey.distances.metric import OF_PRESENCE
from covey.explain.summaries import MAX_LEVELS
from covey.prepare.logs import advise, summarise_log
from covey.tables.files.parquet import is_partitioned, path_of
from covey.tables.language import language_of_table
from covey.tables.names import find_column
from covey.tables.read import load_table
from covey.tables.schema.choices import find_choices
from covey.tables.schema.columns import Entry, levels_of
from covey.tables.schema.policy import BLANKS, FORMS, choose_variables, decide
from covey.tables.schema.use import Uses
from covey.tables.table import Role, Table
from covey.tables.weights import weighted
from covey.text import InputError, asked_language, in_language, say
from covey.text.wording import language_of

# The user's own clusters are no measurements or answers, so no guess may touch them.
_AS_WRITTEN: Entry = {"role": Role.NOMINAL, "reason": "asked", "fixed": frozenset({"role", "missing"})}


def read_variables(data: Any, options: Options) -> tuple[Source, Options]:
    """The rows, with a use for each column, and the options with a language and with exact names for columns."""
    with in_language(asked_language(options.lang)):
        codebook = Codebook.of(options.schema)
        source, options = _read(data, codebook.under(options), codebook)
    with in_language(options.lang):
        table = _for_metric(codebook.derive(source.table, options), options)
        detectors = () if source.log or options.metric in ("precomputed", *OF_PRESENCE) else BLANKS + FORMS
        uses = Uses(*(getattr(options, name) for name in Uses._fields))
        if options.labels is not None:
            uses = uses._replace(known=[one for one in (options.known, options.labels) if one is not None])
        table = choose_variables(table, uses, detectors)
        # These may name the columns of a log's lines, which its summary lacks.
        of_log: dict[str, Any] = {"types": options.types, "missing": options.missing} if source.log else {}
        plain = replace(options, types=None, missing=None) if source.log else options
        options = replace(plain.by_name(table.columns), **of_log)
        for flag, column in {"--known": options.known, "--labels": options.labels}.items():
            if column is not None:
                _check_groups(table, column, flag)
        table = within_rows(table, options.within) if options.within else table
        return _weigh_rows(replace(source, table=replace(table, amounts=options.amounts)), options)


def _read(data: Any, options: Options, codebook: Codebook) -> tuple[Source, Options]:
    """Read the table, and take its language unless the options name one."""
    asked = asked_language(options.lang)
    if options.by is not None:
        settings = options.log, options.as_of, options.types, options.outcome, codebook.entries
        table, log = summarise_log(data, options.by, *settings, **options.reading)
        if options.row_weights is not None:
            table = weighted(
                table, name := find_column(options.row_weights, table.columns), table.frame[name]
            )
        worded = replace(options, by=log.parts["customer"], lang=asked or language_of(log.measures.values()))
        return Source(table, path_of(data), table.n_rows, log=log), worded

    def load(rows: Any, options: Options) -> Table:
        # A distance of 99 is no code.
        reading: Any = {"missing": ()} if options.metric == "precomputed" else {}
        entries = {**codebook.entries, **({} if options.labels is None else {options.labels: _AS_WRITTEN})}
        typing = {"entries": entries, "types": options.types, "row_weights": options.row_weights}
        return load_table(rows, **reading | options.reading | typing)

    source: Source
    if is_partitioned(data):
        from covey.analysis.distributed.source import open_parts

        source = open_parts(data, options, load)
    else:
        table = load(data, options)
        takes_distances = options.metric == "auto" and (
            options.method == "auto" or METHODS[options.method].takes_metric
        )
        if takes_distances and table.is_triangle:
            table = load(data, options := replace(options, metric="precomputed"))
        if options.metric == "precomputed":
            table = as_distances(table)
        source = Source(table, path_of(data), table.n_rows)
    table = source.table.with_columns((), *advise(source.table, source.n_rows))
    return replace(source, table=table), replace(options, lang=asked or language_of_table(table))


def _check_groups(table: Table, name: str, flag: str) -> None:
    """Ids, free text and measurements are no groups, and the cross-table would list their values."""
    words = table.words(name).drop_nulls()
    if words.is_empty():
        raise InputError(say("refusal.known_empty", column=name))
    distinct, role = words.n_unique(), table.columns[name].role
    if distinct > len(words) / 2 and (role in (Role.ID, Role.TEXT) or distinct > MAX_LEVELS):
        about = {"column": name, "distinct": distinct, "rows": len(words), "flag": flag}
        raise InputError(say("refusal.known_no_groups", **about))


def _for_metric(table: Table, options: Options) -> Table:
    """A metric of presence takes any two values as absent and present, and its flags stay apart."""
    if options.metric not in OF_PRESENCE:
        return table
    table = decide(table, [*BLANKS, find_choices])
    return table.with_columns(
        replace(
            one,
            role=Role.ASYMMETRIC,
            levels=tuple(levels_of(table.frame[one.name], Role.ASYMMETRIC, one.levels)),
        )
        for one in table.columns.values()
        if one.role is Role.NOMINAL and len(one.levels) == 2 and "role" not in one.fixed
    )


def _weigh_rows(source: Source, options: Options) -> tuple[Source, Options]:
    """Take up the weights that a file declares, and record what any come to. Equal ones are no weights at all."""
    table = source.table
    declared = [name for name, one in table.columns.items() if one.left_out == "row_weights"]
    for column in () if table.weighted_by else declared:
        weights = table.frame[column].fill_null(0).clip(0)  # as SPSS has it
        table = weighted(replace(table, frame=table.frame.with_columns(weights)), column, weights)
        options = replace(options, row_weights=column)
    source = replace(source, table=table)
    if (totals := source.weight_totals) is None or not (name := table.weighted_by):
        return source, options
    if not totals.total:
        raise InputError(say("refusal.no_weight", column=name))
    table = table.with_columns((), *decisions.of_weights(name, totals, source.n_rows))
    if totals.least == totals.greatest:
        constant = replace(table.columns[name], role=Role.CONSTANT, reason="one_value")
        table = replace(table.with_columns([constant]), weighted_by=None)
    return replace(source, table=table), options
