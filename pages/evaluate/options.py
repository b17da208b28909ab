"""The choices that several questions ask for, as keywords of the workspace's verbs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from flipmap.generate.registry import METHODS
from flipmap.views.evaluation_charts import charted_metrics
from flipmap.views.figures import TERMS
from pages.parts import cost, current, llm
from pages.parts.inputs import ask

_MEASURES = ("perplexity", "modification", "quality", "ceval")


def measures() -> dict[str, Any]:
    """What to measure. The choice is the same for every question."""
    with st.container(horizontal=True, gap="medium"):
        chosen = {name: ask(name) for name in _MEASURES}
    return chosen | (llm.options() if chosen["quality"] else {})


def priced_measures(sources: Sequence[str | Path]) -> dict[str, Any]:
    """`measures` of these runs or files. For marks from a server, also what they would cost, and caps."""
    chosen = measures()
    if chosen.get("llm_url"):
        chosen |= cost.show("estimate_measures", [chosen | {"source": source} for source in sources])
    return chosen


def experiment(runs: Sequence[dict[str, Any]], model: str, rows: int) -> dict[str, Any]:
    """`measures`, and the LLM of the runs with these settings. For a server, also the cost, and caps."""
    chosen = measures()
    if any(METHODS[settings["method"]].uses_llm for settings in runs):
        chosen |= llm.options()
    if chosen.get("llm_url"):
        call = {"data": current.dataset().name, "model": model, "sample": rows, "quality": chosen["quality"]}
        calls = [call | llm.options() | settings for settings in runs]
        chosen |= cost.show("estimate", calls, "That is for all the runs, and the caps are for each.")
    return chosen


def metric(table: pd.DataFrame) -> Any:
    """Which of a table's metrics to chart."""
    return ask("chart", options={name: TERMS[name].title for name in charted_metrics(table)})
