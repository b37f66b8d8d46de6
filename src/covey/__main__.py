"""The ``covey`` command, and ``python -m covey``."""

import sys
from itertools import pairwise

from covey.text import in_language


def main() -> None:
    """Load the commands in the language of ``--lang``, since their help is worded as they load."""
    words = [part for word in sys.argv for part in word.split("=")]
    with in_language("zh" if ("--lang", "zh") in pairwise(words) else None):
        from covey.cli.main import main as run

    run()


if __name__ == "__main__":
    main()
