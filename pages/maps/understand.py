"""The Neighbors page's first two steps: one DCC at a time, and its neighbours."""

import streamlit as st

from flipmap import MapView
from flipmap.views.look_alikes import BLUE, ORANGE, box_html, example_of
from pages.maps import corrections, explorer, plot
from pages.parts import current
from pages.parts.text import notice, plain


def open_row(view: MapView) -> int:
    """The selected row, else the best DCC, else the hardest row. The other pages follow it."""
    row = plot.selected_row(view)
    if row is not None:
        return row
    if current.row() is not None:
        notice(f"Row {current.row()} is not on this map, so here is another.")
    row = int(view.dccs.index[0] if len(view.dccs) else view.table.nsmallest(1, "confidence").index[0])
    current.select_row(row)
    return row


def understand(view: MapView, row: int) -> None:
    line = view.row(row)
    st.subheader("1. Understand", anchor=False, help="Read the row. Is its label right? Is the model?")
    with st.container(border=True):
        standing = f"DCC {line['rank']:,} of {len(view.dccs):,}" if line["dcc"] else "Not a DCC"
        st.html(f'<div class="fm-heading">{standing} · row {row}</div>')
        explorer.card(view, row)
        if not line["dcc"]:
            st.caption(_why_not(view, row))
        with st.container(horizontal=True, gap="xsmall"):
            _steps(view, int(line["rank"]) if line["dcc"] else None)
            corrections.editor(view, row)


def diagnose(view: MapView, row: int) -> None:
    st.subheader(
        "2. Diagnose",
        anchor=False,
        help="The nearest rows, with the words that they share with this one marked. What the blue ones "
        "have in common with it may be what misleads the model. Settings says what counts as alike.",
    )
    found, like, palette = plot.look_alikes(view, row), example_of(view.row(row)), plot.palette(view)
    notice(found.diagnosis)
    other, same = st.columns(2, gap="xsmall")
    other.html(box_html("Similar, other label", found.other_label, like, palette, BLUE))
    same.html(box_html("Similar, same label", found.same_label, like, palette, ORANGE))
    if view.neighborhood.pool is not view.neighborhood.queries:
        st.caption(plain(f"These are rows of {view.neighborhood.pool.dataset.name}."))


def _steps(view: MapView, rank: int | None) -> None:
    dccs = view.dccs.index
    if rank is not None:
        st.session_state["dcc_rank"] = rank
    # A corrected DCC may leave the list, and then the next one takes its rank.
    here = min(st.session_state.get("dcc_rank", 1), len(dccs))
    for label, goal in (("Previous", here - 1), ("Next DCC", here if rank is None else here + 1)):
        exists = 1 <= goal <= len(dccs)
        row = int(dccs[goal - 1]) if exists else None
        st.button(label, disabled=not exists, on_click=current.select_row, args=[row])


def _why_not(view: MapView, row: int) -> str:
    line = view.row(row)
    if line["region"] == "easy":
        reason = "It is easy for the model."
    elif line["agreement"] < view.thresholds.agreement:
        reason = f"Only {line['agreement']:.0%} of its votes agree with its label."
    else:
        reason = f"Its {view.neighborhood.k} nearest rows all have its label."
    return reason if len(view.dccs) else f"{reason} No row is a DCC: try wider regions or more neighbours."
