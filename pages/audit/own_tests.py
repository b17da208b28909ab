"""Tests of the user's own: a template with word lists, or a replacement rule."""

import re
from functools import partial
from random import Random
from typing import Any

import streamlit as st

from flipmap import CustomTest, Dataset, UsageError
from flipmap.views.diff import edited_html
from pages.generate.subject import field_names
from pages.parts import current, deleting
from pages.parts.errors import reworded
from pages.parts.inputs import ask
from pages.parts.store import workspace
from pages.parts.text import notice, plain

_SLOT = re.compile(r"(?<!\{)\{(\w+)\}")
_PREVIEWED = 3


def show() -> None:
    ws, data = workspace(), current.dataset()
    tests = ws.tests(data)
    for test in tests:
        with st.container(horizontal=True, vertical_alignment="center", border=True, wrap=False):
            what = (
                f"{test.template} {test.pair_template}".strip() or f"{test.old} → {test.new or '(nothing)'}"
            )
            right = f" The right label is {test.label}." if test.label else ""
            st.text(f"{test.name}: “{what}” must {test.expect} the label.{right}", width="stretch")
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
        kind, expect = ask("test_kind"), ask("test_expect", key)
        label, name = ask("test_label", key, options=data.labels), ask("test_name", key).strip()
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
            ask("test_template", f"{key}-{field}", label=f"{name} with slots").strip()
            for field, name in field_names(data).items()
        )
    with st.container(horizontal=True):
        typed = {
            slot: ask("test_words", f"{key}-{slot}", label=plain(f"Words for {slot}"))
            for slot in dict.fromkeys(_SLOT.findall(" ".join([text, *pair])))
        }
    words = {slot: [word.strip() for word in line.split(",") if word.strip()] for slot, line in typed.items()}
    filled = {slot: listed for slot, listed in words.items() if listed}
    return {"template": text if all(pair) else "", "pair_template": "".join(pair), "words": filled}


def _rule(key: str) -> dict[str, Any]:
    with st.container(horizontal=True):
        return {"old": ask("test_old", key).strip(), "new": ask("test_new", key).strip()}
