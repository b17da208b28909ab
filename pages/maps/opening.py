"""The head of both pages: the map that is shown, or what is missing and the button that makes it."""

from typing import Any

import streamlit as st

from flipmap import MapView
from flipmap.wording import counted
from pages.maps import making, settings
from pages.maps.settings import MapSettings
from pages.parts import choices, current, jobs, layout, navigation, widgets
from pages.parts.errors import guarded
from pages.parts.store import workspace
from pages.parts.text import notice, plain

_ENCODED_AT_ONCE = 1000
DCC_HELP = (
    "A DCC, or data-constrained counterfactual, is a hard or ambiguous row that has a look-alike with "
    "another label. The best have many such neighbours and a low confidence."
)


def open_view() -> MapView | None:
    data = current.dataset()
    if not data.labels:
        notice(f"A map shows how well each row's label is learnt, and {data.name} has no labels.")
        navigation.link("start", "Choose its label column, or other data")
        return None
    running = jobs.is_running(jobs.follow(making.job_title()))
    with jobs.working("Looking for a map"):
        maps = workspace().maps(data, current.model())
    if not maps:
        if rows := marked_rows():  # They can be read without a map.
            st.dataframe(data.frame.loc[rows].dropna(axis="columns", how="all"), placeholder="")
        if not running:
            _first_map()
        return None
    bar = widgets.bar()
    summary = bar.container(gap="xxsmall")
    with bar.popover("Settings", icon=":material/tune:"), st.container(width=420):
        chosen = settings.choose(maps)
    with bar.popover("New map", icon=":material/add:", disabled=running), guarded():
        making.form()
    view = _view(chosen)
    if view is not None:
        summary.markdown(plain(view.summary))
        about = f"{chosen.map.description} It has {counted(len(view.dccs), 'DCC')}."
        summary.caption(plain(about), help=DCC_HELP)
    return view


def marked_rows() -> list[int]:
    """The rows that the user came to see. It says which they are, and offers the way back to all."""
    if rows := current.rows("marked"):
        with widgets.bar():
            notice(f"Only the {counted(len(rows), 'row')} {choices.get('marked_as') or 'of this link'}.")
            st.button("Show all rows", on_click=lambda: choices.put(marked=None, marked_as=None))
    return rows


def _first_map() -> None:
    with st.container(border=True, width=720), guarded():
        st.subheader("There is no map of this data and model yet", anchor=False)
        st.markdown(
            "A map trains for a few epochs and watches each row. Rows that are learnt at once are easy, "
            "those that waver are ambiguous, and those that are never learnt are hard."
        )
        making.form()


def _view(chosen: MapSettings) -> MapView | None:
    ws, made, source = workspace(), chosen.map, chosen.neighbors_from
    space: dict[str, Any] = {"neighbors_from": source, "look_alike": chosen.look_alike}
    with jobs.working("Finding the DCCs") as progress:
        # A small map that was made elsewhere gets its other vectors at once.
        if (not source and made.record.rows <= _ENCODED_AT_ONCE) or ws.is_encoded(made, **space):
            return ws.map_view(made, chosen.thresholds, k=chosen.k, progress=progress, **space)
    notice("These neighbours need vectors that are not stored yet. Each row is encoded once, and kept.")
    name = made.dataset.name
    title = f"Neighbours of {name} in {source or name}, by {chosen.look_alike}"
    jobs.offer("Find the neighbours", "dcc", title, data=name, map_id=made.record.id, k=chosen.k, **space)
    return None


def show_notes(view: MapView) -> None:
    """What a reader of the DCCs must know, and the warnings of the job that made the map."""
    job, record = jobs.latest(making.job_title()), view.map.record
    made_it = job and record.kind == "imported" and (job.result or {}).get("map") == record.id
    layout.notes([*view.notes, *(job.notes if job and made_it else ())])
