"""Counterfactuals as diffs, in a notebook."""

from collections import defaultdict
from dataclasses import dataclass

import pandas as pd

from flipmap.errors import UsageError
from flipmap.views.edits import edit_html
from flipmap.views.palette import Palette

_NEEDED = ("text", "edited_field", "counterfactual", "original_label", "new_label", "flipped")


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
    palette = Palette.of(rows["original_label"].dropna(), rows["new_label"].dropna())
    parts = [
        edit_html(defaultdict(lambda: None, line), palette) for line in rows.head(limit).to_dict("records")
    ]
    if len(rows) > limit:
        parts.append(f"And {len(rows) - limit:,} more.")
    # The classes keep Jupyter from reading dollar signs as mathematics.
    return Diffs(
        f'<div class="tex2jax_ignore mathjax_ignore" style="display:grid;gap:1em">{"".join(parts)}</div>'
    )
