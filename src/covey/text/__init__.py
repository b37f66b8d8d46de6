"""Everything that a user reads. The sentences are in the TOML files of a folder for each language."""

from covey.text.catalogue import InputError, Message, asked_language, say
from covey.text.decision import Decision, Question, Remedy, remedy
from covey.text.language import chosen_language, in_language, in_own_language

__all__ = [
    "Decision",
    "InputError",
    "Message",
    "Question",
    "Remedy",
    "asked_language",
    "chosen_language",
    "in_language",
    "in_own_language",
    "remedy",
    "say",
]
