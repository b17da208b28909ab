"""Choosing an LLM back end."""

import os

from flipmap.models.cache import cached
from flipmap.models.defaults import default_model
from flipmap.models.keys import Role, check_url, key_for
from flipmap.models.llm import LLM


def load_llm(
    name: str | None, url: str | None = None, api_key: str | None = None, role: Role = Role.LLM
) -> LLM:
    """The model `name` on the server at `url`, or without one, in this process.

    An `api_key` of None is taken from the environment. An empty one sends no key at all.
    """
    if url:
        from flipmap.models.server_llm.chat import ServerLLM

        return ServerLLM(
            name, check_url(url, role), key_for(url, api_key, role), llm_identity(name, url), role
        )
    from flipmap.models.local_llm import load_local

    local = name or _default_name()
    return cached(("llm", llm_identity(local, None)), lambda: load_local(local))


def llm_identity(name: str | None, url: str | None) -> str:
    """What tells this LLM from others, found without loading it or asking its server."""
    if url:
        return f"{name or 'the only model'} at {check_url(url)}"
    from flipmap.models import hub

    return hub.identity(name or _default_name())


def _default_name() -> str:
    from flipmap.models.device import device

    larger = device().type == "cuda" and not os.environ.get("FLIPMAP_LLM_MODEL")
    return default_model("gpu_llm" if larger else "llm")
