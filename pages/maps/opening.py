"""The head of both pages: the map that is shown, or what is missing and the button that makes it."""

from typing import Any

import streamlit as st

from flipmap import Dataset, MapView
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
        _list_marked(data)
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


def _list_marked(data: Dataset) -> None:
    """They can be read without a map."""
    if rows := marked_rows():
        table = data.frame.loc[rows].dropna(axis="columns", how="all")
        st.dataframe(table, placeholder="")


def _first_map() -> None:
    with st.container(border=True, width=720), guarded():
        st.subheader("There is no map of this data and model yet", anchor=False)
        st.markdown(
            "A map trains for a few epochs and watches each row. Rows that are learnt at once are easy, "
            "those that waver are ambiguous, and those that are never learnt are hard."
        )
        making.form()


def _view(chosen: MapSettings) -> MapView | None:
    ws, source = workspace(), chosen.neighbors_from
    with jobs.working("Finding the DCCs") as progress:
        pool = ws.dataset(source, progress=progress) if source else None
        space: dict[str, Any] = {"look_alike": chosen.look_alike}
        # A small map that was made elsewhere gets its other vectors at once.
        is_small = pool is None and chosen.map.record.rows <= _ENCODED_AT_ONCE
        if is_small or ws.is_encoded(chosen.map, neighbors_from=pool, **space):
            return ws.map_view(
                chosen.map, chosen.thresholds, neighbors_from=pool, k=chosen.k, progress=progress, **space
            )
    name = chosen.map.dataset.name
    title = f"Neighbours of {name} in {source or name}, by {chosen.look_alike}"
    job = jobs.follow(title)
    if job is None or job.status == "finished":
        notice("These neighbours need vectors that are not stored yet. Each row is encoded once, and kept.")
        if st.button("Find the neighbours", type="primary"):
            jobs.start(
                "dcc",
                title,
                data=name,
                map_id=chosen.map.record.id,
                neighbors_from=source,
                k=chosen.k,
                **space,
            )
    return None


def show_notes(view: MapView) -> None:
    """What a reader of the DCCs must know, and the warnings of the job that made the map."""
    job = jobs.latest(making.job_title())
    made_it = job is not None and (job.result or {}).get("map") == view.map.record.id
    earlier = job.notes if job and made_it and view.map.record.kind == "imported" else []
    layout.notes(dict.fromkeys([*view.notes, *earlier]))
