from collections.abc import Mapping

from covey.tables.names import by_column
from covey.tables.read import NO_GUESS, as_codes  # noqa


def named_codes(missing, names):
    if missing is None or missing is True:
        return {}
    if isinstance(missing, Mapping):
        return {k: as_codes(v) for k, v in by_column(missing, names).items()}
    return dict.fromkeys(names, as_codes(missing))
