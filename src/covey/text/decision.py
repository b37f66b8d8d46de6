"""The record that every step leaves when it chooses for the user."""

from typing import Any

from covey.text.catalogue import Message, say
from covey.text.language import in_own_language


class Decision(Message):
    """One automatic choice, and the `option` that overrides it, such as ``--scale zscore``.

    The section of its code is the step that made it. In "changed" a guess changed a value or left
    something out. Those in "doubt" ask the user to check.
    """

    def __init__(self, code: str, option: str = "", /, **fields: Any) -> None:
        super().__init__(code, **fields)
        self.option = option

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
