"""What an LLM server would be asked for, and the caps on it."""

from collections.abc import Iterable

import streamlit as st

from flipmap import Usage
from flipmap.wording import counted
from pages.parts import jobs
from pages.parts.text import notice


def expect(usage: Usage, caveat: str = "") -> None:
    notice(
        f"Expect about {counted(usage.llm_requests, 'request')} to your server, with {usage.prompt_tokens:,} "
        f"prompt tokens and {usage.completion_tokens:,} completion tokens. {caveat}".strip()
    )


def offer_estimate(costs: Iterable[Usage], caveat: str = "") -> None:
    """A button that adds up the costs. Pass a generator, so that they are worked out only on the click."""
    if st.button("Estimate the cost"):
        with jobs.working("Estimating"):
            usage = sum(costs, Usage())
        expect(usage, caveat)


def caps(key: str = "", scope: str = "") -> dict[str, int | None]:
    """`max_requests` and `max_tokens`, as the workspace's verbs take them."""
    with st.container(horizontal=True):
        return {
            f"max_{unit}": st.number_input(
                f"Most {unit}{scope}",
                1,
                None,
                None,
                100,
                key=f"{key}max_{unit}",
                placeholder="no cap",
                width=220,
                bind="query-params",
                help="The work stops at the cap. Resume allows as many again.",
            )
            for unit in ("requests", "tokens")
        }
