"""Counterfactuals for one example, by one method or several."""

import pandas as pd
import streamlit as st

from flipmap import Classifier, Dataset, Example, Kept
from pages.generate import controls, result, subject
from pages.parts import current, jobs, widgets
from pages.parts.errors import guarded
from pages.parts.store import workspace

_MOST_CARDS = 7


def show(data: Dataset, model: str, classifier: Classifier, example: Example, row: int | None) -> None:
    prediction, attribution = subject.show(data, classifier, example, row)
    with widgets.controls():
        methods = controls.methods(several=True)
        asked = controls.scope(
            data, [label for label in classifier.labels if label != prediction.label], methods
        )
        pressed = st.button("Generate", type="primary", icon=":material/swap_horiz:", disabled=not methods)
    calls = controls.settings(
        methods, asked, attribution if classifier.has_gradients or attribution == "shap" else None
    )
    found = [kept for kept in current.results() if _answers(kept, classifier, example, row)]
    if pressed:
        found.clear()
        for method, options in calls.items():
            # One method's failure leaves the others' results.
            with guarded(), jobs.working(f"Generating with {method}", cancel=method) as progress:
                found += workspace().generate_one(
                    example if row is None else row, model, data, progress=progress, **options
                )
        current.select_results(found)
    elif not found:
        st.caption(
            "Press Generate. The classifier itself checks every result." if methods else "Choose a method."
        )
    for kept in _worth_a_card(found):
        with st.container(border=True), guarded():
            if by_hand := result.card(kept, example, data, classifier):
                current.select_results([by_hand, *found])
                st.rerun()


def _answers(kept: Kept, classifier: Classifier, example: Example, row: int | None) -> bool:
    asked, model = kept.record.request, workspace().run(kept.run).recipe.revisions["classifier"]
    return (asked.row, asked.example, model) == (row, example.without_columns, classifier.identity)


def _worth_a_card(found: list[Kept]) -> list[Kept]:
    """Several results are compared in a table. Of very many, one is opened at a time."""
    if len(found) > 1:
        lines = [
            (r.method, r.request.target, r.flipped, r.distance, r.text or r.status)
            for r in (kept.record for kept in found)
        ]
        table = pd.DataFrame(lines, columns=["method", "target", "flipped", "distance", "counterfactual"])
        st.dataframe(table, hide_index=True, placeholder="")
    if len(found) <= _MOST_CARDS:
        return found
    names = [f"{n + 1}. {kept.record.method}: {kept.record.request.target}" for n, kept in enumerate(found)]
    return [found[names.index(st.selectbox("Result to open", names))]]
