"""The English and Chinese words by which tables are understood. They are data, in the files beside this one."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def word_lists(topic: str) -> dict[str, Any]:
    """The lists in the file of this name."""
    return tomllib.loads(Path(__file__).with_name(f"{topic}.toml").read_text(encoding="utf-8"))


@cache
def pattern(topic: str, key: str) -> re.Pattern[str]:
    """What matches any of a list's regular expressions. In those, ``<<other>>`` stands for another list."""
    either = "|".join(word_lists(topic)[key])
    return re.compile(re.sub(r"<<(\w+)>>", lambda other: f"(?:{pattern(topic, other[1]).pattern})", either))
