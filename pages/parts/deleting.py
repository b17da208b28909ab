"""The one way to delete something."""

from collections.abc import Callable, Sequence

import streamlit as st

from pages.parts.errors import guarded
from pages.parts.text import notice


def offer(kind: str, key: str, name: str, delete: Callable[[], None], affects: Sequence[str] = ()) -> None:
    """A button that asks first, and says what else the deletion `affects`.

    A double click opens the question and closes it again. The answer's button belongs to this `key` alone,
    so a second click on it cannot reach whatever takes the deleted thing's place.
    """
    with st.popover("Delete", icon=":material/delete:", key=f"asking-{kind}-{key}"), guarded(link=False):
        st.text(f"Delete the {kind} “{name}”? This cannot be undone.")
        if affects:
            notice("\n".join(affects), "warning")
        if st.button("Delete for good", key=f"delete-{kind}-{key}", type="primary"):
            delete()
            st.rerun()
