"""Which language is being spoken. It belongs to a context, so analyses that run side by side each keep theirs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

LANGUAGES = ("en", "zh")
_language: ContextVar[str | None] = ContextVar("language", default=None)


def chosen_language() -> str | None:
    """The language of the enclosing `in_language`, if there is one."""
    return _language.get()


@contextmanager
def in_language(language: str | None) -> Iterator[None]:
    """Say everything in this language, within this thread and its tasks. None chooses no language.

    >>> from covey.text import say
    >>> with in_language("zh"):
    ...     say("trait.high", column="收入")
    '收入高'
    """
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


def in_own_language(function: Function) -> Function:
    """Run a function in the `lang` of its first argument, such as an analysis or a model, if that has one."""

    @wraps(function)
    def run(*arguments: Any, **keywords: Any) -> Any:
        owner = arguments[0] if arguments else keywords.get(function.__code__.co_varnames[0])
        with in_language(getattr(owner, "lang", None) or chosen_language()):
            return function(*arguments, **keywords)

    return cast(Function, run)
