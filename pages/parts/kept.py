"""Choices that outlive the tab and a restart, in the workspace's `app.json`.

They hold the LLM's address, which must never come from someone else. So a visitor's last only for their tab.
"""

import json
import os
from pathlib import Path
from typing import Any

import streamlit as st

from flipmap.store.files import write_whole
from pages.parts import access
from pages.parts.store import workspace


def get(name: str, usual: Any = None) -> Any:
    return _all().get(name, usual)


def put(**values: Any) -> None:
    """Any JSON values."""
    if access.is_host():
        _write(_file(), values)
    else:
        _all().update(values)


def _all() -> dict[str, Any]:
    if not access.is_host():
        return st.session_state.setdefault("visitors_choices", _flags())  # type: ignore[no-any-return]
    _start(_file(), _flags())
    return _read(_file())


def _flags() -> dict[str, Any]:
    """What `flipmap app` was given."""
    name, url = os.environ.get("FLIPMAP_APP_LLM", ""), os.environ.get("FLIPMAP_APP_LLM_URL")
    flags: dict[str, Any] = {"model": None} if access.given_models() else {}
    if url:
        return flags | {"llm_kind": "server", "llm_url": url, "llm": name}
    return flags | {"llm_kind": "local", "llm_local": name} if name else flags


@st.cache_resource(show_spinner=False)
def _start(file: Path, flags: dict[str, Any]) -> None:
    """Once for each start of the app, its flags take the place of earlier choices."""
    _write(file, flags)


def _file() -> Path:
    return workspace().folder / "app.json"


def _read(file: Path) -> dict[str, Any]:
    return json.loads(file.read_bytes()) if file.exists() else {}


def _write(file: Path, values: dict[str, Any]) -> None:
    write_whole(file, json.dumps(_read(file) | values).encode())
