"""The choices that several questions ask for, as keywords of the workspace's verbs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from flipmap.generate.registry import METHODS
from flipmap.views.evaluation_charts import charted_metrics
from flipmap.views.figures import TERMS
from pages.generate.controls import METHOD_HELP
from pages.parts import cost, current, llm, widgets

_MEASURES = {
    "perplexity": ("Perplexity", True, "Runs GPT-2, a 550 MB download, on each text."),
    "modification": ("Modification rate", True, "Asks the classifier for each row's important words."),
    "quality": (
        "Grammar, fluency and cohesiveness",
        False,
        "One request for each text to the LLM in the sidebar, at temperature 0.2.",
    ),
    "ceval": (
        "CEval conventions",
        False,
        "For figures that can stand beside that benchmark's: any change of label is a flip, distance counts "
        "spaCy's tokens, perplexity is over all texts, and the two texts of a pair are scored apart.",
    ),
}


def measures() -> dict[str, Any]:
    """What to measure. The choice is the same for every question."""
    with st.container(horizontal=True, gap="medium"):
        chosen = {
            name: st.checkbox(label, default, key=name, help=meaning, bind="query-params")
            for name, (label, default, meaning) in _MEASURES.items()
        }
    return chosen | (llm.options() if chosen["quality"] else {})


def priced_measures(sources: Sequence[str | Path]) -> dict[str, Any]:
    """`measures` of these runs or files. For marks from a server, also what they would cost, and caps."""
    chosen = measures()
    if chosen.get("llm_url"):
        chosen |= cost.show("estimate_measures", [chosen | {"source": source} for source in sources])
    return chosen


def methods(key: str, default: Sequence[str]) -> list[str]:
    return widgets.several("Methods", METHODS, key, default=default, help=METHOD_HELP)


def sample(key: str, most: int) -> int:
    meaning = "A seeded sample, stratified by label. Every run gets the same rows."
    return int(widgets.number("Rows", key, 1, most, min(20, most), help=meaning, width=140))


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


def metric(table: pd.DataFrame) -> str:
    """Which of a table's metrics to chart."""
    return widgets.select(
        "Chart", {name: TERMS[name].title for name in charted_metrics(table)}, "chart", width=300
    )
