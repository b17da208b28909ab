"""Counterfactuals as diffs, in a notebook."""

from dataclasses import dataclass
from html import escape

import pandas as pd

from flipmap.errors import UsageError
from flipmap.records import NO_ANSWER
from flipmap.views.diff import diff_html
from flipmap.views.edits import GARBLED_HTML

_NEEDED = (
    "text",
    "pair",
    "edited_field",
    "counterfactual",
    "original_label",
    "new_label",
    "flipped",
    "status",
)


@dataclass(frozen=True, repr=False)
class Diffs:
    html: str

    def _repr_html_(self) -> str:
        return self.html


def show(rows: pd.DataFrame, limit: int = 20) -> Diffs:
    """The first rows of what `Workspace.generate` returned, as word diffs that a notebook displays."""
    if missing := [name for name in _NEEDED if name not in rows]:
        raise UsageError(
            f'These rows have no column "{missing[0]}". Pass what `Workspace.generate` returned.'
        )
    parts = [_row(row) for _, row in rows.head(limit).iterrows()]
    if len(rows) > limit:
        parts.append(f"<p>And {len(rows) - limit:,} more.</p>")
    return Diffs("".join(parts))


def _row(row: pd.Series) -> str:
    if pd.isna(row["counterfactual"]):
        outcome, edited = row["status"], escape(row[row["edited_field"]])
    else:
        before, after = (
            NO_ANSWER if pd.isna(row[f"{side}_label"]) else row[f"{side}_label"]
            for side in ("original", "new")
        )
        outcome = f"{before} → {after}{'' if row['flipped'] else ' (not flipped)'}"
        edited = diff_html(row[row["edited_field"]], row["counterfactual"])
    fields = ["text"] if pd.isna(row["pair"]) else ["text", "pair"]
    texts = "".join(f"<div>{edited if f == row['edited_field'] else escape(row[f])}</div>" for f in fields)
    mark = f" {GARBLED_HTML}" if row.get("garbled") else ""
    title = outcome if pd.isna(row.get("row")) else f"Row {row['row']}: {outcome}"
    # The classes keep Jupyter from reading dollar signs as mathematics.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="margin:1em 0">'
        f"<b>{escape(title)}</b>{mark}{texts}</div>"
    )
