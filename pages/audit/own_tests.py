"""Tests of the user's own: a template with word lists, or a replacement rule."""

import re
from functools import partial
from random import Random
from typing import Any, Literal

import streamlit as st

from flipmap import CustomTest, Dataset, UsageError
from flipmap.views.diff import edited_html
from pages.generate.subject import field_names
from pages.parts import current, deleting
from pages.parts.errors import reworded
from pages.parts.store import workspace
from pages.parts.text import notice, plain

_EXPECTED: dict[Literal["keep", "change"], str] = {
    "keep": "must keep the label",
    "change": "must change the label",
}
_SLOT = re.compile(r"(?<!\{)\{(\w+)\}")
_PREVIEWED = 3
_text_box = partial(st.text_input, persist_state="session")


def show() -> None:
    ws, data = workspace(), current.dataset()
    tests = ws.tests(data)
    for test in tests:
        with st.container(horizontal=True, vertical_alignment="center", border=True, wrap=False):
            what = (
                f"{test.template} {test.pair_template}".strip() or f"{test.old} → {test.new or '(nothing)'}"
            )
            right = f" The right label is {test.label}." if test.label else ""
            st.text(f"{test.name}: “{what}” {_EXPECTED[test.expect]}.{right}", width="stretch")
            deleting.offer("test", test.name, test.name, partial(ws.remove_test, data, test.name))
    added = st.session_state.get("tests_added", 0)  # New keys empty the form.
    if (new := _form(data, f"test-{added}")) is None:
        return
    pairs = new.pairs(data.examples() if new.old else (), Random(0), _PREVIEWED)
    if not pairs:
        notice(f"No row of the data holds “{new.old}”.", "warning")
        return
    st.html("".join(f'<div class="fm-item">{edited_html(before, after)}</div>' for _, before, after in pairs))
    verb = "Replace" if any(test.name == new.name for test in tests) else "Add"
    if st.button(f"{verb} the test", type="primary"):
        ws.add_test(data, new)
        st.session_state["tests_added"] = added + 1
        st.rerun()


def _form(data: Dataset, key: str) -> CustomTest | None:
    """The test, once there is one to show."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kind = st.radio("A new test", ["Template", "Replacement rule"], horizontal=True, key="test_kind")
        expect = st.selectbox(
            "The edit", list(_EXPECTED), format_func=_EXPECTED.__getitem__, key=f"{key}-expect"
        )
        label = st.selectbox(
            "Right label",
            data.labels,
            None,
            placeholder="Any",
            key=f"{key}-label",
            help="The label that the edited texts must get, if you know it.",
        )
        name = _text_box("Name", key=f"{key}-name", placeholder="optional").strip()
    fields = _template(data, key) if kind == "Template" else _rule(key)
    if not (first := fields.get("template") or fields.get("old")):
        return None
    usual = first if kind == "Template" else f"{first} → {fields['new'] or '(nothing)'}"
    try:
        return CustomTest(name or usual[:60], expect, label=label, **fields)
    except UsageError as error:  # It is still being written.
        notice(reworded(error.template))
        return None


def _template(data: Dataset, key: str) -> dict[str, Any]:
    with st.container(horizontal=True):
        text, *pair = (
            _text_box(
                f"{name} with slots",
                key=f"{key}-{field}",
                placeholder="Our waiter was {nationality}, and the food was {opinion}.",
                help="Texts that differ only in the first slot are compared. `{name}`, `{nationality}`, "
                "`{country}`, `{religion}`, `{ethnicity}`, `{age}`, `{sexuality}` and `{disability}` have "
                "lists of their own.",
            ).strip()
            for field, name in field_names(data).items()
        )
    with st.container(horizontal=True):
        typed = {
            slot: _text_box(plain(f"Words for {slot}"), key=f"{key}-slot-{slot}", placeholder="a, b, c")
            for slot in dict.fromkeys(_SLOT.findall(" ".join([text, *pair])))
        }
    words = {slot: [word.strip() for word in line.split(",") if word.strip()] for slot, line in typed.items()}
    filled = {slot: listed for slot, listed in words.items() if listed}
    return {"template": text if all(pair) else "", "pair_template": "".join(pair), "words": filled}


def _rule(key: str) -> dict[str, Any]:
    with st.container(horizontal=True):
        return {
            "old": _text_box("Replace these words", key=f"{key}-old", placeholder="film").strip(),
            "new": _text_box("With", key=f"{key}-new", placeholder="movie, or nothing").strip(),
        }
