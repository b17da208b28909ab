"""Errors whose message is meant for the user: it names the cause and the cure.

A message never spells out a flag. It says `f"Choose one with {OPTION.text}."`, and whoever shows it words
that option: the command line and Python as `--text`, a page as the name of its control.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, ClassVar, get_type_hints

# Unicode sets these two aside for a program's own use, so they are no part of users' text.
_MENTION = re.compile("\ufdd0(\\w+)\ufdd1")


class _Options:
    def __getattr__(self, name: str) -> str:
        return f"\ufdd0{name}\ufdd1"


OPTION = _Options()
"""`OPTION.label_names` mentions that option in an error, or in a message to the logger `flipmap`."""


def flag(option: str) -> str:
    # `class` cannot be a keyword in Python.
    return "--class" if option == "class_name" else f"--{option.replace('_', '-')}"


def worded(template: str, name_of: Callable[[str], str] = flag) -> str:
    """The message, with each option that it mentions called what `name_of` calls it."""
    return _MENTION.sub(lambda mention: name_of(mention[1]), template)


class FlipmapError(Exception):
    """The base of every error that Flipmap raises on purpose.

    `kind` says what sort of thing is wrong. `option` is the keyword at fault: the one given, or else the
    first that the message mentions. To quote an error inside another, use its `template`.
    """

    kind: ClassVar[str] = "error"

    def __init__(self, template: str = "", *, option: str | None = None) -> None:
        super().__init__(worded(template))
        self.template = template
        self.option = option or next(iter(_MENTION.findall(template)), None)


class UsageError(FlipmapError):
    """A setting or an argument cannot be used."""

    kind = "usage"


class DataError(FlipmapError):
    """A file, or its labels, cannot be used."""

    kind = "data"


class ModelError(FlipmapError):
    """A model cannot be loaded, or cannot do what was asked."""

    kind = "model"


class Unavailable(ModelError):
    """A model is not on this machine, and cannot be downloaded. Work that can do without it goes on."""


class LLMError(FlipmapError):
    """The LLM cannot serve any row, so the run stops."""

    kind = "llm"


class ContextOverflow(FlipmapError):
    """One prompt is too long for the LLM."""

    kind = "context"


class StoreError(FlipmapError):
    """The workspace cannot be read or written."""

    kind = "store"


class Cancelled(FlipmapError):
    """The user stopped the work. What was finished is kept."""

    kind = "cancelled"


def check_choice(what: str, value: object, choices: Collection[str], option: str | None = None) -> None:
    if value not in choices:
        known = f"Choose one of: {', '.join(choices)}." if choices else "There is none yet."
        raise UsageError(f'There is no {what} "{value}". {known}', option=option)


def check_range(what: str, value: float, least: float, most: float) -> None:
    if not least <= value <= most:
        raise UsageError(f"{what} must be from {least:,} to {most:,}, not {value}.")


def checked_fields(what: str, record: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """Values for some fields of a dataclass, checked by name and converted to their types."""
    from pydantic import TypeAdapter, ValidationError

    kinds, checked = get_type_hints(record), {}
    for name, value in values.items():
        if name not in kinds:
            raise UsageError(f'{what} has no key "{name}". It has: {", ".join(kinds)}.')
        try:
            checked[name] = TypeAdapter(kinds[name]).validate_python(value)
        except ValidationError as error:
            fault = error.errors()[0]["msg"]
            raise UsageError(
                f'{what} is refused: "{name}" cannot be {value!r}. {fault}.', option=name
            ) from None
    return checked


def _word_options(record: logging.LogRecord) -> bool:
    """Handlers get the message with flags. One that words options otherwise reads `record.template`."""
    record.template = record.getMessage()
    record.msg, record.args = worded(record.getMessage()), ()
    return True


logger = logging.getLogger("flipmap")
logger.addFilter(_word_options)
