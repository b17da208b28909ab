"""The one way to delete or replace something: it asks first, and says what else that touches."""

from collections.abc import Callable, Sequence

import streamlit as st

from pages.parts.errors import guarded
from pages.parts.text import notice


def button(action: str, what: str, key: str, act: Callable[[], object], affects: Sequence[str] = ()) -> None:
    """`action` is a verb, such as Delete or Replace, and `affects` is what `Workspace.dependents` gives.

    A double click opens the question and closes it again. The answer's button belongs to this `key` alone,
    so a second click on it cannot reach whatever takes the deleted thing's place.
    """
    with st.popover(action, icon=":material/warning:", key=f"asking-{key}"), guarded(link=False):
        lost = [each for each in affects if action == "Delete" and each.startswith("your ")]
        st.text(f"{action} {', and '.join([what, *lost])}? This cannot be undone.")
        if staying := [each for each in affects if each not in lost]:
            notice("\n• ".join(["These refer to it. They are kept, but may go out of date:", *staying]))
        if st.button(f"{action} for good", key=f"{action.lower()}-{key}", type="primary"):
            act()
            st.rerun()
