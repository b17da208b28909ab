"""The LLM that the user has chosen, and the key that may go to it. The key stays in the tab's session."""

import os
from dataclasses import dataclass

import streamlit as st

from flipmap.models.defaults import default_model
from flipmap.models.llms import check_url
from pages.parts import access
from pages.parts.errors import guarded

_KINDS = {"none": "Not set", "local": "A local model", "server": "A server"}
_FIELDS = ("llm_kind", "llm_local", "llm_address", "llm_served")


@dataclass(frozen=True)
class ChosenLLM:
    """As the workspace's verbs take it. With nothing set, whatever needs an LLM uses the local default."""

    name: str | None
    url: str | None


def chosen() -> ChosenLLM:
    state = st.session_state
    if state.get("llm_kind") == "local":
        return ChosenLLM(access.checked_model(state.get("llm_local") or default_model("llm")), None)
    if state.get("llm_kind") != "server":
        return ChosenLLM(None, None)
    return ChosenLLM(state.get("llm_served", "").strip() or None, check_url(state.get("llm_address", "")))


def key_for(url: str | None) -> str | None:
    """The `api_key` for a server: the typed one, None for the environment's, or empty for no key at all.

    A key goes to the address in the sidebar alone, and the environment's only where the host chose that.
    """
    state, given = st.session_state, os.environ.get("FLIPMAP_APP_LLM_URL")
    if url is None or state.get("llm_kind") != "server" or url != chosen().url:
        return ""
    if key := state.get("llm_key"):
        return str(key)
    return None if access.is_host() or (given and url == check_url(given)) else ""


def settings() -> None:
    state = st.session_state
    # Never in the URL, where a link could send the user's texts and key elsewhere.
    remembered = _hosts_settings(os.environ.get("FLIPMAP_WORKSPACE")) if access.is_host() else {}
    for name, value in (_given_settings() | remembered).items():
        state.setdefault(name, value)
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
            _field("Server address", "llm_address", "http://localhost:11434/v1", "Any OpenAI-compatible API.")
            _field("Model name", "llm_served", "", "Leave it empty if the server has only one model.")
            st.text_input(
                "API key",
                key="llm_key",
                type="password",
                autocomplete="off",
                persist_state="session",
                help="Held for this tab alone, and never stored. On your own machine, "
                "`FLIPMAP_LLM_API_KEY` serves where this is empty.",
            )
        if kind == "local" or state.get("llm_address"):
            with guarded(link=False):
                chosen()
    remembered.update({name: state[name] for name in _FIELDS if name in state})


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
