"""What every page has beside it: the data and the model, the LLM, and the jobs."""

from contextlib import suppress

import streamlit as st

from flipmap import FlipmapError
from pages.parts import current, jobs, llm
from pages.parts.errors import guarded
from pages.parts.text import piece


def show() -> None:
    with guarded(link=False):
        _data_and_model()
    above = st.container()
    with st.expander("LLM settings", icon=":material/smart_toy:"), guarded(link=False):
        llm.settings()
    with above, guarded(link=False):  # After the settings, since Resume needs their key.
        jobs.panel()


def _data_and_model() -> None:
    data = model = None
    with suppress(FlipmapError), jobs.working("Reading the data") as progress:  # The page says why.
        data = current.dataset(progress)
        model = current.model_name(current.model())
    piece("chosen", current.data_name(), data, model)
