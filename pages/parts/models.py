"""Choosing a model other than the current one: to compare with, or to train."""

from collections.abc import Mapping
from contextlib import suppress

import streamlit as st

from flipmap import UsageError
from pages.parts import access, current
from pages.parts.store import workspace

_OTHER = "Another model…"
_RETRAININGS = 5


def at_hand() -> dict[str, str]:
    """Each model's name, by its spec: the repaired ones come last."""
    specs = [*access.given_models(), f"linear:{current.dataset().name}"]
    named = {spec: current.model_name(spec) for spec in specs}
    for new, old in repaired().items():
        named |= {new: f"Repaired: {current.model_name(new)}", old: current.model_name(old)}
    return named


def repaired() -> dict[str, str]:
    """The model that each repaired one was made from, where both may be named in the browser."""
    ws, found = workspace(), {}
    for line in ws.evaluations("repair").to_dict("records")[:_RETRAININGS]:
        if isinstance(new := ws.evaluation(line["id"], "saved")["model"].iloc[0], str):
            with suppress(UsageError):
                found[access.checked_model(new)] = access.checked_model(line["settings"]["model"])
    return found


def choose(label: str, offered: Mapping[str, str], index: int | None, help: str | None = None) -> str | None:
    """One of the offered models, or a typed one. A select box would drop what is typed without Enter."""
    key = f"{label} for {current.model_name(current.model())}"
    chosen = st.selectbox(
        label,
        [*offered, _OTHER],
        index,
        lambda spec: offered.get(spec, spec),
        key=key,
        bind="query-params",
        placeholder="None",
        help=help,
    )
    if chosen != _OTHER:
        return chosen
    typed = st.text_input(
        f"{label}: its id", key=f"{key}-id", placeholder="owner/name", persist_state="session"
    )
    return access.checked_model(typed)
