"""The record that every step leaves when it chooses for the user."""

from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class Decision:
    """One automatic choice.

    `step` is a short heading such as "Scaling", `text` says what was done and why in plain sentences,
    and `option` is the command-line flag that overrides it, such as ``--scale zscore``.
    """

    step: str
    text: str
    option: str = ""

    def to_dict(self) -> dict[str, str]:
        """Plain data, ready for JSON."""
        return asdict(self)
