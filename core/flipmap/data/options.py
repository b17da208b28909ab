"""The options for reading data. The command line imports them, so nothing heavy is imported."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict


class DataOptions(TypedDict, total=False):
    """How to read DATA, and which of its rows to take. Each is a flag too.

    A column that is None is recognised by its name; an empty one does not exist.
    """

    text: str | None
    pair: str | None
    label: str | None
    label_names: Sequence[str] | None
    votes: Sequence[str] | None
    no_header: bool | None
    encoding: str | None
    split: str | None
    class_name: str | None
    sample: int | None
    limit: int | None


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file, as a value that can be compared and hashed."""

    text: str | None = None
    pair: str | None = None
    label: str | None = None
    label_names: Sequence[str] | None = None
    votes: Sequence[str] | None = None
    no_header: bool | None = None
    encoding: str | None = None
    split: str | None = None
    class_name: str | None = None

    def __post_init__(self) -> None:
        # Flags give "a,b" and JSON gives lists; equal options must compare and hash alike.
        for name in ("label_names", "votes"):
            value = getattr(self, name)
            if isinstance(value, str):
                value = value.split(",") if value else []
            if value is not None:
                object.__setattr__(self, name, tuple(str(item).strip() for item in value))
        for name in ("text", "pair", "label", "split", "class_name"):
            if (value := getattr(self, name)) is not None:
                parts = value if isinstance(value, list | tuple) else [value]
                object.__setattr__(self, name, ",".join(map(str, parts)))


USUAL = ReadOptions()
