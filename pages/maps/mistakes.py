"""The Data Map's second tab: the model's mistakes, each leading to its rows and on to generation."""

import streamlit as st

from flipmap import MapView, RowFilter
from flipmap.views.confusion_chart import CELL, confusion_chart, most_confused
from pages.maps import listing
from pages.parts.inputs import ask
from pages.parts.text import notice


def show(view: MapView) -> None:
    confusion = view.confusion
    if confusion is None:
        notice("This map has no predictions: it was imported without a model, or its model has no head.")
        return

    def clicked() -> None:
        for cell in st.session_state[key]["selection"].get(CELL) or ():
            st.session_state.update(gold=cell.get("label"), predicted=cell.get("prediction"))

    labels, shown = list(confusion.matrix.index), most_confused(confusion)
    matrix, choice = st.columns([2, 1], gap="medium")
    with choice:
        gold, predicted = ask("gold", options=labels), ask("predicted", options=labels)
    choice.caption(
        f"Click a cell to list its rows. The matrix has {len(shown)} of {len(labels):,} classes, the most "
        "confused first. For a mistake, generation aims at the gold label."
    )
    key = f"confusion-{gold}-{predicted}"  # A selected cell would ignore clicks.
    matrix.altair_chart(confusion_chart(confusion, shown), key=key, on_select=clicked, alt="Confusion matrix")
    wanted = RowFilter(labels=(gold,) if gold else (), predictions=(predicted,) if predicted else ())
    listing.show(view, wanted, target=gold if predicted not in (None, gold) else None)
