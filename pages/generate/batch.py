"""Counterfactuals for many rows, as a background job."""

from typing import Any

import streamlit as st

from flipmap import Classifier, Dataset, Usage
from flipmap.wording import counted
from pages.generate import controls
from pages.parts import choices, cost, current, jobs, layout, navigation, run_summary, widgets
from pages.parts.store import workspace
from pages.parts.text import notice

_USUAL_SAMPLE = 20
_ROWS = ("rows", "sample")


def show(data: Dataset, model: str, classifier: Classifier) -> None:
    title = f"Counterfactuals for {data.name} with {current.model_name(model)}"
    rows = _rows(data)
    with widgets.controls():
        [method] = controls.methods(several=False)
        asked = controls.scope(data, classifier.labels, [method])
    call = controls.settings([method], asked, None)[method] | rows | {"data": data.name, "model": model}
    if call.get("llm_url") or current.asks_a_server():
        call |= _cost(call, data.version)
    if st.button("Start the run", type="primary", icon=":material/play_arrow:"):
        choices.put(run=None)  # Evaluate then opens the newest.
        jobs.start("generate", title, **call)
    job = jobs.follow(title)
    if job and job.status == "finished" and all(job.arguments.get(key) == rows.get(key) for key in _ROWS):
        listed = workspace().runs()
        if job.result["run"] in set(listed["id"][listed["stale"].isna()]):
            layout.notes(job.note_templates)
            run = workspace().run(job.result["run"])
            notice(f"“{run.name}” is finished.", "success")
            run_summary.show(run, workspace().export(run))
            if st.button("Read and download the results", type="primary"):
                choices.put(run=run.id)
                navigation.go("evaluate")
    elif job is None:
        st.caption(
            "It runs in the background, and goes on if you close this tab. Rows are saved as they finish."
        )


def _rows(data: Dataset) -> dict[str, Any]:
    selected = current.rows()
    scopes = {"selected": f"The {counted(len(selected), 'selected row')}"} if selected else {}
    scopes |= {"sample": "A sample", "all": f"All {counted(len(data), 'row')}"}
    with widgets.controls():
        scope = st.radio(
            "Rows",
            list(scopes),
            format_func=scopes.__getitem__,
            key="batch_rows",
            horizontal=True,
            bind="query-params",
            help="A sample is seeded, and stratified by label. Rows can also be selected on the Data Map.",
        )
        if scope != "sample":
            return {"rows": selected} if scope == "selected" else {}
        size = widgets.number("Sample size", "sample_size", 1, usual=_USUAL_SAMPLE, width=170)
    return {"sample": size} if size < len(data) else {}


def _cost(call: dict[str, Any], version: str) -> dict[str, int | None]:
    """What a server would be asked for, and the caps on it."""
    question = {name: value for name, value in call.items() if name not in ("api_key", "fresh")}
    with jobs.working("Estimating the cost"):
        usage = _estimate(repr(question), version, question)
    cost.expect(
        usage,
        "A server that gives one sample at a time needs more, and refine asks again where no draft flips.",
    )
    return cost.caps()


@st.cache_resource(max_entries=32, show_spinner=False)
def _estimate(key: str, version: str, _question: dict[str, Any]) -> Usage:
    return workspace().estimate(**_question)
