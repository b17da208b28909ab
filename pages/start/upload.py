"""Adding a file: its preview, the choice of columns, and what is kept and skipped."""

import re
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import streamlit as st

from flipmap.data import EXTENSIONS, File, Preview, ReadOptions, is_known, load, preview
from flipmap.data.loading import reasons
from flipmap.wording import counted
from pages.parts import asking, current, jobs, widgets
from pages.parts.errors import guarded, reworded
from pages.parts.inputs import ask
from pages.parts.store import workspace
from pages.parts.text import notice
from pages.start.data import label_counts

_EXTENSIONS = re.compile(rf"(\.({'|'.join(EXTENSIONS)}))+$", re.IGNORECASE)


def show() -> None:
    added = st.session_state.setdefault("uploads", 0)  # New keys close and empty the widgets after an upload.
    with (
        st.expander("Add your own data", icon=":material/upload:", key=f"adding-{added}"),
        guarded(link=False),
    ):
        if upload := ask("upload", added, type=EXTENSIONS):
            _offer(File(upload.name, upload.getvalue()), upload.file_id)


def _offer(source: File, key: str) -> None:
    upload = ask("label_file", key)
    labels = File(upload.name, upload.getvalue()) if upload else None
    key += upload.file_id if upload else ""

    look = partial(_preview, key, source, labels)
    with widgets.controls():
        form = _form(look, key)
    guess = look(form)
    if not guess.columns:
        _report(guess)
        return
    st.caption("The first rows, as the file has them")
    st.dataframe(guess.head, height=212, placeholder="")
    options = _columns(guess, form, f"{key}-{form}")
    read = look(options)
    _report(read)

    def add() -> None:
        with jobs.working("Adding the data") as progress:
            if labels:
                ws.add(load(source, options, progress, labels), name)
            else:
                ws.add(ws.save_upload(source.name, source.data), name, progress=progress, **asdict(options))
        current.choose_data(name)
        st.session_state["uploads"] += 1
        st.rerun()

    with widgets.controls():
        ws, name = workspace(), st.text_input("Name", _usual_name(source.name), key=f"name-{key}").strip()
        if name in set(ws.datasets()["name"]) and not read.error:
            asking.button("Replace", f"the dataset “{name}”", key, add, ws.dependents("dataset", name))
        elif st.button("Use this data", type="primary", disabled=read.error is not None):
            add()


def _usual_name(file: str) -> str:
    """The file's name without its extensions, and without what no name may hold."""
    stem = re.sub(r"[^\w.-]+|\.{2,}", " ", _EXTENSIONS.sub("", file))[:90].strip(" .-") or "my data"
    return f"my {stem}" if is_known(stem) else stem


@st.cache_resource(max_entries=8, show_spinner="Reading the file")
def _preview(key: str, _source: File, _labels: File | None, options: ReadOptions) -> Preview:
    return preview(_source, options, _labels)


def _form(look: Callable[[ReadOptions], Preview], key: str) -> ReadOptions:
    """The options that decide what the columns are. They are drawn first, as they may mend an error."""
    form = ReadOptions(
        encoding=ask("encoding", key).strip() or None,
        class_name=ask("class_name", key).strip() or None,
        no_header=ask("no_header", key) or None,
    )
    found = look(form)
    if len(found.splits) < 2:
        return form
    parts = {name: name or "(all rows)" for name in found.splits}
    split = ask("split", key, options=parts, index=0 if found.columns else None)
    return form if found.columns and split == found.splits[0] else replace(form, split=split)


def _columns(guess: Preview, form: ReadOptions, key: str) -> ReadOptions:
    def column(role: str, *none: str) -> Any:
        names, guessed = [*none, *guess.columns], getattr(guess.options, role)
        index = names.index(guessed) if guessed in names else None
        return ask(role, key, options=names, index=index, format_func=lambda name: name or "(none)")

    with st.container(horizontal=True):
        text, more = column("text"), ask("joined", key, options=guess.columns)
        form = replace(form, pair=column("pair", ""), label=column("label", ""))
    with st.container(horizontal=True):
        usual = [name for name in guess.options.votes or () if name in guess.columns]
        names, votes = ask("label_names", key), ask("votes", key, options=guess.columns, default=usual)
    return replace(
        form,
        text=text and ",".join(name for name in guess.columns if name in (text, *more)),
        label_names=names.strip() or None,
        votes=None if votes == usual else votes,
    )


def _report(read: Preview) -> None:
    for warning in read.notes:
        notice(reworded(warning), "warning")
    if read.error:
        notice(reworded(read.error.template), "error")
        return
    skipped = (
        f"{read.skipped.total():,} skipped ({reasons(read.skipped)})" if read.skipped else "none skipped"
    )
    notice(f"{counted(sum(read.label_counts.values()), 'row')} kept, {skipped}.", "success")
    label_counts(read.label_counts)
