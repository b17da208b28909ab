"""A confusion matrix as an Altair chart."""

from typing import cast

import altair as alt
import numpy as np
import pandas as pd

from flipmap.stats.confusion import Confusion
from flipmap.views.tooltips import tooltips

CELL = "cell"
"""The name of the chart's selection: the `label` and `prediction` of a clicked cell."""

READABLE_LABELS = 15
_FEW_LABELS = 4
_DARK_SHARE = 0.35  # From here on, a cell needs white figures.


def most_confused(confusion: Confusion, count: int = READABLE_LABELS) -> list[str]:
    """The labels of the most frequent mistakes, each next to the one that it is taken for."""
    in_pairs = confusion.pairs[["label", "prediction"]].to_numpy().ravel()
    return list(dict.fromkeys([*in_pairs, *confusion.matrix.index]))[:count]


def confusion_chart(confusion: Confusion, labels: list[str]) -> alt.LayerChart:
    """The part of the matrix that these labels span. A cell's shade is its share of its gold label's rows."""
    counts = confusion.matrix.loc[labels, labels].to_numpy()
    down, across = np.nonzero(counts)
    names = np.array(labels, object)
    cells = pd.DataFrame({"label": names[down], "prediction": names[across], "rows": counts[down, across]})
    cells["share"] = cells["rows"] / cells["label"].map(confusion.matrix.sum(axis=1))
    few, readable = len(labels) <= _FEW_LABELS, len(labels) <= READABLE_LABELS
    axis = alt.Axis(
        labelLimit=170,
        labelFontSize=12 if readable else 9,
        labelOverlap=False,
        labelFlush=False,
        grid=not few,
    )
    base = alt.Chart(cells).encode(
        alt.X("prediction:N", title="Prediction", axis=axis).scale(domain=labels),
        alt.Y("label:N", title="Gold label", axis=axis, scale=alt.Scale(domain=labels)),
        tooltip=tooltips("label", "prediction", rows=",", share=".1%"),
    )
    shade = alt.Color("share:Q", legend=None).scale(type="sqrt", domain=[0, 1], range=["#ECE9FB", "#4636AD"])
    layers = [
        base.mark_rect(cursor="pointer")
        .encode(shade)
        .add_params(alt.selection_point(CELL, fields=["label", "prediction"], toggle=False))
    ]
    if readable:
        ink = alt.when(alt.datum.share > _DARK_SHARE).then(alt.value("white")).otherwise(alt.value("black"))
        numbers = base.mark_text(fontSize=14 if few else 11, cursor="pointer")
        layers.append(numbers.encode(alt.Text("rows:Q", format=","), color=ink))
    height = 340 if few else 200 + len(labels) * (26 if readable else 10)
    chart = alt.layer(*layers).properties(height=height).configure_axisX(labelAngle=0 if few else -90)
    return cast(alt.LayerChart, chart)
