"""The LLM that the user has chosen, and the key that may go to it. The key stays in the tab's session.

Nothing of it is in the URL, where a link could send texts and key elsewhere.
"""

import os
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from flipmap import Dataset, LLMAccess, Prompted
from flipmap.models.defaults import default_model
from flipmap.models.keys import Role, check_url, origin
from flipmap.models.prompted import PROMPTED
from pages.parts import access, cost, kept

_KINDS = {"none": "Not set", "local": "A local model", "server": "A server"}


@dataclass(frozen=True)
class ChosenLLM:
    """As the workspace's verbs take it. With nothing set, whatever needs an LLM uses the local default."""

    name: str | None = None
    url: str | None = None

    def __str__(self) -> str:
        if self.url:
            return f"{self.name or 'the model'} at {self.url}"
        return f"{self.name or default_model('llm')}, on this machine"


def chosen() -> ChosenLLM:
    match kept.get("llm_kind"):
        case "local":
            return ChosenLLM(access.checked_model(kept.get("llm_local") or default_model("llm")))
        case "server":
            return ChosenLLM(
                kept.get("llm_served", "").strip() or None, check_url(kept.get("llm_address", ""))
            )
    return ChosenLLM()


def options() -> dict[str, Any]:
    """The sidebar's LLM, as the verbs take it."""
    llm = chosen()
    return {"llm": llm.name, "llm_url": llm.url, "api_key": key_for(llm.url)}


def key_for(url: str | None) -> str | None:
    """The `api_key` for a server: the typed one, None for the environment's, or empty for no key at all.

    A key goes to the address in the sidebar alone, and the environment's only where the host chose that.
    """
    if url is None or kept.get("llm_kind") != "server" or url != chosen().url:
        return ""
    return st.session_state.get(_key_box(url)) or (None if _may_use_hosts_key(url) else "")


def as_classifier(model: str, data: Dataset) -> str:
    """M for the workspace. `llm:` and `zero-shot:` get their prompt and labels, and `llm:` its server.

    The result may hold an address, so it is never put in the URL.
    """
    if not model.startswith(PROMPTED):
        return model
    asked = Prompted.parse(model)
    typed = [label.strip() for label in kept.get("model_labels", "").split(",") if label.strip()]
    asked = replace(asked, labels=asked.labels or data.labels or typed)
    if model not in access.given_models():
        asked = replace(asked, prompt=kept.get("model_prompt", "").strip() or None)
        if model.startswith("llm:"):
            asked = _on_server(
                replace(asked, model=f"llm:{chosen().name or ''}") if model == "llm:" else asked
            )
    return str(asked)


def corrected(call: dict[str, Any]) -> dict[str, Any]:
    """Those arguments of a call to a server that the settings now give otherwise."""
    now: dict[str, Any] = options() if call.get("llm_url") else {}
    if str(model := call.get("model")).startswith("llm:") and Prompted.parse(str(model)).role == Role.LLM:
        now["model"] = str(_on_server(Prompted.parse(str(model))))
    changed = {name: now[name] for name in now.keys() & call.keys() - {"api_key"} if now[name] != call[name]}
    return changed if changed and chosen().url else {}


def classifier_settings(model: str, data: Dataset) -> None:
    """The prompt, labels and caps of a classifier that is told its labels. `model` is the name as chosen."""
    if not model.startswith(PROMPTED):
        return
    if model not in access.given_models():
        kept.control(
            st.text_area,
            "Prompt",
            "model_prompt",
            placeholder="Which of {labels} fits this text? {text}"
            if model.startswith("llm:")
            else "This text is about {label}.",
            help="Optional. Another prompt makes another classifier, with results of its own. An LLM runs "
            "where the LLM settings in the sidebar say.",
        )
    if not data.labels:
        _field("Labels", "model_labels", "spam, not spam", "What it chooses from: the data has no labels.")
    if Prompted.parse(as_classifier(model, data)).url:
        st.caption("Every text that is classified is a request to your server. The caps are for each job.")
        cost.caps()


def settings() -> None:
    """Also gives this run of the page, and its jobs, an LLM classifier's caps and typed key."""
    keys = {}
    try:
        kind = kept.control(
            st.radio,
            "LLM",
            "llm_kind",
            "none",
            options=_KINDS,
            format_func=_KINDS.get,
            help="An LLM drafts counterfactuals and suggests examples. The search method needs none. "
            "While this is not set, whatever needs one uses a small local model.",
        )
        if kind == "local":
            _field(
                "Model id", "llm_local", default_model("llm"), "A Hugging Face chat model, downloaded once."
            )
        if kind == "server" and _field(
            "Server address", "llm_address", "http://localhost:11434/v1", "Any OpenAI-compatible API."
        ):
            _field("Model name", "llm_served", "", "Leave it empty if the server has only one model.")
            url = str(chosen().url)
            if key := st.text_input(
                "API key",
                key=_key_box(url),
                type="password",
                autocomplete="off",
                persist_state="session",
                help="Held for this tab and this server alone, and never stored. Where this is empty, "
                "`FLIPMAP_LLM_API_KEY` serves the one server that it was given for.",
            ):
                keys[url] = key
    finally:  # The caps hold even where the address is wrong.
        LLMAccess(kept.get("max_requests"), kept.get("max_tokens"), keys).apply()


def _on_server(asked: Prompted) -> Prompted:
    url = chosen().url
    return replace(asked, url=url, typed_key=bool(url and not _may_use_hosts_key(url)), role=Role.LLM)


def _key_box(url: str) -> str:
    """Each server has a box of its own, so that a key never follows the address to another."""
    return f"key of {origin(url)}"


def _may_use_hosts_key(url: str) -> bool:
    return access.is_host() or origin(url) == origin(os.environ.get("FLIPMAP_APP_LLM_URL", ""))


def _field(label: str, name: str, placeholder: str, help: str) -> Any:
    return kept.control(st.text_input, label, name, placeholder=placeholder, help=help)
