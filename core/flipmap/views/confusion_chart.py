"""A confusion matrix as an Altair chart."""

from typing import cast

import altair as alt

from flipmap.stats.confusion import Confusion
from flipmap.views.tooltips import tooltips

CELL = "cell"
"""The name of the chart's selection: the `label` and `prediction` of a clicked cell."""

_READABLE_LABELS = 15


def most_confused(confusion: Confusion, count: int = _READABLE_LABELS) -> list[str]:
    """The labels of the most frequent mistakes, each next to the one that it is taken for."""
    in_pairs = confusion.pairs[["label", "prediction"]].to_numpy().ravel()
    return list(dict.fromkeys([*in_pairs, *confusion.matrix.index]))[:count]


def confusion_chart(confusion: Confusion, labels: list[str]) -> alt.LayerChart:
    """The part of the matrix that these labels span. A cell's shade is its share of its gold label's rows."""
    cells = confusion.cells.query("label in @labels and prediction in @labels")
    axis, scale = alt.Axis(labelLimit=170, labelOverlap=False), alt.Scale(domain=labels)
    base = alt.Chart(cells).encode(
        alt.X("prediction:N", title="Prediction", axis=axis, scale=scale),
        alt.Y("label:N", title="Gold label", axis=axis, scale=scale),
        tooltip=tooltips("label", "prediction", rows=",", share=".1%"),
    )
    shade = alt.Color("share:Q", legend=None).scale(type="sqrt", domain=[0, 1], range=["#ECE9FB", "#9C90F0"])
    clicked = alt.selection_point(CELL, fields=["label", "prediction"], toggle=False)
    layers = [
        base.mark_rect(cursor="pointer").encode(shade).add_params(clicked),
        base.mark_text(color="black", cursor="pointer").encode(text="rows:Q"),
    ]
    return cast(alt.LayerChart, alt.layer(*layers, height=220 + 26 * len(labels)))
