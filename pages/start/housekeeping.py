"""Naming and deleting what the workspace keeps."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from pages.parts import access, choices, current, deleting, jobs, layout, widgets
from pages.parts.store import workspace
from pages.parts.text import notice, plain, size

_LONG_NAMES = {"dataset": "{name}", "run": "{name} ({id})", "map": "{name}, {model}, {created!s:.19}"}


def show() -> None:
    use = workspace().disk_use()
    parts = ", ".join(f"{part} {size(count)}" for part, count in use.itertuples(index=False) if count >= 1000)
    st.caption(plain(access.without_paths(f"{size(use['bytes'].sum())} in {workspace().folder}/: {parts}.")))
    widgets.tabs({"Datasets": _datasets, "Runs": _runs, "Suites": _suites, "Maps": _maps}, "stored_kind")


def _datasets() -> None:
    def delete(name: str) -> None:
        ws.delete_dataset(name)
        if current.data_name() == name:
            current.choose_data(None)

    ws = workspace()
    _manage("dataset", ws.datasets().drop(columns="source"), ws.rename_dataset, delete)


def _runs() -> None:
    ws = workspace()
    table = ws.runs()[["name", "id", "status", "data", "model", "rows", "bytes"]]
    _manage("run", table, ws.rename_run, ws.delete_run)


def _maps() -> None:
    ws = workspace()
    chosen = _manage("map", ws.checkpoints(), ws.rename_checkpoint, ws.delete_checkpoint)
    if chosen and st.button("Use its last checkpoint as the model"):
        with jobs.working("Preparing the checkpoint"):
            current.choose_model(str(ws.last_checkpoint(chosen)))
        st.session_state["check_model"] = True
        st.rerun()


def _suites() -> None:
    ws = workspace()
    if path := widgets.upload("suite_file"):
        if path.stem in ws.suites():
            notice(f"The workspace has a suite “{path.stem}”. To replace it, delete it first.")
        elif st.button("Add the suite"):
            ws.add_suite(path, path.stem)
    if names := ws.suites():
        with widgets.controls():
            name = choices.select("Suite", {name: name for name in names}, "stored_suite")
            layout.download("Download the suite", cases := ws.suite(name), name, "jsonl")
            deleting.offer("suite", name, name, lambda: ws.delete_suite(name), ws.dependents("suite", name))
        layout.stale(cases.attrs["stale"], "Build it again.")


def _manage(
    kind: str, table: pd.DataFrame, rename: Callable[[str, str], None], delete: Callable[[str], None]
) -> str | None:
    """The verbs take a thing's `id`, or its `name` where the table has no ids. Gives the chosen one."""
    if table.empty:
        st.caption(f"No {kind} is stored yet.")
        return None
    shown = table.drop(columns="bytes").assign(disk=table["bytes"].map(size))
    if "model" in shown:
        shown["model"] = shown["model"].map(current.model_name, na_action="ignore")
    st.dataframe(shown, hide_index=True, placeholder="")
    named = {
        line.get("id", line["name"]): _LONG_NAMES[kind].format_map(line) for line in shown.to_dict("records")
    }
    with widgets.controls():
        chosen = choices.select(kind.capitalize(), named, f"stored_{kind}")
        name = st.text_input("New name", key=f"name-{kind}-{chosen}")
        renaming = st.button("Rename", key=f"rename-{kind}")
        affected = workspace().dependents("checkpoint" if kind == "map" else kind, chosen)
        deleting.offer(kind, chosen, named[chosen], lambda: delete(chosen), affected)
    if renaming:
        rename(chosen, name)
        if kind == "dataset":
            choices.put(stored_dataset=name.strip())
        st.rerun()
    return chosen
