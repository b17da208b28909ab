"""Making a map: quick, full or imported, as a background job."""

from pathlib import Path

import streamlit as st

from flipmap import UsageError
from pages.parts import access, current, jobs
from pages.parts.store import workspace
from pages.parts.text import notice

MAP_CHOICE = "map"
"""The key of the widget that picks one of several maps."""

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
    if kind == "Imported":
        _imported()
    else:
        _trained(full=kind == "Full")


def _trained(*, full: bool) -> None:
    with st.expander("Training settings"):
        epochs = st.number_input(
            "Epochs", 2, 50, 6, key="map_epochs", persist_state="session", help="A checkpoint follows each."
        )
        seed = st.number_input("Seed", 0, 2**31 - 1, 0, key="map_seed", persist_state="session")
    labelled = bool(current.dataset().labels)
    if full and labelled:
        notice(f"A full map of these rows needs {_cost(epochs)}.")
    if _pressed("Make the map", ready=labelled):
        _start(model=current.model(), full=full, epochs=epochs, seed=seed)


def _cost(epochs: int) -> str:
    data, model = current.dataset(), current.model()
    costs: dict[object, str] = st.session_state.setdefault("map_costs", {})
    key = (data.version, len(data), model, epochs)
    if key not in costs:
        with jobs.working("Timing the model on a few rows"):
            costs[key] = str(workspace().full_map_cost(data, model, epochs=epochs))
    return costs[key]


def _imported() -> None:
    files = st.file_uploader(
        "One file for each epoch",
        type="jsonl",
        accept_multiple_files=True,
        help="Files named `dynamics_epoch_N.jsonl`, whose lines hold `guid`, `logits_epoch_N` and `gold`. "
        "They are joined to the data's guid or id column, or else by row number.",
    )
    typed = st.text_input("Or their folder on this machine") if access.is_host() else ""
    with_model = st.checkbox(
        "Take predictions and neighbours from the chosen model",
        value=True,
        help="Otherwise there are no predictions, and a sentence encoder finds the neighbours.",
    )
    if not _pressed("Import the map"):
        return
    if files:
        folder: Path = workspace().save_dynamics({file.name: file.getvalue() for file in files})
    elif typed.strip():
        folder = access.checked_path(typed)
    else:
        raise UsageError("There is nothing to import yet. Choose the dynamics_epoch_N.jsonl files first.")
    _start(model=current.model() if with_model else None, dynamics=folder)


def _pressed(label: str, ready: bool = True) -> bool:
    return st.button(
        label,
        type="primary",
        disabled=not ready,
        on_click=lambda: st.session_state.update({MAP_CHOICE: None}),
    )


def _start(**arguments: object) -> None:
    # `dcc` makes the map and finds its neighbours too.
    jobs.start("dcc", job_title(), data=current.dataset().name, look_alike="both", **arguments)
