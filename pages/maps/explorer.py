"""The Data Map's first tab: filters, the map, the selected row and the list."""

import functools
from dataclasses import replace

import altair as alt
import streamlit as st

from flipmap import MapView, RowFilter
from flipmap.maps.dynamics import REGIONS
from flipmap.views.dynamics_charts import epochs_chart, histogram
from flipmap.views.look_alikes import row_html
from pages.maps import listing, plot
from pages.maps.opening import DCC_HELP
from pages.parts import choices, current, navigation, widgets
from pages.parts.errors import guarded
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
            selected(view, row)
    box = plot.box()
    boxed = replace(wanted, confidence=box.get("confidence"), variability=box.get("variability"))
    _list(view, boxed)
    if len(view.rows(boxed)):
        for column, (measure, meaning) in zip(st.columns(3), listing.MEASURES.items(), strict=True):
            column.altair_chart(_histogram(view, boxed, measure), alt=f"Histogram of {measure}")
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


def selected(view: MapView, row: int) -> None:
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
        st.button("Deselect", type="tertiary", on_click=current.select_row, args=[None])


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
    columns = st.columns([5, 4, 4, 4, 4])
    labels = columns[0].multiselect(
        "Label", plot.palette(view).labels, placeholder="All", key="labels", bind="query-params"
    )
    regions = columns[1].multiselect("Region", REGIONS, placeholder="All", key="region", bind="query-params")
    marks = columns[2].multiselect(
        "Only",
        list(listing.MARKS),
        format_func=listing.MARKS.__getitem__,
        placeholder="DCC, …",
        key="only",
        bind="query-params",
        help=DCC_HELP,
    )
    text = columns[3].text_input("Text contains", key="contains", bind="query-params")
    voted = bool(view.table["agreement"].notna().any())
    agreement = columns[4].slider(
        "Agreement",
        0.0,
        1.0,
        (0.0, 1.0),
        0.05,
        key="agreement",
        bind="query-params",
        disabled=not voted,
        help="The share of annotators' votes for the gold label." + ("" if voted else " This data has none."),
    )
    return RowFilter(
        labels=tuple(labels),
        regions=tuple(regions),
        marks=tuple(marks),
        text=text,
        rows=_marked(),
        agreement=agreement if voted and agreement != (0.0, 1.0) else None,
    )


def _marked() -> tuple[int, ...]:
    """The rows of a finding that the user came from, with a way back to all."""
    if rows := current.rows("marked"):
        with widgets.bar():
            st.caption(f"Only the rows of the audit's finding: {len(rows):,}.", width="content")
            st.button("Show all rows", type="tertiary", on_click=lambda: choices.put(marked=None))
    return tuple(rows)


def _list(view: MapView, wanted: RowFilter) -> None:
    rows = view.rows(wanted)
    with widgets.bar():
        listing.heading(view, wanted, "map_export", " in the box" if plot.box() else "")
        if len(rows) and st.button("Generate for these rows", icon=":material/swap_horiz:"):
            navigation.generate_for(rows.index.tolist())
        if plot.box():
            st.button("Clear the box", type="tertiary", on_click=plot.clear_box)
    if rows.empty:
        notice("No row fits. Loosen a filter" + (", or clear the box." if plot.box() else "."))
    listing.show(view, wanted, "map_rows")


@functools.lru_cache(12)
def _histogram(view: MapView, wanted: RowFilter, measure: str) -> alt.Chart:
    return histogram(view.rows(wanted), measure, view.map.record.epochs)
