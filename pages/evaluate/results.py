"""What the questions share: the button that asks one, and the stored answers."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from flipmap.views.evaluation_tables import latex, readable
from pages.parts import current, deleting, jobs, layout, widgets
from pages.parts.errors import reworded
from pages.parts.store import workspace
from pages.parts.text import notice, plain

Settings = dict[str, Any]
_LINE_HEIGHT, _MOST_LINES = 35, 22


def question(text: str, how: str) -> None:
    st.subheader(text, anchor=False)
    st.caption(how)


def asked(label: str, title: str, *, ready: bool = True) -> bool:
    """A button for the job with this title, with the job's progress under it."""
    button = st.container()
    running = jobs.is_running(jobs.follow(title))
    return button.button(label, type="primary", disabled=running or not ready)


def pick(
    kind: str, wanted: Callable[[Settings], bool] | None = None, cure: str = "Run it again."
) -> pd.DataFrame | None:
    """The newest stored answer, or the earlier one that the user chooses.

    They are those whose settings are `wanted`, or else those of the current data.
    """
    every = workspace().evaluations(kind, data=None if wanted else current.dataset().name)
    listed = [line for line in every.to_dict("records") if wanted is None or wanted(line["settings"])]
    if not listed:
        return None
    names = {
        line["id"]: f"{len(listed) - place}. {_title(line['title'], line['settings'])}"
        for place, line in enumerate(listed)
    }
    st.divider()
    with widgets.controls():
        # A new answer makes a new widget, which opens on it.
        key = f"result-{kind}-{listed[0]['id']}-{listed[0]['created']}"
        chosen = st.selectbox(
            "Result", list(names), format_func=names.__getitem__, key=key, persist_state="session"
        )
        table = workspace().evaluation(chosen)
        layout.download("Download CSV", table, f"{kind} {names[chosen].partition(' ')[2]}", key=f"{kind}-csv")
        st.download_button(
            "LaTeX",
            lambda: latex(table),
            f"{kind}.tex",
            on_click="ignore",
            icon=":material/download:",
            help="The tables as they are shown here. The CSV has the plain numbers.",
        )
        with st.popover("Settings"):
            st.json(table.attrs["settings"])
        deleting.offer(
            "result",
            chosen,
            names[chosen],
            lambda: workspace().delete_evaluation(chosen, keep_models=chosen in current.model()),
            workspace().dependents("evaluation", chosen),
        )
    layout.stale(table.attrs["stale"], cure)
    if notes := "\n".join(table.attrs["note_templates"]):
        notice(reworded(notes.replace(f"{workspace().folder}/", "the workspace, under ")))
    return table


def tables(table: pd.DataFrame) -> None:
    for caption, lines in readable(table).items():
        st.caption(plain(caption))
        height = (min(len(lines), _MOST_LINES) + 1) * _LINE_HEIGHT + 3
        st.dataframe(lines, hide_index=True, height=height, row_height=_LINE_HEIGHT)


def charts(drawn: Sequence[Any]) -> None:
    for column, chart in zip(st.columns(len(drawn)), drawn, strict=True):
        column.altair_chart(chart, width="stretch")


def _title(title: str, settings: Settings) -> str:
    if isinstance(model := settings.get("model"), str):
        name = current.model_name(model)
        title = title.replace(model, name) if model in title else f"{title}, {name}"
    if against := settings.get("against"):
        title += f" against {current.model_name(against)}"
    return f"{title}, CEval conventions" if settings.get("ceval") else title
