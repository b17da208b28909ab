"""A repair's result: its remedies to choose from, the model's files, and how it compares with the user's."""

import io
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import streamlit as st

from flipmap.views.diff import literal
from flipmap.views.report_repair import readable_proof, readable_remedies
from pages.audit import comparison
from pages.parts import access, current, deleting, jobs, layout
from pages.parts.errors import reworded
from pages.parts.store import workspace

_FILES = (
    "model.joblib model/**/* README.md requirements.txt policy.toml "
    "remedies.csv report.html suite.jsonl train.jsonl"
)


def show(title: str) -> None:
    """The newest repair of this model, whether it was trained or proved on this data."""
    ws, data = workspace(), current.dataset()
    identity = ws.classifier(current.model(), current.known_rows()).identity
    listed = [
        line
        for line in ws.evaluations("repair").to_dict("records")
        if line["settings"]["identity"] == identity
        and data.name in (line["data"], *line["settings"]["tests"])
    ]
    if not listed:
        return
    line, key = listed[0], listed[0]["id"]
    table, saved = ws.evaluation(key), ws.evaluation(key, "saved").iloc[0].dropna()
    new, folder = saved.get("model"), Path(saved["folder"])
    layout.stale(line["stale"], "Repair it again.")
    metric = saved.get("metric")  # Older repairs tried one remedy, and kept no comparison.
    audit = ws.stored_audit(key) if metric and saved.get("gate") else None
    place = comparison.show(audit) if audit else st.container()
    with place.container(horizontal=True, gap="xsmall"):
        if new:
            st.button(
                "Use the new model",
                type="primary",
                on_click=comparison.open_for,
                args=[new, current.model_choice()],
            )
        # The command line may have saved it anywhere.
        if folder.is_dir() and (access.is_host() or folder.is_relative_to(ws.folder)):
            layout.download_file(
                "Download the model" if new else "Download its files", lambda: _zipped(folder), "repair.zip"
            )
        deleting.offer(
            "repair", key, data.name, lambda: ws.delete_evaluation(key), ws.dependents("evaluation", key)
        )
    with place:
        verdict = saved.get("verdict", "")
        for shown in (f"{saved['gate']}.", *audit.gate("regression").reasons) if audit else ():
            verdict = verdict.replace(f"{shown} ", "")
        st.html(f'<div class="fm-muted">{literal(reworded(verdict))}</div>')
        if metric:
            _remedies(key, metric, line["settings"], title)
    st.subheader("Before and after", anchor=False)
    st.dataframe(readable_proof(table), hide_index=True)
    layout.notes([access.without_paths(note) for note in table.attrs["note_templates"]])
    st.divider()


def _remedies(key: str, metric: str, settings: dict[str, Any], title: str) -> None:
    """Choosing a row is the same repair again, which finds its trials stored."""
    table = workspace().evaluation(key, "remedies")
    st.subheader("Remedies", anchor=False)
    st.dataframe(readable_remedies(table, metric), hide_index=True, height="content")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        other = st.selectbox("Another remedy", table["remedy"][1:], None, placeholder="Choose a row")
        if st.button("Train and prove this one", disabled=not other):
            jobs.start(
                "repair",
                title,
                train=access.checked_data(settings["data"]),
                test=next(map(access.checked_data, settings["tests"]), None),
                model=current.model(),
                choose=other,
                **{name: settings[name] for name in ("remedies", "checks", "findings", "leave_out", "seed")},
            )


def _zipped(folder: Path) -> bytes:
    """What a repair wrote, without its trials. Its folder may hold other files of the user's."""
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        for file in (each for pattern in _FILES.split() for each in folder.glob(pattern)):
            archive.write(file, file.relative_to(folder))
    return content.getvalue()
