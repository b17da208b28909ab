"""The head of both pages: the map that is shown, or what is missing and the button that makes it."""

import streamlit as st

from flipmap import MapView
from pages.maps import making, settings
from pages.maps.settings import MapSettings
from pages.parts import current, jobs, layout, navigation
from pages.parts.errors import guarded
from pages.parts.store import workspace
from pages.parts.text import notice, plain

DCC_HELP = (
    "A DCC, or data-constrained counterfactual, is a hard or ambiguous row that has a look-alike with "
    "another label. The best have many such neighbours and a low confidence."
)


def open_view() -> MapView | None:
    data = current.dataset()
    if not data.labels:
        notice(f"A map shows how well each row's label is learnt, and {data.name} has no labels.")
        navigation.link("start", "Choose its label column, or other data")
    job = jobs.follow(making.job_title())
    running = job is not None and job.status == "running"
    with jobs.working("Looking for a map"):
        maps = workspace().maps(data, current.model())
    if not maps:
        if not running:
            _first_map()
        return None
    bar = st.container(horizontal=True, vertical_alignment="center")
    summary, chosen = bar.container(gap="xxsmall"), None
    with bar.popover("Settings", icon=":material/tune:"), st.container(width=560), guarded(link=False):
        chosen = settings.choose(maps)
    with bar.popover("New map", icon=":material/add:", disabled=running), guarded():
        making.form()
    if chosen is None:
        summary.markdown("One of the settings cannot be used. Open them to see which.")
        return None
    summary.markdown(plain(chosen.map.description))
    view = _view(chosen)
    if view is not None:
        summary.caption(_counts(view, chosen), help=DCC_HELP)
    return view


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
        if ws.is_encoded(chosen.map, neighbors_from=pool, encoder=chosen.encoder):
            return ws.map_view(
                chosen.map,
                chosen.thresholds,
                neighbors_from=pool,
                k=chosen.k,
                encoder=chosen.encoder,
                progress=progress,
            )
    name = chosen.map.dataset.name
    title = f"Neighbours of {name} in {source or 'itself'}, by {_vectors(chosen)}"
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
                encoder=chosen.encoder,
            )
    return None


def _vectors(chosen: MapSettings) -> str:
    if chosen.encoder:
        return current.model_name(chosen.encoder)
    base = chosen.map.record.base
    return "the model's vectors" if base and base.kind != "encoder" else "the sentence encoder"


def _counts(view: MapView, chosen: MapSettings) -> str:
    sizes = ", ".join(f"{count:,} {region}" for region, count in view.region_sizes.items())
    among = f" in {chosen.neighbors_from}" if chosen.neighbors_from else ""
    dccs = f"{len(view.dccs):,} DCCs, with neighbours{among} by {_vectors(chosen)}"
    # The regions are those of the training, which can learn rows that the user's model gets wrong.
    own = f"Your model gets {view.confusion.accuracy:.0%} right. In training: " if view.confusion else ""
    return plain(f"{own}{sizes}; {dccs}")


def show_notes(view: MapView) -> None:
    """What a reader of the DCCs must know, and the warnings of the job that made the map."""
    job = jobs.latest(making.job_title())
    made_it = job is not None and (job.result or {}).get("map") == view.map.record.id
    earlier = job.notes if job and made_it and view.map.record.kind == "imported" else []
    layout.notes([*view.notes, *earlier])
