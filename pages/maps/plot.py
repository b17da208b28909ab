"""The map as both pages draw it: always with the selected row and its neighbours."""

import functools

import pandas as pd
import streamlit as st

from flipmap import LookAlikes, MapView, RowFilter
from flipmap.views.cloud import Cloud
from flipmap.views.look_alikes import BLUE, ORANGE
from flipmap.views.map_chart import BRUSH, PICK, Ringed, legend_html, map_chart
from flipmap.views.palette import Palette
from pages.parts import choices, current, jobs
from pages.parts.store import workspace

TRAIL_COLOR = "#9A5FE0"
Box = dict[str, tuple[float, float]]


def palette(view: MapView) -> Palette:
    record = view.map.record
    return current.palette([*record.labels, *record.model_labels, *view.neighborhood.pool.dataset.labels])


def selected_row(view: MapView) -> int | None:
    """The selected row, if it is on the map."""
    row = current.row()
    return row if row in view.table.index else None


def look_alikes(view: MapView, row: int) -> LookAlikes:
    with jobs.working("Finding the neighbours"):
        return workspace().neighbors(view, row, view.neighborhood.k)


def box() -> Box:
    """The ranges of `confidence` and `variability` that the user has dragged over, if any."""
    try:
        left, right, low, high = map(float, (choices.get("box") or "").split("_"))
    except ValueError:
        return {}
    return {"variability": (left, right), "confidence": (low, high)}


def clear_box() -> None:
    choices.put(box=None)
    st.session_state["map_clearings"] = st.session_state.get("map_clearings", 0) + 1


def explore(view: MapView, wanted: RowFilter, row: int | None) -> None:
    """The rows that pass the filter, to click and to drag a box over."""
    # A chart's selection cannot be set from here, so another row or a cleared box gets a new chart.
    key = f"map_chart_{view.map.record.id}_{row}_{st.session_state.get('map_clearings', 0)}"
    if key not in st.session_state:  # A chart that changed during a drag would drop it.
        st.session_state["map_first_box"] = box()
    _draw(view, wanted, row, key, [], st.session_state["map_first_box"])


def locate(view: MapView, row: int, tries: pd.DataFrame) -> None:
    """One row, its neighbours and the trail of new examples, over the faded rest."""
    trail = [Ringed("Try", tries, TRAIL_COLOR, trail=True)] if len(tries) else []
    _draw(view, RowFilter(), row, f"neighbors_chart_{row}", trail, None)


def _draw(
    view: MapView, wanted: RowFilter, row: int | None, key: str, trail: list[Ringed], brush: Box | None
) -> None:
    cloud, marks = _cloud(view, wanted), palette(view)
    ringed = [] if row is None else _neighbors(view, row) + trail
    chart = map_chart(
        cloud,
        marks,
        view.thresholds,
        selected=None if row is None else view.table.loc[[row]],
        ringed=ringed,
        faded=brush is None,
        brush=brush,
    )
    st.altair_chart(
        chart,
        key=key,
        on_select=lambda: _selected(key),
        selection_mode=[PICK] if brush is None else [PICK, BRUSH],
        alt="Data map: variability against confidence",
    )
    labels = [
        label for rows in (cloud.points, *(group.rows for group in ringed)) for label in rows.get("label", ())
    ]
    st.html(legend_html(marks, labels))
    if ringed:
        st.caption(
            "The selected row is black. Neighbours with another label have blue rings, and those with the "
            "same label orange ones, where they have a place on this map. Your tries are purple."
        )
    if cloud.note:
        st.caption(cloud.note)


def _neighbors(view: MapView, row: int) -> list[Ringed]:
    found = look_alikes(view, row)
    # Another split's row numbers would select the wrong rows.
    foreign = [] if view.neighborhood.pool is view.neighborhood.queries else ["row"]
    return [
        Ringed("Other label", found.other_label.drop(columns=foreign), BLUE),
        Ringed("Same label", found.same_label.drop(columns=foreign), ORANGE),
    ]


def _selected(key: str) -> None:
    selection = st.session_state[key]["selection"]
    # A click on a point also drops the chart's box. The row's new chart draws it again.
    rows = [int(point["row"]) for point in selection.get(PICK) or () if point.get("row") is not None]
    if rows and rows[0] != current.row():
        current.select_row(rows[0])
    elif BRUSH in selection:
        ranges = selection[BRUSH] or {}
        ends = [
            f"{end:.5f}" for name in ("variability", "confidence") for end in sorted(ranges.get(name, ()))
        ]
        choices.put(box="_".join(ends) or None)


@functools.lru_cache(8)
def _cloud(view: MapView, wanted: RowFilter) -> Cloud:
    return Cloud.of(view.rows(wanted))
