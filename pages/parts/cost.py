"""What an LLM server would be asked for, and the caps on it."""

from collections.abc import Iterable

import streamlit as st

from flipmap import Usage
from flipmap.wording import counted
from pages.parts.text import notice


def expect(usage: Usage, caveat: str) -> None:
    notice(
        f"Expect about {counted(usage.llm_requests, 'request')} to your server, with {usage.prompt_tokens:,} "
        f"prompt tokens and {usage.completion_tokens:,} completion tokens. {caveat}"
    )


def offer_estimate(costs: Iterable[Usage]) -> None:
    """A button that adds up the costs. Pass a generator, so that they are worked out only on the click."""
    if st.button("Estimate the cost"):
        with st.spinner("Estimating"):
            usage = sum(costs, Usage())
        expect(usage, "More, if the server gives one sample at a time.")


def caps(key: str = "") -> dict[str, int | None]:
    """`max_requests` and `max_tokens`, as the workspace's verbs take them."""
    with st.container(horizontal=True):
        return {
            f"max_{unit}": st.number_input(
                f"Most {unit}",
                1,
                value=None,
                key=f"{key}max_{unit}",
                placeholder="no cap",
                width=220,
                bind="query-params",
                help="The work stops at the cap. Resume allows as many again.",
            )
            for unit in ("requests", "tokens")
        }
