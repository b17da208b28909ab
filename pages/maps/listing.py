"""A selection of a map's rows: to read, to pick from and to export."""

import functools
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn, TextColumn

from flipmap import MapView, RowFilter
from pages.maps.opening import DCC_HELP
from pages.parts import current, layout, widgets

MEASURES = {
    "confidence": "Confidence is the mean probability of the gold label over the epochs.",
    "variability": "Variability is the standard deviation of that probability.",
    "correctness": "Correctness is the share of epochs that predict the gold label.",
}
MARKS = {
    "mistake": "Wrong answer",
    "dcc": "DCC",
    "looks_mislabelled": "Looks mislabelled",
    "conflict": "Duplicate with another label",
    "corrected": "Corrected label",
}

_MOST_LISTED = 500
_LONGEST_TEXT = 2000
_COLUMNS: dict[str, Any] = {
    "row": NumberColumn("Row", format="%d", width=55),
    "rank": NumberColumn("DCC", help=f"Its rank. {DCC_HELP}", width=50),
    "text": TextColumn("Text", width=270),
    "pair": TextColumn("Second text", width=220),
    "label": "Label",
    "prediction": TextColumn("Prediction", help="Of your unchanged model."),
    "region": "Region",
    "confidence": NumberColumn("Confidence", format="%.2f", help=MEASURES["confidence"]),
    "variability": NumberColumn("Variability", format="%.2f", help=MEASURES["variability"]),
    "agreement": NumberColumn("Agreement", format="%.2f"),
    **{name: label for name, label in MARKS.items() if name not in ("dcc", "mistake")},
}


def show(view: MapView, wanted: RowFilter, key: str) -> None:
    """A click on a line selects its row."""
    total, lines = len(view.rows(wanted)), _first_lines(view, wanted)
    if not total:
        return
    key = f"{key}_{hash((view, wanted))}"  # Other rows, so the old selection no longer applies.
    widgets.clickable(
        lines, key, current.select_line, column_config=_COLUMNS, height=300 if len(lines) > 8 else "auto"
    )
    cut = f" These are the first {len(lines):,}; an export has all {total:,}." if total > len(lines) else ""
    st.caption(f"DCCs come first, then the least confident. Click a line to select its row.{cut}")


def heading(view: MapView, wanted: RowFilter, key: str, place: str = "") -> None:
    """Into a horizontal container: how many rows there are, and their export."""
    count = len(view.rows(wanted))
    st.subheader(f"{count:,} of {len(view.table):,} rows{place}", anchor=False, width="content")
    if not count:
        return
    with st.popover("Export", icon=":material/download:"):
        for kind, label in (("csv", "CSV"), ("jsonl", "JSON Lines"), ("parquet", "Parquet")):
            name = f"{view.map.dataset.name}-map"
            layout.download(
                label, lambda: view.map.export(view.rows(wanted)), name, kind, key=f"{key}_{kind}"
            )


@functools.lru_cache(8)
def _first_lines(view: MapView, wanted: RowFilter) -> pd.DataFrame:
    rows = view.rows(wanted)
    order = rows["rank"].astype(float).fillna(rows["confidence"] + len(view.table) + 1)
    lines = rows.loc[order.nsmallest(_MOST_LISTED).index, list(_COLUMNS)].dropna(axis="columns", how="all")
    for name in lines.columns.intersection(["text", "pair"]):
        lines[name] = lines[name].str.slice(0, _LONGEST_TEXT)
    return lines.drop(columns=[name for name in MARKS if name in lines and not lines[name].any()])
