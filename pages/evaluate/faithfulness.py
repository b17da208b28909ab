"""Is the method faithful? It is run on a normal classifier and on one that learnt swapped labels."""

import streamlit as st

from flipmap.views.evaluation_charts import faithfulness_charts
from pages.evaluate import options, results
from pages.generate import controls
from pages.parts import current, jobs
from pages.parts.inputs import ask
from pages.parts.text import notice


def show() -> None:
    results.question(
        "Is the method faithful?",
        "Two linear classifiers learn this data, one with its labels swapped. A method that follows the "
        "classifier flips both. One that follows an LLM's common sense drops on the reversed one.",
    )
    data = current.dataset()
    with st.container(horizontal=True):
        methods = controls.methods("faithful", ["search"])
        rows = min(ask("sample_size"), max(len(data) // 2, 1))
        train = current.other_data("Train on", "train", "The other rows")
    both = [{"method": method} for method in methods] * 2
    chosen = options.experiment(both, f"linear:{data.name}", rows)
    chosen |= {"data": data.name, "train": train, "methods": methods, "sample": rows}
    jobs.offer(
        "Test the methods", "faithfulness", f"Faithfulness on {data.name}", ready=bool(methods), **chosen
    )
    if (table := results.pick("faithfulness")) is not None:
        if table["drop"].iloc[0] <= 0:
            notice(
                "The normal classifier is no more accurate than the reversed one here, so the test says "
                "little. Use more rows, or a task that words alone can solve, such as cad-imdb.",
                "warning",
            )
        results.charts(faithfulness_charts(table, options.metric(table)))
        results.tables(table)
