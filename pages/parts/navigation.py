"""The pages, and the ways from one to another."""

from collections.abc import Sequence

import streamlit as st

from flipmap import Example
from pages.parts import choices

_PAGES = {
    "start": ("Start", ":material/home:"),
    "audit": ("Audit", ":material/troubleshoot:"),
    "data_map": ("Data Map", ":material/scatter_plot:"),
    "neighbors": ("Neighbors", ":material/hub:"),
    "generate": ("Generate CF", ":material/swap_horiz:"),
    "evaluate": ("Evaluate", ":material/fact_check:"),
}
A_ROW, TYPED_TEXT, MANY_ROWS = SOURCES = "A row", "Typed text", "Many rows"
"""What Generate CF can edit."""


def menu() -> st.Page:
    """Show the pages in the sidebar, and give the one that is open."""
    return st.navigation(
        [
            st.Page(_script(name), title=title, icon=icon, url_path=name, default=name == "start")
            for name, (title, icon) in _PAGES.items()
        ]
    )


def link(page: str, label: str) -> None:
    """Generate CF opens on the selected row, whatever was last done there."""
    kept = choices.for_url() | ({"source": A_ROW} if page == "generate" else {})
    st.page_link(_script(page), label=label, icon=_PAGES[page][1], query_params=kept)


def go(page: str) -> None:
    choices.remember_controls()
    st.switch_page(_script(page), query_params=choices.for_url())


def generate_for(rows: Sequence[int], target: str | None = None) -> None:
    """Open Generate CF on one row, or on a batch of several."""
    source, joined = (MANY_ROWS, _joined(rows)) if len(rows) > 1 else (A_ROW, None)
    choices.put(source=source, row=rows[0], rows=joined, target=target)
    if joined:
        st.session_state["batch_rows"] = "selected"
    go("generate")


def generate_typed(example: Example) -> None:
    choices.put(source=TYPED_TEXT, target=None)
    st.session_state["arriving_text"] = example
    go("generate")


def map_rows(rows: Sequence[int], about: str = "on which the model failed in the audit's finding") -> None:
    """Open the Data Map on these rows alone. `about` ends the phrase "the 12 rows"."""
    choices.put(row=None, marked=_joined(rows), marked_as=about, box=None)
    st.session_state.update(view="Map", labels=[], region=[], only=[], contains="")
    go("data_map")


def _joined(rows: Sequence[int]) -> str:
    return ".".join(str(int(row)) for row in rows)


def _script(page: str) -> str:
    return f"pages/screens/{page}.py"
