"""The language in which a table is written."""

import re

from covey.tables.table import Table
from covey.text.wording import language_of

_GLANCE = 50


def language_of_table(table: Table) -> str:
    """That of its columns' names, or else of the words in its first rows, as where it has no header."""
    if language_of(table.columns) == "zh":
        return "zh"
    # Names such as X1, R or GDP are of no language.
    lettered = sum(bool(re.search("[a-z]{3}|[A-Z]{5}", name)) for name in table.columns)
    if not table.headerless and 2 * lettered >= len(table.columns):
        return "en"
    if any(language_of([name]) == "zh" for name in table.columns):
        return "zh"
    head = table.frame.head(_GLANCE)
    texts = (values for values in head if not values.dtype.is_numeric())
    return language_of([word for values in texts for word in values if isinstance(word, str)])
