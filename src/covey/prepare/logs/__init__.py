"""A log of purchases becomes one row for each customer: `guess.py` finds a `Recipe`, and `totals.py` follows it."""

from covey.prepare.logs.guess import advise
from covey.prepare.logs.recipe import Recipe
from covey.prepare.logs.summary import summarise_log, summarise_new_log

__all__ = ["Recipe", "advise", "summarise_log", "summarise_new_log"]
