"""What an LLM server would be asked for, and the caps on it."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from flipmap import Usage
from flipmap.wording import counted
from pages.parts.inputs import ask
from pages.parts.store import workspace
from pages.parts.text import notice

CAPS = ("max_requests", "max_tokens")
_ESTIMATE_SECONDS = 60


def show(verb: str, calls: Sequence[dict[str, Any]], caveat: str = "") -> dict[str, int | None]:
    """What these calls of an estimating verb add up to, and boxes for the caps. Gives the caps."""
    usage = _estimate(
        verb, [{k: v for k, v in call.items() if k not in ("api_key", "fresh")} for call in calls]
    )
    notice(
        f"Expect about {counted(usage.llm_requests, 'request')} to your server, with {usage.prompt_tokens:,} "
        f"prompt tokens and {usage.completion_tokens:,} completion tokens. A server that gives one sample at "
        f"a time needs more. {caveat}"
    )
    return caps()


def caps() -> dict[str, int | None]:
    """They hold for every job until they are changed."""
    with st.container(horizontal=True):
        return {name: ask(name) for name in CAPS}


@st.cache_data(ttl=_ESTIMATE_SECONDS, show_spinner="Estimating the cost")
def _estimate(verb: str, calls: list[dict[str, Any]]) -> Usage:
    return sum((getattr(workspace(), verb)(**call) for call in calls), Usage())
