"""Making a map: quick, full or imported, as a background job."""

from typing import Any

import streamlit as st

from pages.parts import choices, current, jobs
from pages.parts.inputs import ask
from pages.parts.store import workspace
from pages.parts.text import notice


def job_title() -> str:
    return f"Map of {current.data_name()} with {current.model_name(current.model())}"


def form() -> None:
    kind = ask("full")
    data, model = current.dataset(), current.model()
    asked: dict[str, Any] = {}
    if kind == "Imported":
        if not (files := ask("dynamics")):
            return
        asked["dynamics"] = workspace().save_dynamics({file.name: file.getvalue() for file in files})
    else:
        asked = {"full": kind == "Full", "epochs": ask("epochs")}
        if kind == "Full":
            notice(
                f"A full map of these rows needs {_cost(data.name, data.version, model, asked['epochs'])}."
            )
    if st.button("Make the map", type="primary"):
        choices.put(map=None)  # The latest is then shown.
        # `dcc` makes the map and finds its neighbours too.
        jobs.start("dcc", job_title(), data=data.name, model=model, look_alike="both", **asked)


@st.cache_data(show_spinner="Timing the model on a few rows")
def _cost(data: str, version: str, model: str, epochs: int) -> str:
    return str(workspace().full_map_cost(data, model, epochs=epochs))
