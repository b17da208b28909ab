"""Does training on them help? One base model is trained with and without counterfactuals."""

from pathlib import Path
from typing import Any

import pandas as pd
import streamlit as st

from flipmap.models.defaults import default_model
from flipmap.models.kinds import is_checkpoint
from flipmap.views.evaluation_charts import augmentation_charts
from pages.evaluate import results, runs
from pages.parts import access, current, jobs, models, verdicts
from pages.parts.store import workspace

_LINEAR = "linear"


def show() -> None:
    results.question(
        "Does training on them help?",
        "The same base model learns this data with and without each addition, over several seeds. Test "
        "rows and their edits are kept out of training.",
    )
    data, listed = current.dataset(), workspace().runs()
    labelled = {f"suite {name}": name for name in workspace().suites()}
    labelled |= {name: name for name in current.dataset_names() if name != data.name}
    flipping = listed[listed["flip_rate"] > 0]
    made = runs.names(flipping)
    if listed.empty and not workspace().suites():
        runs.offer_first()
    train, held_out = _split_suite(labelled)
    with st.container(horizontal=True):
        added = st.multiselect(
            "Add to the training rows",
            [*made, *labelled],
            train or runs.own(flipping)[:1],
            lambda name: made.get(name, name),
            help="Each is an arm. A run gives two: all its flips, and those judged to change the meaning.",
        )
        tests = st.multiselect(
            "Test on",
            list(labelled),
            held_out,
            placeholder="A fifth of the data, held out",
            key=f"test-on-{data.name}-{held_out}",
            persist_state="session",
        )
        base = _base(data.is_pair)
    trust = verdicts.trust_boxes(name for name in added if name in made)
    with st.expander("Expert settings"):
        settings = trust | _settings(len(data), base, [name for name in added if name in labelled])
    title = f"Retraining on {data.name}"
    if results.asked("Train and compare", title, ready=bool(added)):
        add = {name: labelled.get(name, name) for name in added}
        held = {name: labelled[name] for name in tests}
        jobs.start("augment", title, data=data.name, model=base, add=add, tests=held, **settings)
    if (table := results.pick("augmentation")) is not None:
        _answer(table)


def _split_suite(labelled: dict[str, str]) -> tuple[list[str], list[str]]:
    """The two parts of the open suite, if it was split: one is there to train on, and one to test on."""
    name = st.session_state.get("open_suite", "").removesuffix("-train").removesuffix("-held-out")
    train, held_out = f"suite {name}-train", f"suite {name}-held-out"
    return ([train], [held_out]) if {train, held_out} <= labelled.keys() else ([], [])


def _base(is_pair: bool) -> str:
    offered = {_LINEAR: "Linear: takes seconds", default_model("encoder"): "Small encoder: takes minutes"}
    if is_checkpoint(model := current.model()):
        offered[model] = f"{current.model_name(model)}: takes minutes"
    meaning = "The linear model sees only words, and learns little of a task on pairs. Another needs no head."
    return models.choose("Base model", offered, len(offered) - 1 if is_pair else 0, meaning) or _LINEAR


def _settings(rows: int, base: str, labelled_arms: list[str]) -> dict[str, Any]:
    with st.container(horizontal=True):
        return {
            "seeds": st.number_input("Seeds", 1, 20, 3, key="seeds", bind="query-params"),
            "epochs": st.number_input(
                "Epochs", 1, 20, 3, disabled=base == _LINEAR, key="epochs", bind="query-params"
            ),
            "sample": st.number_input(
                "Originals",
                1,
                rows,
                None,
                placeholder="All",
                key="originals",
                bind="query-params",
                help="Train on a sample. The other rows then supply an arm of as many further originals.",
            ),
            "draw": st.number_input(
                "Draw for each seed",
                1,
                rows,
                None,
                placeholder="All",
                key="draw",
                bind="query-params",
                help="Each seed takes this many originals and their edits, so that linear models differ.",
            ),
            "reference": st.selectbox(
                "Reference arm",
                labelled_arms,
                None,
                placeholder="None",
                help="Such as human revisions. Each gain is then also given as a share of this arm's.",
            ),
        }


def _answer(table: pd.DataFrame) -> None:
    results.tables(table)
    tests = list(table["test"].unique())
    results.charts(
        augmentation_charts(table, st.selectbox("Test set", tests, width=300) if tests[1:] else tests[0])
    )
    trained = dict(zip(table["arm"], table["model"], strict=True))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = trained[st.selectbox("Arm", list(trained), len(trained) - 1)]
        rows = Path(model.removeprefix(f"{_LINEAR}:")).with_name("train.jsonl")
        # The command line may have saved them anywhere.
        if rows.is_file() and (access.is_host() or rows.is_relative_to(workspace().folder)):
            st.download_button(
                "Download its training data",
                rows.read_bytes,
                rows.name,
                on_click="ignore",
                icon=":material/download:",
            )
        if st.button("Use its model on every page"):
            current.choose_model(access.checked_model(model))
            st.rerun()
    st.caption("It is also offered as a second model under Suites. On the command line, its name is:")
    st.code(model, None, wrap_lines=True)
