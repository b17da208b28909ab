"""The example to edit: choosing or typing it, and what the model makes of it."""

import random
from typing import Any

import streamlit as st

from flipmap import Classifier, Dataset, Example, Prediction, WordScore
from flipmap.catalog.tables import containing
from flipmap.models.second_opinion import known_task
from flipmap.records import Field
from flipmap.views.prediction import probabilities_html, shaded_html
from pages.parts import current, jobs, widgets
from pages.parts.inputs import ask
from pages.parts.store import workspace
from pages.parts.text import notice, piece

_MOST_MATCHES = 50
_SHADINGS_WITHOUT_GRADIENTS = {"occlusion": "Occlusion", "shap": "SHAP"}
_SHADINGS = {"saliency": "Saliency", "ig": "Integrated gradients"} | _SHADINGS_WITHOUT_GRADIENTS


def field_names(data: Dataset) -> dict[Field, str]:
    if not data.is_pair:
        return {"text": "Text"}
    if data.labels and known_task(data.labels, True):
        return {"text": "Premise", "pair": "Hypothesis"}
    return {"text": "First text", "pair": "Second text"}


def pick_row(data: Dataset) -> int:
    index = data.frame.index
    row = _row_or_first(data)

    def step() -> None:
        """A sample lacks some numbers, so move on in the same direction."""
        wanted = st.session_state["row_number"]
        position = index.searchsorted(wanted) if wanted > row else index.searchsorted(wanted, "right") - 1
        current.select_row(int(index[position]))

    st.session_state["row_number"] = row
    ask("row_number", min_value=int(index[0]), max_value=int(index[-1]), on_change=step)
    st.button(
        "Random", icon=":material/casino:", on_click=lambda: current.select_row(int(random.choice(index)))
    )
    with st.popover("Find a row", icon=":material/search:"):
        _search(data)
    return row


def type_text(data: Dataset) -> Example | None:
    """It starts as the text of the last results, or else as the selected row, to be changed."""
    typed = (kept.record.request.example for kept in current.results() if kept.record.request.row is None)
    start = next(typed, None) or workspace().example(data, _row_or_first(data))
    if sent := st.session_state.pop("arriving_text", None):
        st.session_state.update({f"typed-{field}-{data.version}": sent.get(field) for field in sent.fields})
    with st.container(horizontal=True):
        texts = [
            ask("typed", f"{field}-{data.version}", label=name, value=start.get(field))
            for field, name in field_names(data).items()
        ]
    if all(text.strip() for text in texts):
        return Example(*texts)
    notice("Type something in every box, then click outside it.")
    return None


def show(data: Dataset, classifier: Classifier, example: Example, row: int | None) -> tuple[Prediction, str]:
    """Gives the prediction, and the attribution method that shades the words."""
    palette, prediction = current.palette(classifier.labels), workspace().predict_one(example, classifier)
    with st.container(border=True):
        left, right = st.columns([5, 3], gap="large")
        with right:
            gold = row is not None and palette.badge(data.frame["label"].get(row))
            piece("prediction", probabilities_html(prediction, palette), gold)
        with left:
            texts, by = st.empty(), _shading(classifier)
            with jobs.working("Weighing the words"):
                scores = _scores(classifier.identity, example, by, classifier)
            with texts:
                piece("shaded", _shaded(data, classifier, example, scores))
        if prediction.truncated:
            notice("Truncated: the model reads only the start. The dimmed rest is never edited.", "warning")
    return prediction, by


def _row_or_first(data: Dataset) -> int:
    row = current.row()
    return int(data.frame.index[0]) if row is None else row


def _search(data: Dataset) -> None:
    if wanted := st.text_input("Words in the row").strip():
        found = containing(data.frame, wanted).head(_MOST_MATCHES)
        widgets.row_table(found[["text", "label"]].reset_index(), f"found-{wanted}", width=560)


def _shading(classifier: Classifier) -> Any:
    with widgets.bar():
        st.caption(
            "Shaded words matter most, by",
            width="content",
            help="Saliency is the size of the gradient. The other methods are signed: underlined words "
            "in orange speak against the prediction. The cgg and cggv methods use the same choice.",
        )
        return ask("by", options=_SHADINGS if classifier.has_gradients else _SHADINGS_WITHOUT_GRADIENTS)


@st.cache_resource(max_entries=256, show_spinner=False)
def _scores(identity: str, example: Example, by: str, _classifier: Classifier) -> list[WordScore]:
    return workspace().explain_one(example, _classifier, by=by)


def _shaded(
    data: Dataset, classifier: Classifier, example: Example, scores: list[WordScore]
) -> dict[str, str]:
    peak = max((abs(score.score) for score in scores), default=0.0)
    return {
        name: shaded_html(
            example.get(field),
            [score for score in scores if score.field == field],
            peak=peak,
            read=classifier.readable(example, field),
        )
        for field, name in field_names(data).items()
    }
