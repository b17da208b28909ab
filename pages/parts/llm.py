"""The LLM that the user has chosen, and the key that may go to it. The key stays in the tab's session."""

import os
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from flipmap import Dataset, LLMAccess, Prompted
from flipmap.models.defaults import default_model
from flipmap.models.keys import Role, check_url, origin
from flipmap.models.prompted import PROMPTED
from pages.parts import access, cost, kept
from pages.parts.inputs import ask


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
            return ChosenLLM(kept.get("llm", "").strip() or None, check_url(kept.get("llm_url", "")))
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
    return st.session_state.get(f"api_key-{origin(url)}") or (None if _may_use_hosts_key(url) else "")


def as_classifier(model: str, data: Dataset) -> str:
    """M for the workspace. `llm:` and `zero-shot:` get their prompt and labels, and `llm:` its server.

    The result may hold an address, so it is never put in the URL.
    """
    if not model.startswith(PROMPTED):
        return model
    asked = Prompted.parse(model)
    typed = [label.strip() for label in kept.get("prompted_labels", "").split(",") if label.strip()]
    asked = replace(asked, labels=asked.labels or data.labels or typed)
    if model not in access.given_models():
        name = f"llm:{chosen().name or ''}" if model == "llm:" else model
        asked = replace(asked, model=name, prompt=kept.get("model_prompt", "").strip() or None)
        if model.startswith("llm:"):
            asked = _on_server(asked)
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
        ask("model_prompt")
    if not data.labels:
        ask("prompted_labels")
    if Prompted.parse(as_classifier(model, data)).url:
        st.caption("Every text that is classified is a request to your server. The caps are for each job.")
        cost.caps()


def settings() -> None:
    """Also gives this run of the page, and its jobs, an LLM classifier's caps and typed key."""
    keys = {}
    try:
        kind = ask("llm_kind")
        if kind == "local":
            ask("llm_local", placeholder=default_model("llm"))
        if kind == "server" and ask("llm_url"):
            ask("llm")
            url = str(chosen().url)
            # Each server has a box of its own, so that a key never follows the address to another.
            if key := ask("api_key", origin(url)):
                keys[url] = key
    finally:  # The caps hold even where the address is wrong.
        LLMAccess(kept.get("max_requests"), kept.get("max_tokens"), keys).apply()


def _on_server(asked: Prompted) -> Prompted:
    url = chosen().url
    return replace(asked, url=url, typed_key=bool(url and not _may_use_hosts_key(url)), role=Role.LLM)


def _may_use_hosts_key(url: str) -> bool:
    return access.is_host() or origin(url) == origin(os.environ.get("FLIPMAP_APP_LLM_URL", ""))
