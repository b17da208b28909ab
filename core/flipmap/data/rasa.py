"""Rasa's training data: YAML with examples for each intent."""

import re
from collections.abc import Iterator
from typing import Any

from flipmap.data.files import File, reading_as, text_stream
from flipmap.data.grid import listed_table
from flipmap.data.options import ReadOptions
from flipmap.data.table import Table
from flipmap.errors import DataError

# [Friday](day), [Friday]{"entity": "day"}, and a list of such objects.
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\{.*?\}\s*\])")


def read_rasa(file: File, options: ReadOptions) -> Table:
    """Synonyms, regular expressions and lookup tables have examples too, which are no rows."""
    import yaml

    with reading_as("YAML", file.name):
        # The base loader reads every value as text, so that an intent may be called "no".
        documents = list(yaml.load_all(text_stream(file, options.encoding), yaml.BaseLoader))
    try:
        rows = [
            (_ENTITY.sub(r"\1", text).strip(), entry["intent"].strip())
            for document in filter(None, documents)
            for entry in document["nlu"]
            if "intent" in entry
            for text in _examples(entry.get("examples", ""))
        ]
    except (KeyError, TypeError, AttributeError):
        raise DataError(
            f'{file.name} is not Rasa\'s training data: a list "nlu", of items with "intent" and "examples". '
            "Save other data as CSV or JSON Lines."
        ) from None
    return listed_table(file.name, ("text", "intent"), rows, "Example")


def _examples(examples: Any) -> Iterator[str]:
    if isinstance(examples, str):
        return (line.strip().removeprefix("-") for line in examples.split("\n") if line.strip())
    return (example if isinstance(example, str) else example["text"] for example in examples)
