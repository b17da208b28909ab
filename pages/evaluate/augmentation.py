"""Does training on them help? One base model is trained with and without counterfactuals."""

import streamlit as st

from flipmap.models.defaults import default_model
from flipmap.models.kinds import is_checkpoint
from flipmap.views.evaluation_charts import augmentation_charts
from pages.evaluate import results, runs
from pages.parts import current, jobs, models, verdicts
from pages.parts.inputs import ask
from pages.parts.store import workspace

_LINEAR = "linear"


def show() -> None:
    results.question(
        "Does training on them help?",
        "The papers' experiment: one base model learns this data with and without each addition, over "
        "several seeds. Test rows and their edits are kept out of training. To fix your own model, use "
        "Repair on the Audit page.",
    )
    data, listed = current.dataset(), workspace().runs()
    labelled = {f"suite {name}": name for name in workspace().suites()}
    labelled |= {name: name for name in current.other_names()}
    flipping = listed[listed["flip_rate"] > 0]
    made = runs.names(flipping)
    if listed.empty:
        runs.offer_first()
    with st.container(horizontal=True):
        added = st.multiselect(
            "Add to the training rows",
            [*made, *labelled],
            runs.own(flipping)[:1],
            lambda name: made.get(name, name),
            help="Each is an arm. A run gives two: all its flips, and those judged to change the meaning.",
        )
        tests = st.multiselect("Test on", list(labelled), placeholder="A fifth of the data, held out")
        bases = {_LINEAR: "Linear: takes seconds", default_model("encoder"): "Small encoder: takes minutes"}
        if is_checkpoint(model := current.model()):
            bases[model] = f"{current.model_name(model)}: takes minutes"
        # The linear model sees only words, and learns little of a task on pairs.
        base = models.choose("Base model", bases, len(bases) - 1 if data.is_pair else 0)
    with st.container(horizontal=True):
        settings = {
            "seeds": ask("seeds"),
            "epochs": ask("training_epochs", disabled=base == _LINEAR),
            "sample": ask("originals"),
        }
    settings |= verdicts.trust_boxes(name for name in added if name in made)
    jobs.offer(
        "Train and compare",
        "augment",
        f"Retraining on {data.name}",
        ready=bool(added),
        data=data.name,
        model=base,
        add={name: labelled.get(name, name) for name in added},
        tests={name: labelled[name] for name in tests},
        **settings,
    )
    if (table := results.pick("augmentation")) is not None:
        results.tables(table)
        for test in table["test"].unique():
            results.charts([chart.properties(title=test) for chart in augmentation_charts(table, test)])
