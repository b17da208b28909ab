"""An audit's scores: by class, and beside a baseline."""

from dataclasses import asdict

import altair as alt
import pandas as pd

from flipmap.audit.result import Comparison
from flipmap.catalog.scorecard import Scorecard
from flipmap.views.figures import SHARE
from flipmap.views.palette import GREY
from flipmap.views.summary import heading, weakest_first
from flipmap.views.tooltips import tooltips

_RED, _GREEN, _VIOLET = "#D53C32", "#009E73", "#6C5CD6"
_MOST_CLASSES, _MOST_VALUES = 6, 10
_LINE_HEIGHT, _FRAME_HEIGHT = 26, 100


def class_chart(card: Scorecard) -> alt.LayerChart:
    """The precision and recall of the classes with the lowest recall, with their 95% intervals."""
    classes = weakest_first(card)[:_MOST_CLASSES]
    scores = pd.DataFrame(
        {"class": each.label, "measure": measure, **asdict(getattr(each, measure))}
        for each in classes
        for measure in ("recall", "precision")
    )
    shown = f"The {len(classes)} weakest of {len(card.classes):,} classes" * (
        len(classes) < len(card.classes)
    )
    base = alt.Chart(scores).encode(
        alt.X("mean:Q", title=shown or None).axis(format=".0%", tickCount=5).scale(zero=False),
        alt.Y("class:N", title=None, sort=None),
        alt.YOffset("measure:N"),
        alt.Color("measure:N").scale(range=[GREY, _VIOLET]).legend(title=None, orient="right"),
        tooltip=tooltips("class", "measure", mean=SHARE, low=SHARE, high=SHARE, n=","),
    )
    layers = [base.mark_rule().encode(x="low:Q", x2="high:Q"), base.mark_circle(size=70, opacity=1)]
    return alt.LayerChart(layer=layers[::-1], height=len(classes) * _LINE_HEIGHT + _FRAME_HEIGHT / 2)


def bound_chart(comparison: Comparison) -> alt.LayerChart:
    """Each metric's change, with a line down to its bound. To pass, that must end right of the tolerance."""
    changes = pd.DataFrame(
        {"metric": heading(each.name), "change": -100 * each.fall, "low": -100 * each.most_lost}
        for each in comparison.metrics
    )
    least = -100 * comparison.tolerance
    x = alt.X("change:Q", title="Points gained, and the 95% bound. Dashed: the tolerance").scale(padding=20)
    base = alt.Chart(changes).encode(
        x,
        alt.Y("metric:N", title=None, sort=None),
        color=alt.when(alt.datum.low < least).then(alt.value(_RED)).otherwise(alt.value(_GREEN)),
        tooltip=tooltips("metric", change="+.1f", low="+.1f"),
    )
    layers = [
        alt.Chart(pd.DataFrame({"change": [0]})).mark_rule(color=GREY).encode(x),
        alt.Chart(pd.DataFrame({"change": [least]})).mark_rule(color=_RED, strokeDash=[4, 3]).encode(x),
        base.mark_rule(strokeWidth=3).encode(x2="low:Q"),
        base.mark_point(filled=True, size=130, opacity=1),
    ]
    return alt.LayerChart(layer=layers, height=len(changes) * _LINE_HEIGHT + _FRAME_HEIGHT)


def move_charts(comparison: Comparison) -> list[alt.LayerChart]:
    """One for the classes and one for each group column. Broken rows point left."""
    if not comparison.moves:
        return []
    charts = []
    for by, moves in pd.DataFrame(map(asdict, comparison.moves)).groupby("by", sort=False):
        values = moves["value"].unique()
        shown = moves[moves["value"].isin(values[:_MOST_VALUES])]
        bars = (
            alt.Chart(shown.assign(signed=shown["rows"].mask(shown["change"] == "broken", -shown["rows"])))
            .mark_bar()
            .encode(
                alt.X("signed:Q", title="Rows").axis(labelExpr="abs(datum.value)", tickMinStep=1),
                alt.Y("value:N", title=None, sort=None),
                alt.Color("change:N")
                .scale(domain=["broken", "fixed", "changed"], range=[_RED, _GREEN, GREY])
                .legend(title=None, orient="bottom"),
                tooltip=tooltips("value", "change", rows=","),
            )
        )
        title = f"By {by}" + f": the top {_MOST_VALUES} of {len(values):,}" * (len(values) > _MOST_VALUES)
        height = len(values[:_MOST_VALUES]) * _LINE_HEIGHT + _FRAME_HEIGHT + _LINE_HEIGHT
        charts.append(alt.LayerChart(layer=[bars], title=title, height=height))
    return charts
