"""A selection of a map's rows: to read, to pick from and to export."""

from typing import Any

import streamlit as st
from streamlit.column_config import NumberColumn, TextColumn

from flipmap import MapView, RowFilter
from pages.parts import layout, navigation, widgets
from pages.parts.text import notice

MEASURES = {
    "confidence": "Confidence is the mean probability of the gold label over the epochs.",
    "variability": "Variability is the standard deviation of that probability.",
    "correctness": "Correctness is the share of epochs that predict the gold label.",
}

_MOST_LISTED = 500
_COLUMNS: dict[str, Any] = {
    "row": "Row",
    "rank": "DCC",
    "text": TextColumn("Text", width=320),
    "pair": "Second text",
    "label": "Label",
    "prediction": "Prediction",
    "region": "Region",
    **{
        name: NumberColumn(name.title(), format="%.2f") for name in ("confidence", "variability", "agreement")
    },
}


def show(view: MapView, wanted: RowFilter, *, target: str | None = None) -> None:
    """How many rows there are, their export, the way to generate for them, and the first ones."""
    rows = view.rows(wanted)
    if rows.empty:
        notice("No row fits. Loosen a filter.")
        return
    with widgets.bar():
        st.subheader(f"{len(rows):,} of {len(view.table):,} rows", anchor=False, width="content")
        layout.download("Export", lambda: view.map.export(rows), f"{view.map.dataset.name}-map")
        if st.button("Generate for these rows", icon=":material/swap_horiz:"):
            navigation.generate_for(rows.index.tolist(), target)
    first = rows.sort_values(["rank", "confidence"]).head(_MOST_LISTED)
    widgets.row_table(
        first[list(_COLUMNS)].dropna(axis="columns", how="all"),
        f"rows_{hash((view, wanted))}",  # With other rows, the old selection no longer applies.
        column_config=_COLUMNS,
    )
    st.caption(
        f"DCCs come first, then the least confident, up to {_MOST_LISTED}. Click a line to select its row."
    )
