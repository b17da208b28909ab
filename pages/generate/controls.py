"""The choice of method, target and field, and the expert settings."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from flipmap.counterfactuals import prompts
from flipmap.counterfactuals.registry import METHODS, default_method
from flipmap.counterfactuals.settings import Settings
from flipmap.datasets import EXTENSIONS, Dataset
from flipmap.models.defaults import default_model
from pages.generate.subject import field_names
from pages.parts import access, choices, current, llm
from pages.parts.store import workspace

_AIMS = {"smallest": "Smallest flip", "meaning": "Changed meaning"}
_METHOD_HELP = "\n".join(f"- **{name}**: {info.summary}" for name, info in METHODS.items())
_DEFAULTS = Settings()


def methods(*, several: bool) -> list[str]:
    chosen = llm.chosen()
    default = default_method(chosen.name, chosen.url)
    # Setting an LLM changes the default, which a widget takes up only under a new key.
    key = f"{'' if default == _DEFAULTS.method else 'llm_'}method"
    if several:
        text = f"Choose several to compare them.\n\n{_METHOD_HELP}"
        return st.multiselect(
            "Methods", list(METHODS), [default], key=f"{key}s", help=text, bind="query-params"
        )
    position = list(METHODS).index(default)
    return [st.selectbox("Method", list(METHODS), position, key=key, help=_METHOD_HELP, bind="query-params")]


def scope(data: Dataset, labels: Sequence[str], chosen: Sequence[str]) -> dict[str, Any]:
    """`target`, `edit` and `aim`, as the verbs take them."""
    targets = {"": "Runner-up", **{label: label for label in labels}}
    if len(labels) > 1:
        targets.setdefault("all", "Every other label")
    st.session_state["target_label"] = current.target() if current.target() in targets else ""
    target = st.selectbox(
        "Target",
        list(targets),
        format_func=targets.__getitem__,
        key="target_label",
        on_change=lambda: choices.put(target=st.session_state["target_label"] or None),
        help="The label that the edited text should get. The runner-up is the model's second choice.",
    )
    edit = None
    if data.is_pair:
        names = field_names(data)
        fields = {"pair": names["pair"], "text": names["text"], "both": "Each in turn"}
        edit = st.selectbox(
            "Edit",
            list(fields),
            format_func=fields.__getitem__,
            key="edit",
            help="The other text stays as it is.",
            bind="query-params",
        )
    aim = st.selectbox(
        "Aim",
        list(_AIMS),
        format_func=_AIMS.__getitem__,
        key="aim",
        disabled=not any(METHODS[name].searches for name in chosen),
        help="The smallest flip explains the model. A changed meaning makes training data: editing goes on "
        "until the text really says the target label. For search and refine.",
        bind="query-params",
    )
    return {"target": target or None, "edit": edit, "aim": aim}


def settings(
    chosen: Sequence[str], asked: dict[str, Any], attribution: str | None
) -> dict[str, dict[str, Any]]:
    """The verb's keywords for each method. What a method ignores is left out, so that it makes no new run."""
    with st.expander("More settings", icon=":material/tune:"):
        searching = _search_settings() if any(METHODS[name].searches for name in chosen) else {}
        prompting = _llm_settings(attribution) if any(METHODS[name].uses_llm for name in chosen) else {}
        with st.container(horizontal=True, vertical_alignment="bottom"):
            seed = st.number_input(
                "Seed",
                0,
                2**31 - 1,
                key="seed",
                width=180,
                help="The same seed gives the same result.",
                bind="query-params",
            )
            fresh = st.checkbox("Start afresh", key="fresh", help="Otherwise a stored result is reused.")
    common = {"target": asked["target"], "edit": asked["edit"], "seed": seed, "fresh": fresh}
    return {
        name: common
        | {"method": name}
        | (searching | {"aim": asked["aim"]} if METHODS[name].searches else {})
        | (prompting if METHODS[name].uses_llm else {})
        for name in chosen
    }


def _search_settings() -> dict[str, Any]:
    with st.container(horizontal=True):
        lock = st.text_input(
            "Locked words",
            key="lock",
            placeholder="such as: not, New York",
            help="Never changed.",
            bind="query-params",
        )
        options: dict[str, Any] = {"lock": [word.strip() for word in lock.split(",") if word.strip()]}
        options["alternatives"] = st.number_input(
            "Alternatives", 1, 20, key="alternatives", help="Distinct flips to look for.", bind="query-params"
        )
        options["budget"] = st.number_input(
            "Budget",
            2,
            1_000_000,
            None,
            50,
            key="budget",
            placeholder="automatic",
            help="The most calls of the classifier for a row.",
            bind="query-params",
        )
        options["time_limit"] = st.number_input(
            "Seconds for a row",
            0.1,
            86_400.0,
            None,
            5.0,
            key="time_limit",
            placeholder="no limit",
            help="With a limit, results vary with the machine's load.",
            bind="query-params",
        )
    with st.container(horizontal=True):
        options["filler"] = _helper(
            "Mask filler",
            current.model_name(default_model("filler")),
            "The masked language model that proposes words. A multilingual one serves other languages.",
        )
        options["guide"] = _helper(
            "Guide", "automatic", "The classifier or NLI model that tells when the meaning has changed."
        )
    return options


def _helper(label: str, placeholder: str, help: str) -> str | None:
    typed = st.text_input(label, key=label, placeholder=placeholder, help=help, persist_state="session")
    return access.checked_model(typed) if typed.strip() else None


def _llm_settings(attribution: str | None) -> dict[str, Any]:
    chosen = llm.chosen()
    options: dict[str, Any] = {"llm": chosen.name, "llm_url": chosen.url, "api_key": llm.key_for(chosen.url)}
    numbers: dict[str, tuple[str, Any, Any, Any, str]] = {
        "samples": ("Samples", 1, 100, 1, "LLM answers to choose from. vanilla and cgg take one."),
        "shots": ("Examples", 1, 10, 1, "Worked examples in the prompt."),
        "temperature": ("Temperature", 0.0, 2.0, 0.1, "Higher gives more varied answers."),
        "important_share": ("Important words", 0.01, 1.0, 0.05, "The share of words that cgg and cggv list."),
    }
    with st.container(horizontal=True):
        for name, (label, low, high, step, text) in numbers.items():
            value = st.number_input(
                label, low, high, getattr(_DEFAULTS, name), step, key=name, help=text, bind="query-params"
            )
            options[name] = round(value, 4)
    placeholders = "\n".join(f"- `{{{name}}}`: {meaning}" for name, meaning in prompts.PLACEHOLDERS.items())
    prompt = st.text_area(
        "Prompt", prompts.INSTRUCTIONS, key="prompt", help=placeholders, persist_state="session"
    )
    own = st.file_uploader(
        "Your own examples for the prompt",
        list(EXTENSIONS),
        help="An export, or columns text and counterfactual; for pairs, also pair and edited_field.",
    )
    return options | {
        "attribution": attribution,
        "prompt": None if prompt.strip() in ("", prompts.INSTRUCTIONS) else prompt,
        "shots_from": own and workspace().save_upload(own.name, own.getvalue()),
        "earlier_flips": st.checkbox(
            "Use earlier verified flips as examples", key="earlier_flips", bind="query-params"
        ),
    }
