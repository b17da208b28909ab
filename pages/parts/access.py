"""What may be named in the browser. Everything typed, or taken from the URL, passes through here."""

import ipaddress
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

import streamlit as st

from flipmap import UsageError
from flipmap.data import is_known
from flipmap.models.defaults import DEFAULT_MODELS, default_model
from flipmap.models.kinds import DATA_KINDS, KINDS, prefix_of
from flipmap.models.names import model_name
from flipmap.models.one_class import split_class
from pages.parts.store import workspace

_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
_REPAIRED = re.compile(r"[/\\]augmented([/\\][\w-]+){1,2}[/\\]model(\.joblib)?")
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip")


class Gone(UsageError):
    """What is named is not in the workspace, or no longer."""


def is_host() -> bool:
    """Whether this tab's user sits at this machine."""
    return is_local(st.context.headers)


def is_local(headers: Mapping[str, str]) -> bool:
    """Whether a request comes from this machine. Once the app listens to others, everyone is a visitor."""
    if not _is_loopback(st.get_option("server.address")) or any(name in headers for name in _PROXY_HEADERS):
        return False
    return _is_loopback(urlsplit(f"//{headers.get('Host', 'localhost')}").hostname)


def given_models() -> list[str]:
    """The models that were named with `flipmap app --model`."""
    return list(json.loads(os.environ.get("FLIPMAP_APP_MODELS") or "[]"))


def checked_data(name: str) -> str:
    """A known dataset or one of the workspace's by its present name, and never a path."""
    if is_known(name) or name in set((listed := workspace().datasets())["name"]):
        return name
    if name in listed.attrs["renamed"]:
        return str(listed.attrs["renamed"][name])
    raise Gone(f'No dataset is called "{name}". Choose one on the Start page.')


def checked_model(name: str) -> str:
    """Any kind of model: a classifier, an encoder, a judge or a local LLM."""
    plain, choice = split_class(name.strip())
    allowed = (*given_models(), *map(default_model, DEFAULT_MODELS), os.environ.get("FLIPMAP_APP_LLM"))
    if name in allowed:
        return name
    prefix = prefix_of(plain)
    kind, rest = KINDS.get(prefix), plain.partition(":")[2]
    if kind and kind.takes_labels:
        if "?" in name:
            raise UsageError("A server or a prompt cannot be part of a model's name in the browser.")
        return f"{prefix}:{checked_model(rest) if rest else ''}"
    if choice:
        return f"{checked_model(plain)}{choice}"
    name, file = plain, rest if kind and prefix else plain
    if _is_checkpoint(file) and not os.path.lexists(file):
        raise Gone(f"The model {model_name(name)} was deleted.")
    if kind and kind.runs_code and not _is_repaired(file):
        raise UsageError(
            f"Loading a {prefix}: model can run code, so it cannot be named in the browser. "
            f"Start the app with: flipmap app --model {prefix}:{kind.follows}"
        )
    if not name:
        raise UsageError("Give a model's id, such as owner/name.")
    if prefix in DATA_KINDS and not os.path.lexists(os.path.expanduser(rest)):  # noqa: PTH111
        return f"{prefix}:{checked_data(rest)}"
    is_hub_id = _HUB_ID.fullmatch(name) and ".." not in name and not os.path.lexists(name)
    if is_host() or is_hub_id or _is_checkpoint(file):
        return name
    raise UsageError(
        "This app is open to other machines, so it reads no folder that is named in the browser. "
        "Give a Hugging Face model id, or ask its host to start it with: flipmap app --model FOLDER"
    )


def checked_suite(name: str) -> str:
    """One of the workspace's. A deleted suite's name would be read as a path, so no file may have it."""
    if name not in workspace().suites() or os.path.lexists(name):
        raise UsageError(f'The workspace has no suite "{name}". Add it under Workspace on the Start page.')
    return name


def without_paths(text: str) -> str:
    """A visitor is not told where the workspace is."""
    return text if is_host() else text.replace(f"{workspace().folder}/", "WORKSPACE/")


def _is_checkpoint(name: str) -> bool:
    """Flipmap wrote it. An upload is not one, whatever it is called."""
    path, folder = Path(name), workspace().folder
    return (
        ".." not in path.parts and path.is_relative_to(folder) and not path.is_relative_to(folder / "uploads")
    )


def _is_repaired(file: str) -> bool:
    """Flipmap trained it from a model that was allowed, so it runs no code but that model's."""
    return bool(_REPAIRED.fullmatch(file.removeprefix(str(workspace().folder)))) and _is_checkpoint(file)


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False
