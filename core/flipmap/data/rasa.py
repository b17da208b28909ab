"""Rasa's training data: YAML with examples for each intent."""

import re
from collections.abc import Iterator
from typing import Any

from flipmap.data.files import File, text_stream
from flipmap.data.grid import grid_table
from flipmap.data.options import ReadOptions
from flipmap.data.table import Table
from flipmap.errors import DataError

# [Friday](day), [Friday]{"entity": "day"}, and a list of such objects.
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[\{.*?\}\s*\])")


def read_rasa(file: File, options: ReadOptions, notes: list[str]) -> Table:
    """Synonyms, regular expressions and lookup tables have examples too, which are no rows."""
    import yaml

    try:
        # The base loader reads every value as text, so that an intent may be called "no".
        documents = yaml.load_all(text_stream(file, options.encoding, notes), yaml.BaseLoader)
        entries = [entry for document in documents if document for entry in document["nlu"]]
        rows = [
            (_ENTITY.sub(r"\1", text).strip(), entry["intent"].strip())
            for entry in entries
            if "intent" in entry
            for text in _examples(entry.get("examples", ""))
        ]
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<file>", ', "at ").split())
        raise DataError(f"{file.name} is not valid YAML: {cause}. Correct it.") from None
    except (KeyError, TypeError, AttributeError):
        raise DataError(
            f'{file.name} is not Rasa\'s training data: a list "nlu", of items with "intent" and "examples". '
            "Save other data as CSV or JSON Lines."
        ) from None
    return grid_table(file.name, dict(enumerate([("text", "intent"), *rows])), 0, "Example")


def _examples(examples: Any) -> Iterator[str]:
    if isinstance(examples, str):
        return (line.strip().removeprefix("-") for line in examples.split("\n") if line.strip())
    return (example if isinstance(example, str) else example["text"] for example in examples)
