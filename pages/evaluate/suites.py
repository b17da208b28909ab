"""Does another model fail the same way? Suites are built, split and run here."""

import shlex
from pathlib import Path

import pandas as pd
import streamlit as st

from flipmap.views.evaluation_charts import suite_chart
from flipmap.views.evaluation_tables import LABEL_SOURCES
from flipmap.wording import counted
from pages.evaluate import results, suite_building
from pages.parts import current, deleting, jobs, layout, models
from pages.parts.errors import guarded
from pages.parts.store import workspace
from pages.parts.text import plain

_CASE_COLUMNS = ["text", "pair", "label", "prediction", "second_prediction", "category", "label_source"]


def show() -> None:
    results.question(
        "Does another model fail the same way?",
        "A suite is a file of examples with the label that any good model should give them.",
    )
    names = workspace().suites()
    with st.expander("Build a suite", expanded=not names), guarded():
        suite_building.build(names)
    with st.expander("Upload a suite"), guarded(link=False):
        suite_building.upload(names)
    if not names:
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Suite", names, key="suite", bind="query-params")
        cases, st.session_state["open_suite"] = workspace().suite(name), name
        layout.download("Download the suite", cases, name, "jsonl", key="suite-jsonl")
        layout.download("As CSV", cases, name, key="cases-csv")
        with st.popover("Split"), guarded(link=False):
            _split(name)
        affected = workspace().dependents("suite", name)
        deleting.offer("suite", name, name, lambda: workspace().delete_suite(name), affected)
    layout.stale(cases.attrs.get("stale"), "Build or split it again.")
    counts = cases["label_source"].value_counts()
    st.caption(
        f"{counted(len(cases), 'case')}. "
        + " ".join(f"{LABEL_SOURCES[str(s)]}: {n:,}." for s, n in counts.items())
    )
    layout.notes(st.session_state.get("left_out", {}).get(name, ()))
    _run(name, list(counts.index))
    table = results.pick("suite", lambda settings: settings["suite"] == name)
    if table is None:
        _cases(cases)
    else:
        _answer(table)


def _split(name: str) -> None:
    st.caption(
        "The model that a suite was made against fails it by construction. Retrain on one part and test on "
        "the other. The cases of one source row stay together."
    )
    share = st.slider("Share to hold out", 0.1, 0.9, 0.5, 0.1)
    if st.button("Split the suite", type="primary"):
        train, held_out = workspace().split_suite(name, share=share)
        sizes = f"{name}-train has {counted(len(train), 'case')} and {name}-held-out has {len(held_out):,}."
        st.toast(plain(sizes))
        for note in held_out.attrs.get("notes", ()):
            st.toast(plain(note), icon=":material/warning:", duration="infinite")
        st.rerun()


def _run(name: str, sources: list[str]) -> None:
    offered = models.at_hand()
    with st.container(horizontal=True):
        model = models.choose("Model", offered, 0) or current.model()
        against = models.choose("Second model", offered, None)
        source = st.selectbox("Cases", sources, None, LABEL_SOURCES.__getitem__, placeholder="All")
    title = f"Running the suite {name}"
    if results.asked("Run the suite", title):
        jobs.start("run_suite", title, suite=name, model=model, against=against, label_source=source)
    with st.expander("Gate your CI on it"):
        _gate(name, model)


def _gate(suite: str, model: str) -> None:
    advice = "Download the suite into your repository. This command exits 1 below the threshold."
    # Your CI has neither this workspace's names nor its folders.
    if model.startswith("linear:"):
        model, advice = (
            "linear:TRAINING_FILE",
            f"{advice} Give it the linear model's training file.",
        )
    elif Path(model).is_absolute():
        model, advice = "MODEL_FOLDER", f"{advice} Give it a copy of the model's folder."
    st.caption(advice)
    command = ["flipmap", "suite", "run", f"{suite}.jsonl", "--model", model, "--min-accuracy", "0.9"]
    st.code(shlex.join(command), "sh", wrap_lines=True)


def _answer(table: pd.DataFrame) -> None:
    scored = workspace().evaluation(table.attrs["evaluation"], "rows")
    results.tables(table)
    results.charts([suite_chart(table)])
    parts = {"Wrong": scored[~scored["correct"]], "All": scored}
    if "fixed" in scored:
        parts = {
            "Fixed by the second": scored[scored["fixed"]],
            "Broken by it": scored[scored["broken"]],
            **parts,
        }
    tabs = st.tabs([f"{name} ({len(part):,})" for name, part in parts.items()])
    for tab, (name, part) in zip(tabs, parts.items(), strict=True):
        with tab:
            _cases(part)
            if len(part):
                layout.download(
                    "Download these cases", part, f"{table.attrs['settings']['suite']} {name}", key=name
                )


def _cases(cases: pd.DataFrame) -> None:
    if cases.empty:
        st.caption("None.")
    else:
        st.dataframe(cases.reindex(columns=_CASE_COLUMNS).dropna(axis="columns", how="all"), hide_index=True)
