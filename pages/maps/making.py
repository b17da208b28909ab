"""Making a map: quick, full or imported, as a background job."""

from typing import Any

import streamlit as st

from pages.parts import choices, current, jobs
from pages.parts.store import workspace
from pages.parts.text import notice

_KINDS = {
    "Quick": "Trains only the top of the model. It takes about as long as predicting every row once.",
    "Full": "Fine-tunes a copy of the whole model, as published. Slow without a GPU; it can be resumed.",
    "Imported": "Reads the training dynamics that you recorded in your own training.",
}


def job_title() -> str:
    return f"Map of {current.data_name()} with {current.model_name(current.model())}"


def form() -> None:
    kind = st.radio(
        "Kind of map",
        list(_KINDS),
        captions=list(_KINDS.values()),
        key="map_kind",
        persist_state="session",
        help="Your own model is never changed. A scikit-learn one is mapped from refits of it, and a "
        "function through a sentence encoder.",
    )
    data, model = current.dataset(), current.model()
    asked: dict[str, Any] = {}
    if kind == "Imported":
        files = st.file_uploader(
            "One file for each epoch",
            type="jsonl",
            accept_multiple_files=True,
            help="Files named `dynamics_epoch_N.jsonl`, whose lines hold `guid`, `logits_epoch_N` and "
            "`gold`. They are joined to the data's guid or id column, or else by row number.",
        )
        if not files:
            return
        asked["dynamics"] = workspace().save_dynamics({file.name: file.getvalue() for file in files})
    else:
        asked = {"full": kind == "Full", "epochs": st.number_input("Epochs", 2, 50, 6)}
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
