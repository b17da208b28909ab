"""The Neighbors page's third step: suggest, edit, place and submit new examples."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pandas as pd
import streamlit as st

from flipmap import Example, Location, MapView, Suggestions, UsageError
from flipmap.views.look_alikes import example_of, suggestion_html, try_html
from pages.generate.subject import field_names
from pages.maps import plot
from pages.parts import jobs, llm, widgets
from pages.parts.errors import guarded
from pages.parts.inputs import ask
from pages.parts.store import workspace
from pages.parts.text import notice, plain

_AT_ONCE, _MOST_EDITS = 4, 20


@dataclass
class RowWork:
    """The work on one row of one map. `key` starts the keys of its widgets, and `gold` is the row's label."""

    key: str
    gold: str
    rounds: list[Suggestions] = field(default_factory=list)
    tries: dict[tuple[Example, str], Location] = field(default_factory=dict)
    """Where each example landed, with the label that it was given."""

    @property
    def suggested(self) -> dict[Example, str]:
        """Each with the label that it is meant to have, the newest first."""
        found = {example: batch.label for batch in self.rounds for example in batch.examples[::-1]}
        return dict(reversed(found.items()))

    def edit(self, example: Example, label: str) -> None:
        st.session_state.update({f"typed-{self.key}-{part}": example.get(part) for part in example.fields})
        st.session_state[f"its_label-{self.key}"] = label


def show(view: MapView, row: int) -> pd.DataFrame:
    """Gives the tries so far, for the map."""
    line, key = view.row(row), f"drafts_{view.map.record.id}_{row}"
    work: RowWork = st.session_state.setdefault(key, RowWork(key, line["label"]))
    if f"typed-{key}-text" not in st.session_state:
        work.edit(example_of(line), line["label"])
    if work.gold != line["label"]:  # It was corrected, so the tries had the rejected label.
        st.session_state[f"its_label-{key}"] = work.gold = line["label"]
        work.tries.clear()
    with guarded(link=False):
        _suggestions(view, row, work)
    with guarded(link=False):
        _editor(view, row, work)
    tries = [
        {"text": example.text, "pair": example.pair, "label": label, **asdict(place.under(view.thresholds))}
        for (example, label), place in work.tries.items()
    ]
    for number, attempt in reversed(list(enumerate(tries, 1))):
        st.html(try_html(number, attempt, plot.palette(view)))
    return pd.DataFrame(tries)


def _suggestions(view: MapView, row: int, work: RowWork) -> None:
    chosen = llm.chosen()
    by_edits = not (chosen.name or chosen.url) and bool(view.map.record.model_labels)
    with widgets.bar():
        st.subheader(
            "3. Refine",
            anchor=False,
            help="Write new examples in the pattern of this row. Good ones land in the hard or ambiguous "
            "region, where the model has something to learn.",
        )
        asked = st.button(
            "Suggest examples",
            icon=":material/auto_awesome:",
            help="Small edits of this row that change the model's answer. With an LLM in the sidebar, new "
            "examples with the row's own label: the LLM sees this row and its four nearest with that label.",
        )
    if asked:
        more = min(len(work.suggested) + _AT_ONCE, _MOST_EDITS)
        how: dict[str, Any] = (
            {"n": more, "kinds": []} if by_edits else {"seed": len(work.rounds), **llm.options()}
        )
        with guarded(link=False), jobs.working("Suggesting examples", cancel="suggest"):
            work.rounds.append(workspace().suggest(view, row, **how))
    if not work.rounds:
        return
    if work.rounds[-1].prompt:
        with st.expander("The prompt"):
            st.code(work.rounds[-1].prompt, language=None, wrap_lines=True)
        if not work.rounds[-1].examples:
            notice("The LLM gave nothing new. Ask again, choose a larger one, or write your own.", "warning")
    if suggested := work.suggested:
        with st.container(border=True, height=170, gap="xsmall"):
            for number, (example, label) in enumerate(suggested.items()):
                with widgets.bar(wrap=False):
                    st.html(suggestion_html(example, example_of(view.row(row)), is_edit=by_edits))
                    st.button("Use", key=f"use_{number}", on_click=work.edit, args=[example, label])
    st.caption(plain(" ".join([*work.rounds[-1].notes, "Check a suggestion's label before you submit it."])))


def _editor(view: MapView, row: int, work: RowWork) -> None:
    data_map, key = view.map, work.key
    with st.container(border=True):
        texts = [
            ask("typed", f"{key}-{part}", label=name) for part, name in field_names(data_map.dataset).items()
        ]
        with widgets.controls():
            label = ask("its_label", key, options=data_map.labelled.labels)
            place = st.button(
                "Place on the map",
                disabled=not data_map.can_place,
                help="The saved checkpoints score it, with no retraining. An imported map has none.",
            )
        with st.container(horizontal=True):
            collection, category = ask("submit_collection"), ask("submit_category")
        with widgets.controls():
            note, submit = ask("submit_note", key), st.button("Submit", type="primary")
    example = Example(*texts)
    if (place or submit) and not all(text.strip() for text in texts):
        raise UsageError("The example has an empty text. Write it first.")
    if submit and example == example_of(view.row(row)):
        raise UsageError(f"This is row {row} itself. Change it, or use a suggestion, and then submit.")
    # A label that the map was not trained on has no place, but can still be submitted.
    placeable = data_map.can_place and label in data_map.record.labels
    if place or (submit and placeable):
        cells = workspace().example(data_map.dataset, row, data_map.columns).columns
        with jobs.working("Asking the checkpoints"):
            work.tries[example, label] = workspace().place(data_map, replace(example, columns=cells), label)
    location = work.tries.get((example, label))
    location = location and location.under(view.thresholds)
    if location and location.hint:
        notice(location.hint, "warning")
    if submit:
        number = workspace().submit(
            collection,
            example,
            label,
            category=category,
            note=note,
            data=data_map.labelled,
            source_row=row,
            location=location,
            text_source="model" if example in work.suggested else "person",
        )
        notice(f'Saved in "{collection}" as submission {number}. It is listed below.', "success")
