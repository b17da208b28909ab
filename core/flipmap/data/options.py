"""The options for reading data. The command line makes its flags from them, so nothing heavy is imported."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, TypedDict


class Reading(TypedDict, total=False):
    """How to read a file. A column that is None is recognised by its name; an empty one does not exist.

    Each option is annotated with the placeholder and the help of its flag.
    """

    text: Annotated[
        str | None, "COL", "the column of the text (the first of a pair), or several to join: A,B"
    ]
    pair: Annotated[str | None, "COL", "the column of the second text"]
    label: Annotated[str | None, "COL", "the column of the label, or a file with one label a line"]
    label_names: Annotated[Sequence[str] | None, "A,B,C", "names for integer labels, or entries old=new"]
    votes: Annotated[Sequence[str] | None, "COL,COL", "the column(s) of annotators' votes"]
    no_header: Annotated[bool | None, "", "the first row is data; columns are numbered from 1"]
    encoding: Annotated[str | None, "NAME", "of a file that is not Unicode, such as gbk or cp1251"]
    split: Annotated[str | None, "NAME", "a sheet, a part of a JSON file, or a value of the split column"]
    class_name: Annotated[str | None, "NAME", 'NAME against "not NAME", for multi-label data and models']


class DataOptions(Reading, total=False):
    """How to read DATA, and which of its rows to take."""

    sample: Annotated[int | None, "N", "N seeded rows, stratified by label"]
    limit: Annotated[int | None, "N", "the first N rows"]


@dataclass(frozen=True)
class ReadOptions:
    """`Reading` as a value that can be compared and hashed."""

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
