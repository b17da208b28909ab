"""The app's inputs, as `inputs.toml` declares them."""

import tomllib
from pathlib import Path
from typing import Any

import streamlit as st

from pages.parts import kept

INPUTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_FIRST_VALUE = {"selectbox": "index", "number_input": "value"}


def ask(name: str, of: object = None, /, **given: Any) -> Any:
    """Draw an input, and give its value. Each thing that it is asked `of` has a value of its own.

    `given` holds the widget's keywords that depend on the data.
    """
    spec = {"key": name if of is None else f"{name}-{of}"} | INPUTS[name] | given
    widget, key, state = spec.pop("widget"), spec["key"], st.session_state
    if "placeholder" in spec and widget in _FIRST_VALUE:
        spec.setdefault(_FIRST_VALUE[widget], None)
    if isinstance(spec.get("options"), dict):
        spec["format_func"] = spec["options"].get
    if spec.pop("kept", False):
        # Only a change is written, so a tab that was left open undoes none.
        spec["on_change"] = lambda: kept.put(**{key: state[key]})
        # Setting an equal value would drop what is being typed.
        if kept.get(key, state.get(key)) != state.get(key):
            state[key] = kept.get(key)
    return getattr(st, widget)(**spec)
