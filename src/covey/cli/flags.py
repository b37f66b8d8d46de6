"""Give a command the flags of the declared options."""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from covey.analysis.options import Option, declared, from_flags
from covey.text import asked_language, in_language, say

_PANELS = (
    "fit",
    "columns",
    "log",
    "edits",
    "results",
    "reading",
    "dask",
)  # the headings of the help, in order


class OrderedCommand(TyperCommand):
    """A command that notes the order in which its flags were written."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["order"] = [flag.name for flag in self.make_parser(ctx).parse_args(list(args))[2]]
        return super().parse_args(ctx, args)


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each parameter that is a class of options as its flags, and hand the command an instance."""
    own = signature(command).parameters
    classes: dict[str, Any] = {
        name: one.annotation for name, one in own.items() if is_dataclass(one.annotation)
    }

    @wraps(command)
    def run(context: typer.Context, **given: Any) -> None:
        with in_language(asked_language(given.get("lang"))):
            order = context.meta.get("order", ())
            instances = {name: from_flags(options, given, order) for name, options in classes.items()}
            command(**{name: given[name] for name in own if name not in classes}, **instances)

    every = [option for options in classes.values() for option in declared(options)]
    parameters = [Parameter("context", Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context)]
    parameters += [one for name, one in own.items() if name not in classes]
    parameters += map(_parameter, sorted(every, key=lambda option: _PANELS.index(option.flag.panel)))
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    return run


def _parameter(option: Option) -> Parameter:
    flag = option.flag
    described = typer.Option(
        *filter(None, [option.spelling + (flag.negation and f"/{flag.negation}"), flag.alias]),
        help=option.help,
        metavar=flag.metavar,
        rich_help_panel=say(f"panel.{flag.panel}"),
        show_default=False,
    )
    annotation = Annotated[flag.syntax.given | None, described]  # type: ignore[name-defined]
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
