"""Choosing an LLM back end, and the key that goes with it."""

import os
from urllib.parse import urlsplit

from flipmap.errors import UsageError
from flipmap.models.cache import cached
from flipmap.models.defaults import default_model
from flipmap.models.llm import HELPER, LLM, Role


def load_llm(
    name: str | None, url: str | None = None, api_key: str | None = None, role: Role = HELPER
) -> LLM:
    """The model `name` on the server at `url`, or without one, in this process.

    An `api_key` of None is taken from the environment. An empty one sends no key at all.
    """
    if url:
        from flipmap.models.server_llm import ServerLLM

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


def check_url(url: str, role: Role = HELPER) -> str:
    """The base address of an OpenAI-compatible API. It is stored with a run, so it may hold no secret."""
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise UsageError(f"{role.url} must be a full address, such as http://localhost:11434/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise UsageError(
            f"{role.url} is stored with the run, so it may hold no password and no query. "
            f"Put the key in {role.key_variables[0]}."
        )
    return parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1").geturl()


def key_for(url: str, api_key: str | None, role: Role = HELPER) -> str:
    """The key to send to `url`, or an empty one. `OPENAI_API_KEY` goes to OpenAI alone."""
    if api_key is None:
        parts = urlsplit(url.strip())
        is_openai = (parts.scheme, parts.hostname) == ("https", "api.openai.com")
        variables = [*role.key_variables, *(["OPENAI_API_KEY"] if is_openai else [])]
        api_key = next(filter(None, map(os.environ.get, variables)), "")
    key = api_key.strip()
    # The HTTP library would quote such a key in its error.
    if not (key.isascii() and key.isprintable()):
        raise UsageError("The API key has a line break or another character that no key has. Copy it again.")
    return key


def _default_name() -> str:
    from flipmap.models.device import device

    larger = device().type == "cuda" and not os.environ.get("FLIPMAP_LLM_MODEL")
    return default_model("gpu_llm" if larger else "llm")
