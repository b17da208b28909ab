"""The data, the model and the rows that the user is looking at."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import streamlit as st

from flipmap import Dataset, FlipmapError, Kept, Prompted, UsageError
from flipmap.catalog import policies
from flipmap.data import KNOWN
from flipmap.models import names
from flipmap.models.defaults import default_model
from flipmap.models.second_opinion import known_task
from flipmap.records import Progress, no_progress
from flipmap.views.palette import Palette
from pages.parts import access, choices, kept, llm
from pages.parts.store import workspace
from pages.parts.text import plain

SAMPLE = "sample-tickets"
_MOST_OWN_MODELS = 10


def refresh() -> None:
    """Follow what was renamed or deleted. A bare address opens the last choices."""
    is_bare = "datasets_read" not in st.session_state and not choices.for_url()
    st.session_state["datasets_read"] = {}
    for choice, checked in (("data", access.checked_data), ("model", access.checked_model)):
        if name := (kept if is_bare else choices).get(choice):
            try:
                choices.put(**{choice: checked(name)})
            except FlipmapError as error:  # The page says why, unless the choice is dropped here.
                if choice == "model" and isinstance(error, access.Gone):
                    choose_model(None)
                    st.toast(
                        plain(f"{model_name(name)} is gone, so another model is selected."), duration="long"
                    )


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
        f"{name}:{split}" if file.url or position else name
        for name, entry in KNOWN.items()
        for position, (split, file) in enumerate(entry.splits.items())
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
    return default_model(task) if task else linear_model(data)


def linear_model(data: Dataset) -> str:
    """One that is trained on the spot: on the data's own training rows, where it comes with some."""
    known = KNOWN.get(name := data.name.partition(":")[0])
    return f"linear:{name}:train" if known and "train" in known.splits else f"linear:{data.name}"


def own_models() -> list[str]:
    """Those that the app was started with, and those that the user has chosen lately."""
    return [*access.given_models(), *kept.get("models", [])]


def model_name(spec: str) -> str:
    """A model's name for display. No other of the user's models has it."""
    return names.model_name(spec, own_models())


def choose_data(name: str | None) -> None:
    """Other data has other rows, so the selection starts afresh. A model that the user chose stays."""
    choices.put(data=name, **dict.fromkeys(choices.OF_DATA))
    kept.put(data=name, model=choices.get("model"))
    st.session_state["check_model"] = False


def choose_model(spec: str | None) -> None:
    choices.put(model=spec, **dict.fromkeys(choices.OF_MODEL))
    lately = list(dict.fromkeys(filter(None, [spec, *kept.get("models", [])])))
    kept.put(data=choices.get("data"), model=spec, models=lately[:_MOST_OWN_MODELS])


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
    results = ".".join(dict.fromkeys(f"{each.run}_{each.item}" for each in found))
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
