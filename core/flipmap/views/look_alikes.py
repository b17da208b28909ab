"""A row and its neighbours as HTML, with the words that they share marked."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from flipmap.language import words
from flipmap.language.content import content_words
from flipmap.records import Example
from flipmap.views.cards import laid_out
from flipmap.views.diff import diff_html, tagged
from flipmap.views.palette import Palette

BLUE, ORANGE = "#2B7DE0", "#E8820C"
"""Of the neighbours with another label, and of those with the same."""

Line = Mapping[Any, Any]
"""One line of a table, by column."""

_SHARED = "color:inherit;background:rgba(240,200,0,.3);border-radius:3px;padding:0;font-weight:600"


def shared_html(text: str, shared: Collection[str]) -> str:
    """The text exactly, with a mark on each word whose case-folded form is in `shared`."""
    found = (word for word in words(text) if word.text.casefold() in shared)
    return tagged(text, [(word.start, word.end, f'style="{_SHARED}"') for word in found], "mark")


def example_html(example: Example, like: Example | None = None) -> str:
    """One text, or a pair on two lines. The content words that it shares with `like` are marked."""
    shared = set(content_words(like.joined)) if like else set()
    return laid_out("example", [shared_html(example.get(field), shared) for field in example.fields])


def suggestion_html(example: Example, row: Example, *, is_edit: bool) -> str:
    """An edit as a diff of the text that was edited, and a new example whole."""
    field = example.fields[-1]
    return diff_html(row.get(field), example.get(field)) if is_edit else example_html(example)


def example_of(line: Line | pd.Series, prefix: str = "") -> Example:
    """The text or pair in a line of a table, whose columns' names may start with `prefix`."""
    pair = line[f"{prefix}pair"]
    return Example(line[f"{prefix}text"], pair if isinstance(pair, str) else None)


def row_html(row: pd.Series, votes: Sequence[str] | None, palette: Palette) -> str:
    """A line of a map's table: its text, gold label, votes, prediction and place."""
    return laid_out("row", row, example_html(example_of(row)), Counter(votes).most_common(), palette)


def try_html(number: int, line: Line, palette: Palette) -> str:
    """A new example, and where it landed on the map."""
    return laid_out("attempt", number, line, example_html(example_of(line)), palette)


def box_html(title: str, neighbors: pd.DataFrame, like: Example, palette: Palette, color: str) -> str:
    """Neighbours in a box of this colour, numbered as their rings on the map are."""
    rows = [(line, example_html(example_of(line), like)) for line in neighbors.to_dict("records")]
    return laid_out("neighbors", title, rows, palette, color)
