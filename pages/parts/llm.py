"""The LLM that the user has chosen, and the key that may go to it. The key stays in the tab's session."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from flipmap import Dataset, LLMAccess, Prompted, UsageError
from flipmap.models.defaults import default_model
from flipmap.models.keys import Role, check_url, origin
from flipmap.models.prompted import PROMPTED
from pages.parts import access, cost
from pages.parts.errors import guarded

_KINDS = {"none": "Not set", "local": "A local model", "server": "A server"}
_FIELDS = ("llm_kind", "llm_local", "llm_address", "llm_served", "model_prompt", "model_labels")


@dataclass(frozen=True)
class ChosenLLM:
    """As the workspace's verbs take it. With nothing set, whatever needs an LLM uses the local default."""

    name: str | None
    url: str | None


def chosen() -> ChosenLLM:
    state = _state()
    if state.get("llm_kind") == "local":
        return ChosenLLM(access.checked_model(state.get("llm_local") or default_model("llm")), None)
    if state.get("llm_kind") != "server":
        return ChosenLLM(None, None)
    return ChosenLLM(state.get("llm_served", "").strip() or None, check_url(state.get("llm_address", "")))


def key_for(url: str | None) -> str | None:
    """The `api_key` for a server: the typed one, None for the environment's, or empty for no key at all.

    A key goes to the address in the sidebar alone, and the environment's only where the host chose that.
    """
    state = _state()
    if url is None or state.get("llm_kind") != "server" or url != chosen().url:
        return ""
    if key := state.get("llm_key"):
        state["llm_key_origin"] = origin(url)
        return str(key)
    return None if _may_use_hosts_key(url) else ""


def as_classifier(model: str, data: Dataset) -> str:
    """M for the workspace. `llm:` and `zero-shot:` get their prompt and labels, and `llm:` its server.

    The result may hold an address, so it is never put in the URL.
    """
    if not model.startswith(PROMPTED):
        return model
    state, asked = _state(), Prompted.parse(model)
    typed = [label.strip() for label in state.get("model_labels", "").split(",") if label.strip()]
    asked = replace(asked, labels=asked.labels or data.labels or typed)
    if model not in access.given_models():
        asked = replace(asked, prompt=state.get("model_prompt", "").strip() or None)
        if model.startswith("llm:"):
            llm = chosen()
            name = f"llm:{llm.name or ''}" if model == "llm:" else model
            own_key = llm.url is not None and not _may_use_hosts_key(llm.url)
            asked = replace(asked, model=name, url=llm.url, typed_key=own_key, role=Role.LLM)
    _grant()
    return str(asked)


def classifier_settings(model: str | None, data: Dataset) -> None:
    """The prompt, labels and caps of a classifier that is told its labels. `model` is the name as chosen."""
    if not model or not model.startswith(PROMPTED):
        return
    is_llm = model.startswith("llm:")
    if model not in access.given_models():
        st.text_area(
            "Prompt",
            key="model_prompt",
            persist_state="session",
            placeholder="Which of {labels} fits this text? {text}"
            if is_llm
            else "This text is about {label}.",
            help="Optional. Another prompt makes another classifier, with results of its own."
            + " It runs where the LLM settings in the sidebar say." * is_llm,
        )
    if not data.labels:
        _field("Labels", "model_labels", "spam, not spam", "What it chooses from: the data has no labels.")
    if Prompted.parse(as_classifier(model, data)).url:
        st.caption("Every text that is classified is a request to your server. The caps are for each job.")
        cost.caps("model_")


def settings() -> None:
    state = _state()
    with st.expander("LLM settings", icon=":material/smart_toy:"):
        kind = st.radio(
            "LLM",
            list(_KINDS),
            format_func=_KINDS.__getitem__,
            key="llm_kind",
            help="An LLM drafts counterfactuals and suggests examples. The search method needs none. "
            "While this is not set, whatever needs one uses a small local model.",
        )
        if kind == "local":
            _field(
                "Model id", "llm_local", default_model("llm"), "A Hugging Face chat model, downloaded once."
            )
        elif kind == "server":
            st.text_input(
                "Server address",
                key="llm_address",
                placeholder="http://localhost:11434/v1",
                help="Any OpenAI-compatible API.",
                persist_state="session",
                on_change=_address_changed,
            )
            _field("Model name", "llm_served", "", "Leave it empty if the server has only one model.")
            st.text_input(
                "API key",
                key="llm_key",
                type="password",
                autocomplete="off",
                persist_state="session",
                help="Held for this tab and this server alone, and never stored. Where this is empty, "
                "`FLIPMAP_LLM_API_KEY` serves the one server that it was given for.",
            )
        if kind == "local" or state.get("llm_address"):
            with guarded(link=False):
                chosen()
    _remembered().update({name: state[name] for name in _FIELDS if name in state})
    _grant()


def _grant() -> None:
    """Give this run of the page, and the jobs that it starts, an LLM classifier's caps and typed key."""
    state, keys = _state(), {}
    with suppress(UsageError):  # The sidebar says what is wrong with the address.
        if (url := chosen().url) and (key := key_for(url)):
            keys[url] = key
    LLMAccess(state.get("model_max_requests"), state.get("model_max_tokens"), keys).apply()


def _may_use_hosts_key(url: str) -> bool:
    given = os.environ.get("FLIPMAP_APP_LLM_URL", "")
    return access.is_host() or origin(url) == origin(given)


def _address_changed() -> None:
    """A typed key is for the server that it was typed for."""
    state = st.session_state
    with suppress(UsageError):
        if state.get("llm_key_origin") not in (None, origin(check_url(state["llm_address"]))):
            state.update(llm_key="", llm_key_origin=None)


def _state() -> Any:
    """With the LLM settings. They are never in the URL, where a link could send texts and key elsewhere."""
    for name, value in (_given_settings() | _remembered()).items():
        st.session_state.setdefault(name, value)
    return st.session_state


def _remembered() -> dict[str, str]:
    return _hosts_settings(os.environ.get("FLIPMAP_WORKSPACE")) if access.is_host() else {}


def _field(label: str, key: str, placeholder: str, help: str) -> None:
    st.text_input(label, key=key, placeholder=placeholder, help=help, persist_state="session")


def _given_settings() -> dict[str, str]:
    """From `flipmap app --llm` and `--llm-url`."""
    name, url = os.environ.get("FLIPMAP_APP_LLM", ""), os.environ.get("FLIPMAP_APP_LLM_URL")
    if url:
        return {"llm_kind": "server", "llm_address": url, "llm_served": name}
    return {"llm_kind": "local", "llm_local": name} if name else {}


@st.cache_resource(show_spinner=False)
def _hosts_settings(workspace: str | None) -> dict[str, str]:
    """What the machine's own user last chose, less the key, so that it survives a reload."""
    return {}
