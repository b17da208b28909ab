"""The one workspace that every tab shares."""

import os

import streamlit as st

from flipmap import Workspace


def workspace() -> Workspace:
    return _opened(os.environ.get("FLIPMAP_WORKSPACE"))


@st.cache_resource(show_spinner=False)
def _opened(folder: str | None) -> Workspace:
    return Workspace(folder)
