"""What every page has beside it: the data and the model, the LLM, and the jobs."""

from html import escape

import streamlit as st

from flipmap import FlipmapError
from flipmap.wording import counted
from pages.parts import current, jobs, llm
from pages.parts.errors import guarded


def show() -> None:
    with guarded(link=False):
        _data_and_model()
    above = st.container()
    with st.expander("LLM settings", icon=":material/smart_toy:"), guarded(link=False):
        llm.settings()
    with above, guarded(link=False):  # After the settings, since Resume needs their key.
        jobs.panel()


def _data_and_model() -> None:
    about, model = "cannot be read", "none"
    try:
        with jobs.working("Reading the data") as progress:
            data = current.dataset(progress)
        about = (
            f"{counted(len(data), 'pair' if data.is_pair else 'text')}, {counted(len(data.labels), 'label')}"
        )
        model = current.model_name(current.model())
    except FlipmapError:
        pass  # The page says why.
    st.html(
        f'<div class="fm-heading">Data</div><b>{escape(current.data_name())}</b>'
        f'<div class="fm-muted">{about}</div>'
        f'<div class="fm-heading">Model</div><b style="overflow-wrap:anywhere">{escape(model)}</b>'
    )
