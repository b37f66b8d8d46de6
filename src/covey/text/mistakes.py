"""The errors that a user can put right, which are shown as one line and not as a traceback."""

from covey.text.catalogue import InputError, say
from covey.text.wording import shorten

MISTAKES = (InputError, OSError, MemoryError, ModuleNotFoundError)


def explained(error: BaseException) -> str:
    """One of those errors in a line.

    >>> explained(FileNotFoundError(2, "No such file", "a.csv"))
    'No such file: a.csv'
    """
    if isinstance(error, OSError) and error.filename:
        return shorten(f"{error.strerror}: {error.filename}", 1000)
    return shorten(str(error) or say("refusal.no_memory"), 1000)
