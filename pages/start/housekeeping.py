"""Naming and deleting what the workspace keeps."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from pages.parts import access, choices, current, deleting, jobs, layout, widgets
from pages.parts.errors import guarded
from pages.parts.store import workspace
from pages.parts.text import notice, plain, size


def show() -> None:
    ws = workspace()
    use = ws.disk_use()
    parts = ", ".join(f"{part} {size(count)}" for part, count in use.itertuples(index=False) if count >= 1000)
    where = f" in {ws.folder}" if access.is_host() else ""
    st.caption(plain(f"{size(use['bytes'].sum())}{where}: {parts}."))
    datasets, runs, suites, checkpoints = st.tabs(["Datasets", "Runs", "Suites", "Maps and checkpoints"])
    with datasets, guarded(link=False):
        table = ws.datasets()[["name", "rows", "bytes"]]
        _manage("dataset", table.set_index("name", drop=False), _rename_dataset, _delete_dataset)
    with runs, guarded(link=False):
        table = ws.runs().set_index("id", drop=False)[
            ["name", "id", "status", "data", "model", "rows", "bytes"]
        ]
        _manage("run", table, ws.rename_run, ws.delete_run)
    with suites, guarded(link=False):
        _suites()
    with checkpoints, guarded(link=False):
        table = ws.checkpoints().set_index("id")
        chosen = _manage("map", table, ws.rename_checkpoint, ws.delete_checkpoint)
        if chosen and st.button("Use its last checkpoint as the model"):
            with jobs.working("Preparing the checkpoint"):
                current.choose_model(str(ws.last_checkpoint(chosen)))
            st.session_state["check_model"] = True
            st.rerun()


def _suites() -> None:
    ws = workspace()
    if path := widgets.upload(
        "Add a suite", "A JSON object on each line, with `text` and `label`.", ("jsonl",)
    ):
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
    """`table` is indexed by what the verbs take. Gives the chosen one."""
    if table.empty:
        st.caption(f"No {kind} is stored yet.")
        return None
    shown = table.drop(columns="bytes").assign(disk=table["bytes"].map(size))
    if "model" in shown:
        shown["model"] = shown["model"].map(current.model_name, na_action="ignore")
    st.dataframe(shown, hide_index=True, placeholder="")
    with widgets.controls():
        named = {str(key): name if key == name else f"{name} ({key})" for key, name in table["name"].items()}
        chosen = choices.select(kind.capitalize(), named, f"stored_{kind}")
        name = st.text_input("New name", key=f"name-{kind}-{chosen}")
        renaming = st.button("Rename", key=f"rename-{kind}")
        affected = workspace().dependents("checkpoint" if kind == "map" else kind, chosen)
        deleting.offer(kind, chosen, named[chosen], lambda: delete(chosen), affected)
    if renaming:
        rename(chosen, name)
        st.rerun()
    return chosen


def _rename_dataset(name: str, new_name: str) -> None:
    workspace().rename_dataset(name, new_name)
    choices.put(stored_dataset=new_name.strip())
    if choices.get("model") == f"linear:{name}":
        choices.put(model=f"linear:{new_name.strip()}")


def _delete_dataset(name: str) -> None:
    workspace().delete_dataset(name)
    if current.data_name() == name:
        current.choose_data(None)
