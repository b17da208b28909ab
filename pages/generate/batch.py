"""Counterfactuals for many rows, as a background job."""

from typing import Any

import streamlit as st

from flipmap import Classifier, Dataset, Run, Usage
from flipmap.wording import counted
from pages.generate import controls, result
from pages.parts import choices, cost, current, jobs, layout, navigation, run_summary, widgets
from pages.parts.errors import guarded
from pages.parts.store import workspace
from pages.parts.text import notice

_USUAL_SAMPLE = 20
_SHOWN = 3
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
    with widgets.controls():
        name = st.text_input("Name of the run", key="run_name", placeholder="optional", width=320)
        pressed = st.button("Start the run", type="primary", icon=":material/play_arrow:")
    if pressed:
        choices.put(run=None)  # Evaluate then opens the newest.
        with guarded(link=False):
            jobs.start("generate", title, name=name.strip() or None, **call)
    job = jobs.follow(title)
    if job and job.status == "finished" and all(job.arguments.get(key) == rows.get(key) for key in _ROWS):
        listed = workspace().runs()
        if job.result["run"] in set(listed["id"][listed["stale"].isna()]):
            layout.notes(job.note_templates)
            _finished(workspace().run(job.result["run"]), data)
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
        size = st.number_input(
            "Sample size", 1, None, _USUAL_SAMPLE, 10, key="sample_size", width=170, bind="query-params"
        )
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


def _finished(run: Run, data: Dataset) -> None:
    ws = workspace()
    rows = ws.export(run)
    with st.container(border=True):
        notice(f"“{run.name}” is finished.", "success")
        with widgets.bar():
            run_summary.figures(run)
            layout.download("Download CSV", rows, run.name, key="batch_csv")
            if st.button("Evaluate this run", type="primary"):
                navigation.evaluate_run(run.id)
        run_summary.show(rows)
    st.caption("The first results. Evaluate shows them all, and judges whether the meaning changed.")
    for item in rows["item"][~rows["skipped"]].head(_SHOWN):
        with st.container(border=True):
            result.comparison(ws.run_record(run, item), data, current.palette(run.labels))
