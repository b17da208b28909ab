"""The choices that follow the user from page to page, and sit in the URL so that they survive a reload.

Anyone can write a URL: `current` checks these before they reach the workspace.
"""

from collections.abc import Mapping

import streamlit as st

_NAMES = ("data", "model", "row", "rows", "target", "run", "stored_dataset", "stored_run", "stored_map")
_LONGEST_IN_URL = 1500


def get(name: str) -> str | None:
    return _kept().get(name)


def put(**values: object) -> None:
    """None forgets a choice."""
    kept = _kept()
    for name, value in values.items():
        if value is None:
            kept.pop(name, None)
        else:
            kept[name] = str(value)
    _write_url()


def select(label: str, named: Mapping[str, str], name: str) -> str:
    """A select box for the choice `name`. It follows the id, so a renamed thing stays chosen."""
    key = f"select-{name}"
    st.session_state[key] = get(name) if get(name) in named else next(iter(named))
    return st.selectbox(
        label,
        list(named),
        format_func=named.__getitem__,
        key=key,
        on_change=lambda: put(**{name: st.session_state[key]}),
    )


def for_url() -> dict[str, str]:
    """A very long selection stays in the session alone."""
    return {name: value for name, value in _kept().items() if len(value) <= _LONGEST_IN_URL}


def follow_url() -> None:
    """Take the URL's choices on a reload or on Back, and write them again after a page switch."""
    in_url = _read_url()
    if in_url and in_url != st.session_state.get("choices_in_url"):
        st.session_state["choices"] = in_url
    _write_url()


def _kept() -> dict[str, str]:
    kept: dict[str, str] = st.session_state.setdefault("choices", {})
    return kept


def _read_url() -> dict[str, str]:
    return {name: st.query_params[name] for name in _NAMES if name in st.query_params}


def _write_url() -> None:
    wanted, in_url = for_url(), _read_url()
    for name in in_url.keys() - wanted.keys():
        del st.query_params[name]
    if changed := {name: value for name, value in wanted.items() if in_url.get(name) != value}:
        st.query_params.update(changed)
    st.session_state["choices_in_url"] = wanted
