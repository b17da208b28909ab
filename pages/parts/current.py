"""The data, the model and the rows that the user is looking at."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import streamlit as st

from flipmap import Dataset, FlipmapError, Kept, Prompted, UsageError
from flipmap.catalog import policies
from flipmap.data import KNOWN
from flipmap.models.defaults import default_model
from flipmap.models.kinds import KINDS
from flipmap.models.prompted import without_settings
from flipmap.models.second_opinion import known_task
from flipmap.records import Progress, no_progress
from flipmap.views.palette import Palette
from pages.parts import access, choices, llm
from pages.parts.store import workspace

SAMPLE = "sample-reviews"


def refresh() -> None:
    """The dataset is looked up once for each run of the app. An old address may have its former name."""
    st.session_state["datasets_read"] = {}
    with suppress(FlipmapError):  # The page says why.
        if (name := access.checked_data(old := data_name())) != old:
            model = choices.get("model")
            choices.put(data=name, model=f"linear:{name}" if model == f"linear:{old}" else model)


def data_name() -> str:
    """For display. Give the workspace `dataset()`, or its name, which has been checked."""
    return choices.get("data") or SAMPLE


def dataset(progress: Progress = no_progress) -> Dataset:
    name = data_name()
    read: dict[str, Dataset] = st.session_state.setdefault("datasets_read", {})
    if name not in read:
        read[name] = workspace().dataset(access.checked_data(name), progress=progress)
    return read[name]


def known_rows() -> Dataset:
    """The data without its policy's unknown label, which the model need not have."""
    return policies.known_rows(dataset(), workspace().policy(dataset()))


def other_names() -> list[str]:
    """The workspace's datasets and each split of the known ones, less the current data."""
    known = [
        name if len(entry.splits) == 1 else f"{name}:{split}"
        for name, entry in KNOWN.items()
        for split in entry.splits
    ]
    return [name for name in (*workspace().datasets()["name"], *known) if name != data_name()]


def other_data(
    label: str, key: str, placeholder: str, usual: str = "", help: str | None = None
) -> str | None:
    """A select box for a second dataset, such as the training rows."""
    names = other_names()
    index = names.index(usual) if usual in names else None
    return st.selectbox(label, names, index, key=key, placeholder=placeholder, help=help, bind="query-params")


def model() -> str:
    """M for the workspace's verbs. It may hold an LLM server's address, so it never goes in the URL."""
    return llm.as_classifier(model_choice(), dataset())


def asks_a_server() -> bool:
    """Whether every prediction is a request that may cost money."""
    return (spec := model()).startswith("llm:") and bool(Prompted.parse(spec).url)


def model_choice() -> str:
    """The model's name as it was chosen, checked. Asking loads nothing."""
    chosen = choices.get("model")
    return access.checked_model(chosen) if chosen else fitting_model(dataset())


def fitting_model(data: Dataset) -> str:
    """The model that the app was started with, else a default one for these labels."""
    if given := access.given_models():
        return given[0]
    task = known_task(data.labels, data.is_pair) if data.labels else "nli" if data.is_pair else "sentiment"
    return default_model(task) if task else f"linear:{data.name}"


def model_name(spec: str) -> str:
    """A model's name for display, without this machine's folders."""
    spec = without_settings(spec)
    kind, colon, rest = spec.partition(":")
    if colon and kind in KINDS:
        return f"{kind}:{model_name(rest)}"
    path = Path(spec)
    if path.is_relative_to(workspace().folder):
        return path.relative_to(workspace().folder).as_posix()
    return path.name if path.is_absolute() else spec


def choose_data(name: str | None) -> None:
    """Other data has other rows and labels, so the model and the selection start afresh."""
    choices.put(data=name, **dict.fromkeys(choices.OF_DATA))


def choose_model(spec: str | None) -> None:
    choices.put(model=spec, target=None, box=None, marked=None, mend=None, left_out=None)


def row() -> int | None:
    """The selected row, if the data has it."""
    return next(iter(_rows_in(choices.get("row"))), None)


def rows(choice: str = "rows") -> list[int]:
    """The rows that were selected together: for a batch, or as `marked` for the map."""
    return _rows_in(choices.get(choice))


def results() -> list[Kept]:
    """The single results that were last shown, less those that were deleted since."""
    found = []
    for run, _, item in (part.rpartition("_") for part in (choices.get("results") or "").split(".")):
        with suppress(UsageError, ValueError):
            found.append(Kept(run, int(item), workspace().run_record(run, int(item))))
    return found


def select_results(found: Sequence[Kept]) -> None:
    """Evaluate then opens the run of the first."""
    results = ".".join(dict.fromkeys(f"{kept.run}_{kept.item}" for kept in found))
    choices.put(results=results or None, run=found[0].run if found else None)


def select_row(number: int | None) -> None:
    choices.put(row=number)


def palette(others: Iterable[str] = ()) -> Palette:
    """The marks of the data's labels, and of `others`, such as the model's."""
    return Palette.of(dataset().labels, others)


def _rows_in(text: str | None) -> list[int]:
    if not text:
        return []
    index = dataset().frame.index
    numbers = [int(part) for part in text.split(".") if part.isdecimal() and len(part) < 10]
    return [number for number in dict.fromkeys(numbers) if number in index]
