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
from pages.parts.text import plain

_AIMS = {"smallest": "Smallest flip", "meaning": "Changed meaning"}
METHOD_HELP = "\n".join(f"- **{name}**: {info.summary}" for name, info in METHODS.items())
_DEFAULTS = Settings()


def methods(*, several: bool) -> list[str]:
    chosen = llm.chosen()
    default = default_method(chosen.name, chosen.url)
    # Setting an LLM changes the default, which a widget takes up only under a new key.
    key = f"{'' if default == _DEFAULTS.method else 'llm_'}method"
    if several:
        text = f"Choose several to compare them.\n\n{METHOD_HELP}"
        return widgets.several("Methods", METHODS, f"{key}s", default=default, help=text)
    position = list(METHODS).index(default)
    return [st.selectbox("Method", list(METHODS), position, key=key, help=METHOD_HELP, bind="query-params")]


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
    edit = None
    if data.is_pair:
        names = field_names(data)
        fields = {"pair": names["pair"], "text": names["text"], "both": "Each in turn"}
        edit = widgets.select("Edit", fields, "edit", help="The other text stays as it is.")
    aim = widgets.select(
        "Aim",
        _AIMS,
        "aim",
        disabled=not any(METHODS[name].searches or validates(name) for name in chosen),
        help="The smallest flip explains the model. A changed meaning makes training data: editing goes on "
        "until the text really says the target label. For search, refine, cgv and cggv.",
    )
    return {"target": target or None, "edit": edit, "aim": aim}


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
            seed = widgets.number("Seed", "seed", 0, 2**31 - 1, 0, width=180)
            fresh = st.checkbox("Start afresh", key="fresh", help="Otherwise a stored result is reused.")
    common = {"target": asked["target"], "edit": asked["edit"], "seed": seed, "fresh": fresh}
    return {
        name: common
        | {"method": name}
        | (searching if METHODS[name].searches else {})
        | ({"aim": asked["aim"]} if METHODS[name].searches or validates(name) else {})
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
    prompt = st.text_area("Prompt", INSTRUCTIONS, key="prompt", help=placeholders, persist_state="session")
    own = widgets.upload(
        "Your own examples for the prompt",
        help="An export, or columns text and counterfactual; for pairs, also pair and edited_field.",
    )
    return options | {
        "attribution": attribution,
        "prompt": None if prompt.strip() in ("", INSTRUCTIONS) else prompt,
        "shots_from": own,
        "earlier_flips": st.checkbox(
            "Use earlier verified flips as examples", key="earlier_flips", bind="query-params"
        ),
    }
