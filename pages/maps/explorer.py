"""The Data Map's first tab: filters, the map, the selected row and the list."""

from dataclasses import replace
from typing import Any

import streamlit as st

from flipmap import MapView, RowFilter
from flipmap.maps.dynamics import REGIONS
from flipmap.views.dynamics_charts import epochs_chart, histogram
from flipmap.views.look_alikes import row_html
from pages.maps import listing, plot
from pages.maps.opening import DCC_HELP, marked_rows
from pages.parts import current, navigation
from pages.parts.errors import guarded
from pages.parts.inputs import ask
from pages.parts.text import notice


def show(view: MapView) -> None:
    wanted, row = _filters(view), plot.selected_row(view)
    chart, detail = st.columns([8, 5], gap="medium")
    with chart, guarded():
        plot.explore(view, wanted, row)
    with detail, st.container(border=True):
        if row is None:
            _invitation(view)
        else:
            _selected(view, row)
    box: Any = plot.box()
    boxed = replace(wanted, **box)
    if box:
        st.button("Clear the box", on_click=plot.clear_box)
    listing.show(view, boxed)
    if len(rows := view.rows(boxed)):
        for column, (measure, meaning) in zip(st.columns(3), listing.MEASURES.items(), strict=True):
            column.altair_chart(
                histogram(rows, measure, view.map.record.epochs), alt=f"Histogram of {measure}"
            )
            column.caption(meaning)


def card(view: MapView, row: int) -> None:
    """A row's text, labels and place, and whatever is suspect about it."""
    line = view.row(row)
    st.html(row_html(line, view.map.dataset.frame["votes"][row], plot.palette(view)))
    if line["conflict"] or line["neighbor_is_duplicate"]:
        notice("An exact duplicate of this row has another label.", "warning")
    elif line["looks_mislabelled"]:
        st.caption(
            ":material/flag: Its label looks wrong.",
            help="The model, or word counts from the other rows, plainly give it another. The audit's labels "
            "check lists the same rows.",
        )


def _selected(view: MapView, row: int) -> None:
    line = view.row(row)
    st.subheader(f"Row {row}" + (f" · DCC {line['rank']:,}" if line["dcc"] else ""), anchor=False)
    card(view, row)
    chart = epochs_chart(view.epochs(row), line["label"], plot.palette(view))
    st.altair_chart(chart, alt="The row's probabilities over the epochs; the gold label's line is solid")
    with st.container(horizontal=True):
        if st.button("Diagnose", type="primary", help="See its neighbours, and write examples like it."):
            navigation.go("neighbors")
        if st.button("Flip it", help="Find the smallest edit that changes the prediction."):
            navigation.generate_for([row])


def _invitation(view: MapView) -> None:
    st.subheader("Pick a row", anchor=False)
    if current.row() is not None:
        notice(f"Row {current.row()} has no label, or was not recorded, so it is not on this map.")
    st.markdown(
        "**Click** a point to read its row. **Drag** a box to list the rows in it.\n\n"
        "The model is sure of the rows at the top, changes its mind about those on the right, and keeps "
        "getting those at the bottom wrong."
    )
    if len(view.dccs):
        best = int(view.dccs.index[0])
        st.button(
            "Select the top DCC", type="primary", help=DCC_HELP, on_click=current.select_row, args=[best]
        )


def _filters(view: MapView) -> RowFilter:
    with st.container(horizontal=True):
        wanted = RowFilter(
            labels=tuple(ask("labels", options=plot.palette(view).labels)),
            regions=tuple(ask("region", options=REGIONS)),
            marks=tuple(ask("only", help=DCC_HELP)),
            text=ask("contains"),
        )
        if view.table["agreement"].notna().any() and (shares := ask("agreement_range")) != (0, 1):
            wanted = replace(wanted, agreement=shares)
    return replace(wanted, rows=tuple(marked_rows()))
