"""The Data Map's second tab: the model's mistakes, each leading to its rows and on to generation."""

import pandas as pd
import streamlit as st
from streamlit.column_config import NumberColumn

from flipmap import Confusion, MapView, RowFilter
from flipmap.views.confusion_chart import CELL, READABLE_LABELS, confusion_chart, most_confused
from pages.maps import explorer, listing, plot
from pages.parts import current, navigation, widgets
from pages.parts.text import notice

_GOLD, _PREDICTED = "gold", "predicted"
_MOST_PAIRS = 200
_FEW_LABELS = 6  # Their matrix fits beside the tables.
_COLUMNS = {
    "label": "Gold label",
    "prediction": "Taken for",
    "rows": "Rows",
    "share": NumberColumn("Share", format="%.2f", help="Of the gold label's rows."),
    "precision": NumberColumn(
        "Precision", format="%.2f", help="Of the rows predicted as this label, the share that have it."
    ),
    "recall": NumberColumn(
        "Recall", format="%.2f", help="Of the rows with this label, the share that are predicted as it."
    ),
    "f1": NumberColumn("F1", format="%.2f", help="The harmonic mean of the two."),
}


def show(view: MapView) -> None:
    confusion = view.confusion
    if confusion is None:
        notice("This map has no predictions: it was imported without a model, or its model has no head.")
        navigation.link("start", "Choose a trained classifier")
        return
    st.markdown(
        f"Your unchanged model gets **{confusion.accuracy:.1%}** of these rows right. "
        "Click a cell, a pair or a class to list its rows below."
    )
    if current.model() == f"linear:{view.map.dataset.name}":
        st.caption("It was trained on these very rows, so expect it to do worse on new ones.")
    head = st.container()  # Above the matrix, where a click on it is seen to act.
    few = len(confusion.matrix) <= _FEW_LABELS
    matrix, tables = st.columns(2, gap="medium") if few else (st.container(), st.container())
    with matrix:
        _matrix(confusion)
    pairs, classes = (tables, tables) if few else tables.columns(2)
    with pairs:
        _table("Most confused pairs", confusion.pairs.head(_MOST_PAIRS))
    with classes:
        _table("Precision and recall, weakest class first", confusion.classes.sort_values("f1"))
    with head:
        wanted = _choice(view, confusion)
    listing.show(view, wanted, "confusion_rows")
    if (row := plot.selected_row(view)) is not None and row in view.rows(wanted).index:
        with st.container(border=True, width=560):
            explorer.selected(view, row)


def _matrix(confusion: Confusion) -> None:
    labels = list(confusion.matrix.index)
    if len(labels) > READABLE_LABELS:
        whole = st.toggle(f"Show all {len(labels):,} classes", key="whole_matrix", bind="query-params")
        labels = most_confused(confusion, len(labels) if whole else READABLE_LABELS)
        if not whole:
            st.caption(f"The {len(labels)} classes with the most frequent mistakes.")
    key = _fresh_key("confusion")

    def clicked() -> None:
        for cell in st.session_state[key]["selection"].get(CELL) or ():
            _choose(cell.get("label"), cell.get("prediction"))

    st.altair_chart(confusion_chart(confusion, labels), key=key, on_select=clicked, alt="Confusion matrix")


def _table(title: str, table: pd.DataFrame) -> None:
    st.markdown(f"**{title}**")
    if table.empty:
        st.caption("None: the model gets every row right.")
        return

    # A selected cell ignores clicks, so the table starts afresh whenever the labels are chosen elsewhere.
    own, resets = st.session_state.get(f"{title}-chose", (None, 0))
    resets += own != _fresh_key(title)
    key, st.session_state[f"{title}-chose"] = f"{title}-{resets}", (_fresh_key(title), resets)

    def clicked(line: pd.Series, column: str) -> None:
        # Precision is about the rows that were predicted as a class, and the rest about those that have it.
        if column == "precision":
            _choose(None, line["label"])
        else:
            _choose(line["label"], line.get("prediction"))
        st.session_state[f"{title}-chose"] = _fresh_key(title), resets

    widgets.clickable(table, key, clicked, column_config=_COLUMNS, height=235 if len(table) > 6 else "auto")


def _choose(gold: str | None, predicted: str | None) -> None:
    st.session_state.update({_GOLD: gold, _PREDICTED: predicted})


def _fresh_key(name: str) -> str:
    """A widget with this key starts again whenever the labels are chosen anew."""
    return f"{name}_{hash((st.session_state.get(_GOLD), st.session_state.get(_PREDICTED)))}"


def _choice(view: MapView, confusion: Confusion) -> RowFilter:
    labels, columns = list(confusion.matrix.index), st.columns(3)
    gold = columns[0].selectbox("Gold label", labels, None, placeholder="Any", key=_GOLD, bind="query-params")
    predicted = columns[1].selectbox(
        "Prediction", labels, None, placeholder="Any", key=_PREDICTED, bind="query-params"
    )
    targets = [None, *(label for label in view.map.record.model_labels if label != predicted)]
    target = columns[2].selectbox(
        "Target for generation",
        targets,
        targets.index(gold) if gold in targets else 0,
        format_func=lambda label: label or "Each row's runner-up",
        key=_fresh_key("confusion_target"),
        help="With the gold label as the target, a counterfactual shows what would put the mistake right.",
    )
    wanted = RowFilter(labels=(gold,) if gold else (), predictions=(predicted,) if predicted else ())
    rows = view.rows(wanted)
    to_flip = rows.index[rows["prediction"] != target] if target else rows.index
    with widgets.bar():
        listing.heading(view, wanted, "confusion_export")
        if st.button(
            f"Generate for {len(to_flip):,} of them"
            if len(to_flip) < len(rows)
            else "Generate for these rows",
            type="primary",
            icon=":material/swap_horiz:",
            disabled=to_flip.empty,
            help="Rows that are already predicted as the target are left out.",
        ):
            navigation.generate_for(to_flip.tolist(), target)
    return wanted
