"""Counterfactuals for many rows, as a background job."""

from typing import Any

import streamlit as st

from flipmap import Classifier, Dataset
from flipmap.wording import counted
from pages.generate import controls
from pages.parts import choices, cost, current, jobs, layout, navigation, run_summary, widgets
from pages.parts.inputs import ask
from pages.parts.store import workspace
from pages.parts.text import notice


def show(data: Dataset, model: str, classifier: Classifier) -> None:
    rows = _rows(data)
    with widgets.controls():
        method = controls.one_method()
        asked = controls.scope(data, classifier.labels, [method])
    call = controls.settings([method], asked, None)[method] | rows
    call |= {"data": data.name, "model": model}
    if call.get("llm_url") or current.asks_a_server():
        call |= cost.show("estimate", [call], "So does refine, where no draft flips.")
    title = f"The run “{method} on {data.name}”, for {current.model_name(model)}"
    job, listed = jobs.offer("Start the run", "generate", title, **call), workspace().runs()
    if job and job.result["run"] in set(listed["id"][listed["stale"].isna()]):
        layout.notes(job.note_templates)
        run = workspace().run(job.result["run"])
        choices.put(run=run.id)  # Evaluate then opens it.
        notice(f"“{run.name}” is finished.", "success")
        run_summary.show(run, workspace().export(run))
        if st.button("Read and download the results", type="primary"):
            navigation.go("evaluate")
    else:
        st.caption("A run goes on in the background if you close this tab. Rows are saved as they finish.")


def _rows(data: Dataset) -> dict[str, Any]:
    selected = current.rows()
    scopes = {"selected": f"The {counted(len(selected), 'selected row')}"} if selected else {}
    scopes |= {"sample": "A sample", "all": f"All {counted(len(data), 'row')}"}
    with widgets.controls():
        scope = ask("batch_rows", options=scopes)
        if scope != "sample":
            return {"rows": selected} if scope == "selected" else {}
        size = ask("sample_size")
    return {"sample": size} if size < len(data) else {}
