"""The Neighbors page's third step: suggest, edit, place and submit new examples."""

from dataclasses import asdict, dataclass, field, replace

import pandas as pd
import streamlit as st

from flipmap import Example, Location, MapView, Suggestions, UsageError
from flipmap.views.look_alikes import example_html, example_of, place_html, suggestion_html
from pages.generate.controls import llm_options
from pages.maps import plot, submissions
from pages.parts import jobs, llm, widgets
from pages.parts.errors import guarded
from pages.parts.store import workspace
from pages.parts.text import notice, plain

_AT_ONCE, _MOST_EDITS = 4, 20


@dataclass(frozen=True)
class Try:
    example: Example
    label: str
    location: Location


@dataclass
class RowWork:
    """The work on one row of one map. `key` starts the keys of its widgets, and `gold` is the row's label."""

    key: str
    gold: str
    rounds: list[Suggestions] = field(default_factory=list)
    tries: list[Try] = field(default_factory=list)

    @property
    def suggested(self) -> dict[Example, str]:
        """Each with the label that it is meant to have, the newest first."""
        found = {example: batch.label for batch in self.rounds for example in batch.examples[::-1]}
        return dict(reversed(found.items()))

    def edit(self, example: Example, label: str) -> None:
        values = {"text": example.text, "pair": example.pair, "label": label}
        st.session_state.update({f"{self.key}_{name}": value for name, value in values.items()})


def show(view: MapView, row: int) -> pd.DataFrame:
    """Gives the tries so far, for the map."""
    line, key = view.row(row), f"drafts_{view.map.record.id}_{row}"
    work: RowWork = st.session_state.setdefault(key, RowWork(key, line["label"]))
    if f"{key}_text" not in st.session_state:
        work.edit(example_of(line), line["label"])
    if work.gold != line["label"]:  # It was corrected, so the tries had the rejected label.
        st.session_state[f"{key}_label"] = work.gold = line["label"]
        work.tries.clear()
    with guarded(link=False):
        _suggestions(view, row, work)
    with guarded(link=False):
        _editor(view, row, work)
    tries = [replace(t, location=t.location.under(view.thresholds)) for t in work.tries]
    _trail(view, tries, work)
    return pd.DataFrame(
        {"text": t.example.text, "pair": t.example.pair, "label": t.label, **asdict(t.location)}
        for t in tries
    )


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
        prompt = st.container(width="content")
        asked = st.button(
            "Suggest examples",
            icon=":material/auto_awesome:",
            help="Small edits of this row that change the model's answer. With an LLM set in the sidebar, "
            "new examples with the row's own label."
            if by_edits
            else "An LLM sees this row and its four nearest with the same label.",
        )
    if asked and by_edits:
        with guarded(link=False), jobs.working("Editing the row", cancel="suggest"):
            more = min(len(work.suggested) + _AT_ONCE, _MOST_EDITS)
            work.rounds.append(workspace().suggest(view, row, n=more, kinds=[]))
    elif asked:
        with guarded(link=False), jobs.working("Asking the LLM", cancel="suggest"):
            work.rounds.append(workspace().suggest(view, row, seed=len(work.rounds), **llm_options()))
    if not work.rounds:
        return
    if work.rounds[-1].prompt:
        with prompt.popover("Prompt", type="tertiary"):
            st.code(work.rounds[-1].prompt, language=None, wrap_lines=True)
        if not work.rounds[-1].examples:
            notice("The LLM gave nothing new. Ask again, choose a larger one, or write your own.", "warning")
    if suggested := work.suggested:
        with st.container(border=True, height=170 if len(suggested) > 2 else "content", gap="xsmall"):
            for number, (example, label) in enumerate(suggested.items()):
                with widgets.bar(wrap=False):
                    st.html(suggestion_html(example, example_of(view.row(row)), is_edit=by_edits))
                    st.button("Use", key=f"use_{number}", on_click=work.edit, args=[example, label])
    st.caption(plain(" ".join([*work.rounds[-1].notes, "Check a suggestion's label before you submit it."])))


def _editor(view: MapView, row: int, work: RowWork) -> None:
    data_map, key = view.map, work.key
    with st.form(f"{key}_form", enter_to_submit=False):
        names = {"text": "Text", "pair": "Second text"} if data_map.dataset.is_pair else {"text": "Text"}
        texts = [
            column.text_area(name, key=f"{key}_{part}", height=90, persist_state="session")
            for column, (part, name) in zip(st.columns(len(names)), names.items(), strict=True)
        ]
        with widgets.controls():
            labels = data_map.labelled.labels
            label = st.selectbox("Its label", labels, key=f"{key}_label", persist_state="session")
            place = st.form_submit_button(
                "Place on the map",
                disabled=not data_map.can_place,
                help="The saved checkpoints score it, with no retraining."
                if data_map.can_place
                else "An imported map has no checkpoints. Make a quick map to place examples.",
            )
        outcome = st.container()
        collection, category, note, submit = submissions.fields()
    example = Example(texts[0], texts[1] if data_map.dataset.is_pair else None)
    if (place or submit) and not all(text.strip() for text in texts):
        raise UsageError("The example has an empty text. Write it first.")
    if submit and example == example_of(view.row(row)):
        raise UsageError(f"This is row {row} itself. Change it, or use a suggestion, and then submit.")
    # A label that the map was not trained on has no place, but can still be submitted.
    placeable = data_map.can_place and label in data_map.record.labels
    location = _placed(view, row, work, example, label) if place or (submit and placeable) else None
    if _is_last_try(work, example, label):
        with outcome:
            _outcome(len(work.tries), work.tries[-1].location.under(view.thresholds))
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


def _is_last_try(work: RowWork, example: Example, label: str) -> bool:
    return any((last.example, last.label) == (example, label) for last in work.tries[-1:])


def _placed(view: MapView, row: int, work: RowWork, example: Example, label: str) -> Location:
    if not _is_last_try(work, example, label):
        with jobs.working("Asking the checkpoints"):
            cells = workspace().example(view.map.dataset, row, view.map.columns).columns
            location = workspace().place(view.map, replace(example, columns=cells), label)
            work.tries.append(Try(example, label, location))
    return work.tries[-1].location.under(view.thresholds)


def _outcome(number: int, location: Location) -> None:
    place = place_html(asdict(location))
    st.html(f'<div role="status"><b style="color:{plot.TRAIL_COLOR}">Try {number}</b> is {place}</div>')
    if location.hint:
        notice(location.hint, "warning")


def _trail(view: MapView, tries: list[Try], work: RowWork) -> None:
    if len(tries) < 2:
        return
    with st.expander("All the tries"):
        for number, attempt in reversed(list(enumerate(tries, 1))):
            badge, place = plot.palette(view).badge(attempt.label), place_html(asdict(attempt.location))
            with widgets.bar(wrap=False):
                heading = f'<div class="fm-muted">Try {number}, {badge}, {place}</div>'
                st.html(heading + example_html(attempt.example))
                st.button(
                    "Use", key=f"try_{number}", on_click=work.edit, args=[attempt.example, attempt.label]
                )
