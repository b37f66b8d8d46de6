"""Everything that a user reads. The sentences are in the TOML files of a folder for each language."""

from covey.text.catalogue import Message, in_language, say
from covey.text.decision import Decision

__all__ = ["Decision", "Message", "in_language", "say"]
