"""The commands. Each imports what it needs when it runs, so that ``--help`` is immediate."""

import atexit
import gc
import json
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from covey import __version__
from covey.analysis.options import Options, Predicting, Speaking
from covey.cli.compiling import compiling
from covey.cli.execution import Execution
from covey.cli.flags import OrderedCommand, with_flags
from covey.text import chosen_language, in_language, say
from covey.text.mistakes import MISTAKES, explained

app = typer.Typer(
    help=say("help.covey"),
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
TablePath = Annotated[str, typer.Argument(metavar="TABLE", help=say("help.table"), show_default=False)]


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"covey {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help=say("help.version"))
    ] = False,
) -> None:
    pass


@app.command(help=say("help.analyze"), cls=OrderedCommand)
@with_flags
def analyze(
    table: TablePath,
    out: Annotated[Path | None, typer.Option("--out", "-o", metavar="FOLDER", help=say("help.out"))] = None,
    *,
    options: Options,
    execution: Execution,
) -> None:
    from covey.analysis.option_checks import checked_options
    from covey.analysis.pipeline import run
    from covey.cli import terminal
    from covey.report.folders import results_folder
    from covey.report.outputs import CSV, PARTS, check_folder, followed, save_results

    parts, files = execution.open(table)
    options = checked_options(options.keywords, options.edits)
    folder = out or results_folder(table, options.sheet, followed(options))
    check_folder(folder, files, PARTS if parts and options.by is None else CSV, options)
    with compiling(ahead=True), execution.cluster() if parts else nullcontext():
        found = run(parts or table, options)
        terminal.show_analysis(found, save_results(found, folder))


@app.command(help=say("help.inspect"), cls=OrderedCommand)
@with_flags
def inspect(
    table: TablePath,
    as_json: Annotated[bool, typer.Option("--json", help=say("help.json"))] = False,
    save: Annotated[Path | None, typer.Option("--save", metavar="FILE", help=say("help.save"))] = None,
    *,
    options: Options,
) -> None:
    from covey.analysis import inspection
    from covey.analysis.option_checks import checked_options
    from covey.cli.inspection import show_inspection

    with compiling():
        found = inspection.inspect(table, checked_options(options.keywords, options.edits))
    if save:
        found.save(save)
    if as_json:
        print(json.dumps(found.to_dict(), indent=2))
    else:
        show_inspection(found)


@app.command(help=say("help.predict"))
@with_flags
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help=say("help.model"), show_default=False)],
    table: TablePath,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE", help=say("help.labelled"))
    ] = None,
    force: Annotated[bool, typer.Option("--force", help=say("help.force"))] = False,
    *,
    options: Predicting,
    execution: Execution,
) -> None:
    from covey.analysis.model import load
    from covey.cli import terminal
    from covey.report.folders import new_folder
    from covey.report.outputs import check_labelled, save_labelled
    from covey.report.staging import staging

    fitted = load(model)
    fitted = replace(fitted, language=chosen_language() or fitted.language)
    with in_language(fitted.lang):
        parts, files = execution.open(table)
        if parts and not fitted.log and options.as_of is None:
            from covey.analysis.distributed.labelling import label_new_rows
            from covey.report.parquet import write_parts

            out = out or new_folder(table, "labelled")  # the rows do not say which table they came from
            check_labelled(out, files, in_parts=True)
            labelling, folder = label_new_rows(fitted, parts, options.reading), out.resolve()
            with execution.cluster():
                if not force:
                    fitted.check_parts(labelling.parts, options.reading)
                with staging(folder.parent) as stage:
                    written = write_parts(stage / folder.name, labelling, fitted.names)
            terminal.show_labelled(out, written.n_rows, written.n_outliers, written.doubts)
            censuses = written.censuses
        else:
            if out:
                check_labelled(out, files, in_parts=False)
            with compiling(), execution.cluster() if parts else nullcontext():
                read = fitted.read(parts or table, force, as_of=options.as_of, **options.reading)
                found = fitted.label(read)
            if out:
                save_labelled(out, read, found, fitted.names)
            terminal.show_prediction(read, found, fitted.names, out)
            censuses = [fitted.baseline.census(read, found.labels)] if fitted.baseline else []
        if censuses:
            terminal.show_drift(fitted.drift_of(censuses), stderr=out is None)


@app.command("app", help=say("help.app"))
@with_flags
def serve(
    table: Annotated[
        str | None, typer.Argument(metavar="[TABLE]", help=say("help.work"), show_default=False)
    ] = None,
    port: Annotated[
        int, typer.Option("--port", metavar="N", min=0, max=65535, help=say("help.port"), show_default=False)
    ] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help=say("help.no_browser"))] = False,
    *,
    options: Speaking,
) -> None:
    from covey.cli.serving import serve

    serve(table, port, not no_browser, options.lang)


def main() -> None:
    """Run a command. Anything that the user can put right ends in one line and exit status 1."""
    # Walking the libraries' objects, while they load and again at exit, would be a third of a small analysis.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="covey", windows_expand_args=False)
    except MISTAKES as error:
        sys.exit(f"covey: {explained(error)}")
