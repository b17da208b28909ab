"""What the questions share: the button that asks one, and the stored answers."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from flipmap.views.evaluation_tables import latex, readable
from pages.parts import access, current, deleting, layout, widgets
from pages.parts.errors import reworded
from pages.parts.store import workspace
from pages.parts.text import notice, plain

Settings = dict[str, Any]


def question(text: str, how: str) -> None:
    st.subheader(text, anchor=False)
    st.caption(how)


def pick(
    kind: str, wanted: Callable[[Settings], bool] | None = None, cure: str = "Run it again."
) -> pd.DataFrame | None:
    """The newest stored answer, or the earlier one that the user chooses.

    They are those whose settings are `wanted`, or else those of the current data.
    """
    every = workspace().evaluations(kind, data=None if wanted else current.dataset().name)
    names = {
        line["id"]: f"{line['created']:%d %b, %H:%M:%S} · {access.without_paths(line['title'])}"
        for line in every.to_dict("records")
        if wanted is None or wanted(line["settings"])
    }
    if not names:
        return None
    st.divider()
    with widgets.controls():
        chosen = st.selectbox("Result", list(names), format_func=names.__getitem__)
        table = workspace().evaluation(chosen)
        layout.download("Download CSV", table, kind)
        layout.download_file("LaTeX", lambda: latex(table), f"{kind}.tex")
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
        notice(reworded(access.without_paths(notes)))
    return table


def tables(table: pd.DataFrame) -> None:
    for caption, lines in readable(table).items():
        st.caption(plain(caption))
        st.dataframe(lines, hide_index=True, height="content")


def charts(drawn: Sequence[Any]) -> None:
    for column, chart in zip(st.columns(len(drawn)), drawn, strict=True):
        column.altair_chart(chart, width="stretch")
