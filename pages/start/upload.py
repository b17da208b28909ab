"""Adding a file: its preview, the choice of columns, and what is kept and skipped."""

import re
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial

import streamlit as st

from flipmap.data import EXTENSIONS, File, Preview, ReadOptions, is_known, load, preview
from flipmap.data.loading import reasons
from flipmap.wording import counted
from pages.parts import asking, current, jobs, widgets
from pages.parts.errors import guarded, reworded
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
        upload = st.file_uploader(
            "A file with one text, or a pair of texts, in each row",
            type=EXTENSIONS,
            key=f"upload-{added}",
            help="Or a zip file with a folder of texts for each class. `flipmap add` takes larger files. "
            "Labels are needed for maps and measures, but not to generate counterfactuals.",
        )
        if upload:
            _offer(File(upload.name, upload.getvalue()), upload.file_id)


def _offer(source: File, key: str) -> None:
    upload = st.file_uploader("Labels in a second file, one a line (optional)", key=f"labels-{key}")
    labels = File(upload.name, upload.getvalue()) if upload else None
    key += upload.file_id if upload else ""

    look = partial(_preview, key, source, labels)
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
    line = widgets.controls()
    encoding = line.text_input(
        "Encoding",
        key=f"encoding-{key}",
        placeholder="Unicode, or else Windows-1252",
        help="For a file whose letters look wrong, such as gbk, shift_jis or cp1251.",
    )
    class_name = line.text_input(
        "One class against the rest",
        key=f"class-{key}",
        placeholder="optional, such as: toxic",
        help="For data with several labels a row, or a column for each label: NAME against not NAME.",
    )
    place = line.empty()
    no_header = line.checkbox("No header row", key=f"no-header-{key}", help="Columns are numbered from 1.")
    form = ReadOptions(
        no_header=no_header or None, encoding=encoding.strip() or None, class_name=class_name.strip() or None
    )
    found = look(form)
    if len(found.splits) < 2:
        return form
    usual = found.splits[0] if found.columns else None
    split = place.selectbox(
        "Sheet or part",
        found.splits,
        0 if found.columns else None,
        lambda name: name or "(all rows)",
        key=f"split-{key}",
    )
    return form if split == usual else replace(form, split=split)


def _columns(guess: Preview, form: ReadOptions, key: str) -> ReadOptions:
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
        more = st.multiselect(
            "Join with",
            guess.columns,
            key=f"joined-{key}",
            placeholder="optional",
            help="More columns of the same text, such as a subject. They are joined in the file's order.",
        )
        pair = column("Second text column", found.pair, "For pairs, such as an NLI hypothesis.")
        label = column("Label column", found.label, "A row with nothing or NaN is kept as unlabelled.")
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
    return replace(
        form,
        text=text and ",".join(name for name in guess.columns if name in (text, *more)),
        pair=pair,
        label=label,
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
