"""The choice of method, target and field, and the expert settings."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from flipmap import Dataset, Settings
from flipmap.generate.prompts import INSTRUCTIONS, PLACEHOLDERS
from flipmap.generate.registry import METHODS, default_method, validates
from flipmap.run_settings import SETTINGS
from pages.generate.subject import field_names
from pages.parts import access, choices, llm, widgets
from pages.parts.inputs import ask
from pages.parts.text import plain

_METHOD_HELP = "\n".join(f"- **{name}**: {info.summary}" for name, info in METHODS.items())
_DEFAULTS = Settings()


def methods(key: str = "", usual: Sequence[str] = ()) -> Any:
    """Several, by default the one that suits the LLM settings."""
    start, default = _default_method()
    return ask(
        "methods",
        key=key or f"{start}methods",
        options=list(METHODS),
        default=usual or default,
        help=_METHOD_HELP,
    )


def one_method() -> Any:
    start, default = _default_method()
    names = list(METHODS)
    return ask(
        "one_method", key=f"{start}method", options=names, index=names.index(default), help=_METHOD_HELP
    )


def _default_method() -> tuple[str, str]:
    """With the start of a key. An LLM changes the default, and a widget needs a new key to take it up."""
    default = default_method(llm.chosen().name, llm.chosen().url)
    return "" if default == _DEFAULTS.method else "llm_", default


def scope(data: Dataset, labels: Sequence[str], chosen: Sequence[str]) -> dict[str, Any]:
    """`target`, `edit` and `aim`, as the verbs take them."""
    targets = {"": "Runner-up", **{label: label for label in labels}}
    if len(labels) > 1:
        targets.setdefault("all", "Every other label")
    target = choices.select(
        "Target",
        targets,
        "target",
        help="The label that the edited text should get. The runner-up is the model's second choice.",
    )
    fields = dict(reversed(field_names(data).items())) | {"both": "Each in turn"}
    return {
        "target": target or None,
        "edit": ask("edit", options=fields) if data.is_pair else None,
        "aim": ask("aim", disabled=not any(map(_has_an_aim, chosen))),
    }


def _has_an_aim(method: str) -> bool:
    return METHODS[method].searches or validates(method)


def settings(
    chosen: Sequence[str], asked: dict[str, Any], attribution: str | None
) -> dict[str, dict[str, Any]]:
    """The verb's keywords for each method. What a method ignores is left out, so that it makes no new run."""
    uses_llm = any(METHODS[name].uses_llm for name in chosen)
    if uses_llm:
        st.caption(plain(f"The LLM is {llm.chosen()}. LLM settings, in the sidebar, changes that."))
    with st.expander("More settings", icon=":material/tune:"):
        searching = _controls("search") if any(METHODS[name].searches for name in chosen) else {}
        prompting = _llm_settings(attribution) if uses_llm else {}
        with widgets.controls():
            common = asked | {"seed": ask("seed"), "fresh": ask("fresh")}
    aim = {"aim": common.pop("aim")}
    return {
        name: common
        | {"method": name}
        | (searching if METHODS[name].searches else {})
        | (aim if _has_an_aim(name) else {})
        | (prompting if METHODS[name].uses_llm else {})
        for name in chosen
    }


def _controls(use: str) -> dict[str, Any]:
    """The labelled settings that search, or an LLM, uses: numbers in one row, and the rest in another."""
    names = [name for name, setting in SETTINGS.items() if setting.label and setting.use == use]
    numbers, others = st.container(horizontal=True), st.container(horizontal=True)
    return {name: _control(name, numbers if SETTINGS[name].range else others) for name in names}


def _control(name: str, row: Any) -> Any:
    setting, default = SETTINGS[name], getattr(_DEFAULTS, name)
    text = f"{setting.help[0].upper()}{setting.help[1:]}."
    if setting.metavar == "M":  # Not in the address, so that following a link loads no model.
        typed = row.text_input(
            setting.label, key=name, placeholder="automatic", help=text, persist_state="session"
        )
        return access.checked_model(typed) if typed.strip() else None
    shared = {"label": setting.label, "key": name, "help": text, "bind": "query-params"}
    if setting.range:
        low, high = setting.range
        value = row.number_input(
            min_value=low, max_value=high, value=default, step=setting.step, placeholder="not set", **shared
        )
        return value and round(value, 4)
    if setting.choices and isinstance(default, tuple):
        return row.multiselect(options=setting.choices, placeholder="Any", **shared)
    if setting.choices:
        return row.selectbox(options=setting.choices, index=setting.choices.index(default), **shared)
    if isinstance(default, bool):
        return row.checkbox(value=default, **shared)
    if isinstance(default, tuple):
        typed = row.text_input(placeholder="with commas between", **shared)
        return [part.strip() for part in typed.split(",") if part.strip()]
    return row.text_input(**shared) or None


def _llm_settings(attribution: str | None) -> dict[str, Any]:
    options = llm.options() | _controls("llm")
    placeholders = "\n".join(f"- `{{{name}}}`: {meaning}" for name, meaning in PLACEHOLDERS.items())
    prompt = ask("prompt", value=INSTRUCTIONS, help=placeholders)
    return options | {
        "attribution": attribution,
        "prompt": None if prompt.strip() in ("", INSTRUCTIONS) else prompt,
        "shots_from": widgets.upload("shots_from"),
        "earlier_flips": ask("earlier_flips"),
    }
