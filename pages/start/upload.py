"""Adding a file: its preview, the choice of columns, and what is kept and skipped."""

import re
from dataclasses import asdict
from pathlib import Path

import streamlit as st

from flipmap import datasets
from flipmap.datasets import File, Preview, ReadOptions
from flipmap.services.sources import stamp
from pages.parts import access, current, jobs
from pages.parts.errors import guarded, reworded
from pages.parts.store import workspace
from pages.parts.text import notice
from pages.start.data import label_counts


def show() -> None:
    added = st.session_state.get("uploads", 0)  # New keys close and empty the widgets once a file was added.
    with (
        st.expander("Add your own data", icon=":material/upload:", key=f"adding-{added}"),
        guarded(link=False),
    ):
        if (chosen := _source(added)) and _add(*chosen):
            st.session_state["uploads"] = added + 1
            st.rerun()


def _add(source: File | Path, key: str) -> bool:
    with jobs.working("Reading the file"):
        guess = _preview(key, ReadOptions(), source)
    st.caption("The first rows, as the file has them")
    st.dataframe(guess.head, height=212, placeholder="")
    options = _columns(guess, key)
    with jobs.working("Reading the file"):
        preview = _preview(key, options, source)
    _report(preview)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        stem = re.sub(r"[^\w-]+", " ", source.name.partition(".")[0]).strip(" -")[:90] or "my data"
        name = st.text_input(
            "Name", f"my {stem}" if datasets.is_known(stem) else stem, key=f"name-{key}"
        ).strip()
        taken = name in set(workspace().datasets()["name"])
        pressed = st.button(
            "Replace the dataset of this name" if taken else "Use this data",
            type="primary",
            disabled=preview.problem is not None,
        )
    if pressed:
        with jobs.working("Adding the data") as progress:
            path = workspace().save_upload(source.name, source.data) if isinstance(source, File) else source
            workspace().add(path, name, progress=progress, **asdict(options))
        current.choose_data(name)
    return pressed


def _source(attempt: int) -> tuple[File | Path, str] | None:
    """The file, and a key that changes with it."""
    upload = st.file_uploader(
        "A file with one text, or a pair of texts, in each row",
        type=list(datasets.EXTENSIONS),
        key=f"upload-{attempt}",
        help="Labels are needed for maps and measures, but not to generate counterfactuals.",
    )
    if upload is not None:
        return File(upload.name, upload.getvalue()), upload.file_id
    if access.is_host() and (
        typed := st.text_input("Or a path on this machine", key=f"path-{attempt}").strip()
    ):
        path = access.checked_path(typed)
        return path, f"{path}-{stamp(path)}"
    return None


@st.cache_resource(max_entries=8, show_spinner=False)
def _preview(key: str, options: ReadOptions, _source: File | Path) -> Preview:
    return datasets.preview(_source, options)


def _columns(guess: Preview, key: str) -> ReadOptions:
    def column(label: str, guessed: str | None, help: str, *, optional: bool = True) -> str | None:
        names = ["", *guess.columns] if optional else list(guess.columns)
        return st.selectbox(
            label,
            names,
            names.index(guessed) if guessed in names else None,
            format_func=lambda name: name or "(none)",
            key=f"{label}-{key}",
            help=help,
        )

    found = guess.options
    with st.container(horizontal=True):
        text = column("Text column", found.text, "The text, or the first of a pair.", optional=False)
        pair = column("Second text column", found.pair, "For pairs, such as an NLI hypothesis.")
        label = column("Label column", found.label, "Rows with -1, - or nothing are kept as unlabelled.")
    with st.container(horizontal=True):
        names = st.text_input(
            "Label names",
            key=f"names-{key}",
            placeholder="optional, such as: negative, positive",
            help="Names for the integer labels 0, 1, 2 and so on, or entries of the form old=new.",
        )
        usual = [name for name in found.votes or () if name in guess.columns]
        votes = st.multiselect(
            "Vote columns",
            guess.columns,
            usual,
            key=f"votes-{key}",
            placeholder="optional",
            help="Annotators' labels: one column of lists, or a column for each annotator.",
        )
    return ReadOptions(text, pair, label, names.strip() or None, None if votes == usual else votes)


def _report(preview: Preview) -> None:
    for warning in preview.warnings:
        notice(reworded(warning), "warning")
    if preview.problem:
        notice(reworded(preview.problem), "error")
        return
    reasons = "; ".join(f"{reason}: {count:,}" for reason, count in preview.skipped.items())
    skipped = f"{sum(preview.skipped.values()):,} skipped ({reasons})" if reasons else "none skipped"
    notice(f"{preview.kept:,} rows kept, {skipped}.", "success")
    label_counts(preview.label_counts, preview.unlabelled)
