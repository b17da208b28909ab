"""Where the user is, kept in the URL so that it survives a reload and Back.

A control that belongs to one page binds itself, with `bind="query-params"`. Whatever another page or a chart
sets is a choice here: a bound control that is set from another page never reaches the URL.
What must outlive the tab is in `kept`.
Anyone can write a URL: `current` checks choices before they reach the workspace.
"""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from flipmap.store.files import digest

OF_MODEL = ("target", "map", "box", "marked", "marked_as", "mend", "left_out")
"""The choices that mean nothing for another model."""
OF_DATA = (*OF_MODEL, "row", "rows", "run", "results", "asked")
"""The choices that mean nothing for other data."""

_NAMES = ("data", "model", *OF_DATA, "source", "stored_dataset", "stored_run", "stored_map", "stored_suite")
_LONGEST_IN_URL = 1500
_MOST_LONG_VALUES = 50


def get(name: str) -> str | None:
    value = _kept().get(name)
    return value and _long_values().get(value, value)


def put(**values: object) -> None:
    """None forgets a choice."""
    kept = _kept()
    for name, value in values.items():
        if value is None:
            kept.pop(name, None)
        else:
            kept[name] = _shortened(str(value))
    _write_url()


def select(
    label: str,
    named: Mapping[str, str],
    name: str,
    usual: str | None = None,
    take: Callable[[str], None] | None = None,
    **options: Any,
) -> str:
    """A select box for the choice `name`. It follows the id, so a renamed thing stays chosen.

    A change goes to `take`, if that is given.
    """
    key, state, names = f"select-{name}", st.session_state, list(named.values())
    state[key] = next(each for each in (get(name), usual, *named) if each in named)
    chosen: str = st.selectbox(
        label,
        list(named),
        # The browser answers with what is shown, so no two may look alike.
        format_func=lambda each: (
            named[each] + f" ({list(named).index(each) + 1})" * (names.count(named[each]) > 1)
        ),
        key=key,
        on_change=lambda: take(state[key]) if take else put(**{name: state[key] or None}),
        **options,
    )
    return chosen


def for_url() -> dict[str, str]:
    return dict(_kept())


def remember_controls() -> None:
    """Leaving a page takes its controls out of the URL that Back returns to."""
    controls = {name: st.query_params.get_all(name) for name in st.query_params if name not in _NAMES}
    st.session_state.setdefault("left", {})[st.session_state["page"]] = controls


def follow_url(page: str) -> None:
    """Take the URL's choices on a reload or on Back, and write them again after a page switch."""
    in_url = _read_url()
    if in_url and in_url != st.session_state.get("choices_in_url"):
        st.session_state["choices"] = in_url
    _write_url()
    before, st.session_state["page"], context = st.session_state.get("page"), page, get_script_run_ctx()
    came_back = page != before and context and context.is_history_navigation
    if came_back and (controls := st.session_state.get("left", {}).get(page)):
        st.query_params.update(controls)
        st.rerun()


def _kept() -> dict[str, str]:
    kept: dict[str, str] = st.session_state.setdefault("choices", {})
    return kept


@st.cache_resource(show_spinner=False)
def _long_values() -> dict[str, str]:
    """What is too long for a URL, such as thousands of rows, by the hash that stands for it there."""
    return {}


def _shortened(value: str) -> str:
    if len(value) <= _LONGEST_IN_URL:
        return value
    known, token = _long_values(), f"~{digest(value)}"
    known[token] = value
    for oldest in list(known)[:-_MOST_LONG_VALUES]:
        known.pop(oldest, None)
    return token


def _read_url() -> dict[str, str]:
    return {name: st.query_params[name] for name in _NAMES if name in st.query_params}


def _write_url() -> None:
    wanted, in_url = for_url(), _read_url()
    for name in in_url.keys() - wanted.keys():
        del st.query_params[name]
    if changed := {name: value for name, value in wanted.items() if in_url.get(name) != value}:
        st.query_params.update(changed)
    st.session_state["choices_in_url"] = wanted
