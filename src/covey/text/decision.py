"""The record that every step leaves when it chooses for the user."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

from covey.text.catalogue import InputError, Message, say
from covey.text.language import in_own_language


class Remedy(NamedTuple):
    """Another way to read a table: the keywords of `covey.analyze` to add, under a short `label`."""

    label: Message
    options: Mapping[str, Any]


def remedy(label: str | Message, /, **options: Any) -> Remedy:
    """A remedy whose label is a message, or the code of one."""
    return Remedy(Message(label) if isinstance(label, str) else label, options)


class Question(InputError):
    """A refusal to choose between ways of reading a table, which any of its `remedies` settles."""

    def __init__(self, text: str, *remedies: Remedy) -> None:
        super().__init__(text)
        self.remedies = remedies


class Decision(Message):
    """One automatic choice, and the `option` that overrides it, such as ``--scale zscore``.

    The section of its code is the step that made it. In "changed" a guess changed a value or left
    something out. Those in "doubt" ask the user to check. One about reading may know the `columns` that it
    touches, and its `remedies`.
    """

    columns: tuple[str, ...] = ()
    remedies: tuple[Remedy, ...] = ()

    def __init__(self, code: str, option: str = "", /, **fields: Any) -> None:
        super().__init__(code, **fields)
        self.option = option

    def about(self, columns: Iterable[str], *remedies: Remedy) -> Self:
        """Itself, with these columns and remedies."""
        self.columns, self.remedies = tuple(columns), remedies
        return self

    @property
    def section(self) -> str:
        """The step, as code knows it."""
        return self.code.partition(".")[0]

    @property
    def is_doubt(self) -> bool:
        """Whether it asks the user to check something."""
        return self.section == "doubt"

    @property
    def is_notice(self) -> bool:
        """Whether the terminal and a Python warning show it, and not only the report."""
        return self.section in ("changed", "doubt")

    @property
    @in_own_language
    def step(self) -> str:
        """A short heading, such as "Scaling"."""
        return say(f"step.{self.section}")

    @property
    def text(self) -> str:
        """What was done and why, in plain sentences."""
        return str(self)

    @property
    def notice(self) -> str:
        """The text with its option, as the terminal and a warning give it."""
        return (
            f"{self} [{self.option}]"
            if self.option and self.option.split()[0] not in str(self)
            else str(self)
        )

    def to_dict(self) -> dict[str, str]:
        """Plain data, ready for JSON."""
        return {"code": self.code, "step": self.step, "text": self.text, "option": self.option}
