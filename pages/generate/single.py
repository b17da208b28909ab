"""Counterfactuals for one example, by one method or several."""

import pandas as pd
import streamlit as st

from flipmap import Classifier, Dataset, Example, Kept
from flipmap.store.files import digest
from pages.generate import controls, result, subject
from pages.parts import choices, current, jobs, layout, widgets
from pages.parts.errors import guarded
from pages.parts.store import workspace


def show(data: Dataset, model: str, classifier: Classifier, example: Example, row: int | None) -> None:
    prediction, attribution = subject.show(data, classifier, example, row)
    with widgets.controls():
        methods = controls.methods()
        asked = controls.scope(
            data, [label for label in classifier.labels if label != prediction.label], methods
        )
        pressed = st.button("Generate", type="primary", icon=":material/swap_horiz:", disabled=not methods)
    calls = controls.settings(
        methods, asked, attribution if classifier.has_gradients or attribution == "shap" else None
    )
    # What was shown last stays only while its row, its model and its method are the chosen ones.
    found = [
        kept
        for kept in current.results()
        if kept.record.method in (*methods, "manual") and _answers(kept, classifier, example, row)
    ]
    settings = digest(repr([call | {"api_key": None, "fresh": None} for call in calls.values()]))
    if pressed:
        found.clear()
        for method, options in calls.items():
            # One method's failure leaves the others' results.
            with guarded(), jobs.working(f"Generating with {method}", cancel=method) as progress:
                found += workspace().generate_one(
                    example if row is None else row, model, data, progress=progress, **options
                )
        current.select_results(found)
        choices.put(asked=settings)
        if any(kept.reused for kept in found):
            layout.notes(
                ["This was asked before, so the stored result is shown. To ask again, tick --fresh."]
            )
    elif found and choices.get("asked") != settings:
        layout.stale("This was made with other settings.", "Press Generate.")
    elif not found:
        st.caption(
            "Press Generate. The classifier itself checks every result." if methods else "Choose a method."
        )
    if len(found) > 1:
        _compare(found)
    for kept in widgets.page_of(found, "results"):
        with st.container(border=True), guarded():
            if by_hand := result.card(kept, example, data, classifier):
                current.select_results([by_hand, *found])
                st.rerun()


def _answers(kept: Kept, classifier: Classifier, example: Example, row: int | None) -> bool:
    asked, model = kept.record.request, workspace().run(kept.run).recipe.revisions["classifier"]
    return (asked.row, asked.example, model) == (row, example.without_columns, classifier.identity)


def _compare(found: list[Kept]) -> None:
    lines = [
        (r.method, r.request.target, r.flipped, r.distance, r.text or r.status)
        for r in (kept.record for kept in found)
    ]
    table = pd.DataFrame(lines, columns=["method", "target", "flipped", "distance", "counterfactual"])
    st.dataframe(table, hide_index=True, placeholder="")
