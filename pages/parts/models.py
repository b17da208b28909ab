"""Choosing a model other than the current one: to compare with, or to train."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import chain

import streamlit as st

from flipmap import UsageError
from pages.parts import access, current
from pages.parts.store import workspace

_OTHER = "Another model…"
_RETRAININGS = 5


def at_hand() -> dict[str, str]:
    """Each model's name, by its spec: the user's own, repaired ones and their originals, a linear one."""
    named = {}
    for spec in (*current.own_models(), *chain(*repaired().items()), current.linear_model(current.dataset())):
        with suppress(UsageError):  # It was deleted, or was allowed only at an earlier start.
            present = access.checked_model(spec)
            named[present] = current.model_name(present)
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
