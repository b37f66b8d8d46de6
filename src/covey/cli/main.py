"""The commands. Each imports what it needs when it runs, so that ``--help`` is immediate."""

import atexit
import gc
import json
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from covey import __version__
from covey.cli import arguments as flags

app = typer.Typer(
    help="Cluster analysis: from a raw table to groups you can explain and defend.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"covey {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def analyze(
    table: flags.TablePath,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="FOLDER", help="Where to write. By default TABLE-clusters."),
    ] = None,
    k: Annotated[
        str | None,
        typer.Option("--k", "-k", metavar="N", help="The number of clusters, or a range such as 3-8."),
    ] = None,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="auto, kmeans, kmedoids, pam, fasterpam, clara, kprototypes, mixture, fuzzy, overlapping, "
            "lvq, rules, ward, single, complete, average, weighted, centroid, median, genie, lumbermark, "
            "density, dbscan, hdbscan or graph.",
        ),
    ] = "auto",
    params: Annotated[
        list[str] | None,
        typer.Option(
            "--params", "--param", metavar="NAME=VALUE", help="The method's parameters, such as eps=0.3."
        ),
    ] = None,
    metric: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="auto, euclidean, sqeuclidean, manhattan, minkowski, maximum, canberra, binary, hamming, "
            "cosine, correlation, gower, vdm, minkovdm or precomputed.",
        ),
    ] = "auto",
    outliers: Annotated[str, typer.Option(metavar="WAY", help="flag, remove or keep extreme rows.")] = "flag",
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same result.")] = 0,
    columns: flags.Columns = None,
    exclude: flags.Exclude = None,
    types: flags.Types = None,
    weights: flags.Weights = None,
    scale: flags.Scale = "auto",
    known: flags.Known = None,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    separator: flags.Separator = None,
    decimal: flags.Decimal = None,
    header: flags.Header = None,
    day_first: flags.DayFirst = None,
    scheduler: flags.Scheduler = None,
    workers: flags.Workers = None,
    memory: flags.Memory = None,
    dashboard: flags.Dashboard = False,
) -> None:
    """Find and explain the clusters. Writes report.html, clusters.csv, summary.json and model.covey."""
    from covey import api
    from covey.cli import terminal
    from covey.cli.execution import Execution
    from covey.report.outputs import CSV, PARTS, check_folder
    from covey.tables.parquet import base_name
    from covey.tables.read import DoubtWarning

    execution = Execution(table, scheduler, workers, memory, dashboard)
    folder = out or Path(f"{base_name(table)}-clusters")
    check_folder(folder, execution.files, PARTS if execution.dataset else CSV)
    warnings.simplefilter("ignore", DoubtWarning)  # the summary prints them
    with terminal.compile_notice(), execution.cluster():
        found = api.analyze(
            execution.dataset or table,
            k=flags.parse_k(k),
            method=method,
            columns=columns,
            exclude=exclude,
            types=flags.parse_pairs("--types", types),
            weights=flags.parse_weights(weights),
            scale=scale,
            metric=metric,
            outliers=outliers,
            known=known,
            seed=seed,
            params=flags.parse_pairs("--params", params),
            sheet=sheet,
            encoding=encoding,
            separator=separator,
            decimal=decimal,
            header=header,
            day_first=day_first,
        )
        terminal.show_analysis(found, found.save(folder))


@app.command()
def inspect(
    table: flags.TablePath,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    columns: flags.Columns = None,
    exclude: flags.Exclude = None,
    types: flags.Types = None,
    weights: flags.Weights = None,
    scale: flags.Scale = "auto",
    known: flags.Known = None,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    separator: flags.Separator = None,
    decimal: flags.Decimal = None,
    header: flags.Header = None,
    day_first: flags.DayFirst = None,
) -> None:
    """Show how each column is read and whether it would be used, before any fit."""
    from covey.cli import terminal
    from covey.prepare.inspection import inspect_table
    from covey.tables.names import split_names
    from covey.tables.parquet import is_partitioned
    from covey.tables.read import load_table

    roles = flags.parse_pairs("--types", types)
    source: Any = table
    if in_parts := is_partitioned(table):
        from covey.analysis.distributed.parts import Parts
        from covey.analysis.distributed.sample import draw_sample

        parts = Parts(table)
        source = draw_sample(parts, seed=0)[0]
    read = load_table(
        source,
        types=roles,
        sheet=sheet,
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        header=header,
        day_first=day_first,
    )
    columns, exclude = split_names(columns, read.columns), split_names(exclude, read.columns)
    found = inspect_table(
        read, columns=columns, exclude=exclude, weights=flags.parse_weights(weights), scale=scale, known=known
    )
    if in_parts:
        text = f"The counts of gaps and values are those of a random sample of {read.n_rows:,} rows."
        found["findings"].append({"step": "Sample", "text": text, "option": ""})
        found |= {"name": parts.name, "rows": sum(parts.sizes)}
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        terminal.show_inspection(found)


@app.command()
def predict(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="A model.covey, or its folder.", show_default=False)
    ],
    table: flags.TablePath,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            metavar="FILE",
            help="A CSV or Parquet file, or a folder for a table in parts. By default CSV is printed.",
        ),
    ] = None,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    separator: flags.Separator = None,
    decimal: flags.Decimal = None,
    header: flags.Header = None,
    day_first: flags.DayFirst = None,
    scheduler: flags.Scheduler = None,
    workers: flags.Workers = None,
    memory: flags.Memory = None,
    dashboard: flags.Dashboard = False,
) -> None:
    """Label new rows with the clusters of an earlier analysis."""
    from covey.analysis.model import load
    from covey.cli import terminal
    from covey.cli.execution import Execution
    from covey.report.outputs import check_labelled, save_labelled
    from covey.report.staging import staging
    from covey.tables.parquet import base_name

    execution = Execution(table, scheduler, workers, memory, dashboard)
    reading: dict[str, Any] = {"sheet": sheet, "encoding": encoding, "separator": separator}
    reading |= {"decimal": decimal, "header": header, "day_first": day_first}
    if execution.dataset:
        from covey.analysis.distributed.labelling import label_new_rows
        from covey.report.parquet import write_parts

        out = out or Path(f"{base_name(table)}-labelled")
        check_labelled(out, execution.files, in_parts=True)
        labelling, folder = label_new_rows(load(model), execution.dataset, reading), out.resolve()
        with execution.cluster(), staging(folder.parent) as stage:
            written = write_parts(stage / folder.name, labelling)
        return terminal.show_labelled(out, *written)
    if out:
        check_labelled(out, execution.files, in_parts=False)
    with terminal.compile_notice():
        fitted = load(model)
        read = fitted.read(table, **reading)
        found = fitted.label(read)
    if out:
        save_labelled(out, read, found, fitted.names)
    terminal.show_prediction(read, found, fitted.names, out)


def main() -> None:
    """Run a command. Anything that the user can put right ends in one line and exit status 1."""
    # Walking the libraries' objects, while they load and again at exit, would be a third of a small analysis.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="covey", windows_expand_args=False)
    except (ValueError, OSError, MemoryError, ModuleNotFoundError) as error:
        from covey.text.wording import shorten

        named = isinstance(error, OSError) and error.filename
        text = f"{error.strerror}: {error.filename}" if named else str(error) or "There is not enough memory."  # type: ignore[union-attr]
        sys.exit(f"covey: {shorten(text, 1000)}")
