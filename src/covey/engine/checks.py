"""Checks on parameters, worded the same way everywhere."""

import math
from collections.abc import Callable, Collection
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

import numpy as np

from covey.text import InputError, Message, say

RandomState = int | np.random.Generator | np.random.RandomState | None


def check_integer(name: str, value: Any, minimum: int = 1) -> int:
    """`value` as an int, if it is a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(say("param.integer", name=name, minimum=minimum, value=value))
    return int(value)


def check_number(
    name: str, value: Any, *, above: float = -math.inf, minimum: float = -math.inf, maximum: float = math.inf
) -> float:
    """`value` as a float, if it is finite and within the bounds."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(say("param.number", name=name, value=value))
    number = float(value)
    for holds, code, bound in (
        (number > above, "param.above", above),
        (number >= minimum, "param.minimum", minimum),
        (number <= maximum, "param.maximum", maximum),
    ):
        if not holds:
            raise InputError(say(code, name=name, bound=bound, value=value))
    return number


def check_choice(name: str | Message, value: Any, choices: Collection[str]) -> str:
    """`value`, if it is one of `choices`. The error suggests the nearest one.

    >>> check_choice("method", "wrad", ["ward", "single"])
    Traceback (most recent call last):
    covey.text.catalogue.InputError: Unknown method 'wrad'. Did you mean 'ward'? Choose from: ward, single.
    """
    if isinstance(value, str) and value in choices:
        return value
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = get_close_matches(str(value).lower(), by_lower_case, n=1)
    listed = ", ".join(list(choices)[:30]) + (", ..." if len(choices) > 30 else "")
    code, nearest = ("choice.near", by_lower_case[close[0]]) if close else ("choice.unknown", None)
    raise InputError(say(code, what=name, value=value, nearest=nearest, choices=listed))


def validated(check: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
    """Call another library's `check` of what the user gave. Its refusal becomes an `InputError`."""
    try:
        return check(*args, **keywords)
    except ValueError as error:
        raise InputError(say("input.refused", reason=error)) from error


def malformed(part: str) -> ValueError:
    """The error for a part of a model that no fit could have produced."""
    return ValueError(say("fault.malformed", part=part))


def generator(random_state: RandomState) -> np.random.Generator:
    """A NumPy generator from anything that scikit-learn or NumPy takes as a seed. None heeds `np.random.seed`."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return np.random.default_rng((random_state or np.random).randint(2**31 - 1))
    return np.random.default_rng(check_integer("random_state", random_state, 0))
