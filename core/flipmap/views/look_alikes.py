"""A row and its neighbours as HTML, with the words that they share marked."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from flipmap.language import words
from flipmap.language.content import content_words
from flipmap.records import Example
from flipmap.views.diff import diff_html, literal, tagged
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
    second = "border-left:2px solid rgba(128,128,128,.45);padding-left:.5em;margin-top:.15em"
    return "".join(
        '<div dir="auto" style="white-space:pre-wrap;overflow-wrap:anywhere;max-height:12em;overflow-y:auto;'
        f'line-height:1.45;{second if field == "pair" else ""}">'
        f"{shared_html(example.get(field), shared) or '<i>empty</i>'}</div>"
        for field in example.fields
    )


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
    facts = {"Gold label": palette.badge(row["label"]) + (" (corrected)" if row["corrected"] else "")}
    facts["Votes"] = "none in the data"
    if votes is not None and len(votes):
        tally = Counter(votes).most_common()
        facts["Votes"] = ", ".join(f"{count} × {palette.badge(label)}" for label, count in tally)
    if isinstance(row["prediction"], str):
        outcome = "right" if row["prediction"] == row["label"] else "wrong"
        facts["Prediction"] = f"{palette.badge(row['prediction'])} {row['probability']:.0%}, {outcome}"
    facts["Region"] = _place_html(row)
    cells = "".join(
        f'<span style="opacity:.7">{name}</span><span>{fact}</span>' for name, fact in facts.items()
    )
    return (
        f'<div style="font-size:1.05em">{example_html(example_of(row))}</div><div style="display:grid;'
        f'grid-template-columns:auto 1fr;gap:.1em .8em;margin-top:.6em;font-size:.92em">{cells}</div>'
    )


def try_html(number: int, line: Line, palette: Palette) -> str:
    """A new example, and where it landed on the map."""
    heading = f"<b>Try {number}</b> is {_place_html(line)} · {palette.badge(line['label'])}"
    return f"<div>{heading}</div>{example_html(example_of(line))}"


def _place_html(place: Line | pd.Series) -> str:
    wording = "<b>{region}</b>: confidence {confidence:.2f}, variability {variability:.2f}"
    return wording.format_map(place)


def box_html(title: str, neighbors: pd.DataFrame, like: Example, palette: Palette, color: str) -> str:
    """Neighbours in a box of this colour, numbered as their rings on the map are."""
    items = [
        f'<li style="margin:0;padding:.4em 0;border-top:1px solid {color}44;font-size:.92em">'
        f'<div style="font-size:.85em"><b style="color:{color}">{number}</b>&ensp;'
        f"{palette.badge(row['label'])} "
        f'<span style="opacity:.75">row {row["row"]}, similarity {row["similarity"]:.2f}</span>'
        f"{' <b>exact duplicate</b>' if row['duplicate'] else ''}</div>"
        f"{example_html(example_of(row), like)}</li>"
        for number, (_, row) in enumerate(neighbors.iterrows(), 1)
    ]
    listed = "".join(items) or '<li style="margin:0">There is no such row.</li>'
    return (
        f'<div role="group" aria-label="{literal(title)}" style="border:2px solid {color};'
        f'border-radius:.5em;background:{color}12;padding:.4em .7em"><b>{literal(title)}</b>'
        '<ol tabindex="0" style="list-style:none;margin:.2em 0 0;padding:0;max-height:21em;overflow-y:auto">'
        f"{listed}</ol></div>"
    )
