"""A finding's evidence: its chart, and its cases as HTML with inline styles."""

from dataclasses import asdict, replace

import altair as alt
import pandas as pd

from flipmap.audit.finding import Case, Chart
from flipmap.records import Example
from flipmap.views.cards import laid_out
from flipmap.views.diff import edited_html, literal
from flipmap.views.edits import Line, beside, card
from flipmap.views.figures import SHARE
from flipmap.views.look_alikes import example_html
from flipmap.views.palette import GREY, Palette
from flipmap.views.tooltips import tooltips

_AT_FAULT = "#D53C32"
_LINE_HEIGHT = 22


def finding_chart(chart: Chart) -> alt.LayerChart:
    """Each share with its 95% interval, in the check's own order. Those at fault are red, and marked."""
    points = pd.DataFrame(map(asdict, chart.points))
    base = alt.Chart(points).encode(
        color=alt.when("datum.at_fault").then(alt.value(_AT_FAULT)).otherwise(alt.value(GREY)),
        tooltip=tooltips("name", value=SHARE, low=SHARE, high=SHARE, count=","),
    )
    axis, scale = alt.Axis(format=".0%", tickCount=5), alt.Scale(domain=[0, 1])
    if chart.kind != "bars":
        x = alt.X("x:Q", title="The model's probability (dashed: well calibrated)", axis=axis, scale=scale)
        y = alt.Y("value:Q", title=chart.measure, axis=axis, scale=scale)
        diagonal = alt.Chart(pd.DataFrame({"x": [0, 1], "value": [0, 1]}))
        behind = [diagonal.mark_line(color=GREY, strokeDash=[4, 3]).encode(x, y)]
        if chart.kind == "time":
            x, y, behind = alt.X("name:T", title=None), y.scale(zero=True), []
        layers = [
            *behind,
            alt.Chart(points).mark_line(color=GREY).encode(x, y),
            base.mark_rule(strokeWidth=2).encode(x, alt.Y("low:Q", title=chart.measure), y2="high:Q"),
            base.mark_point(filled=True, size=90, opacity=1).encode(x, y),
        ]
        return alt.LayerChart(layer=layers, height=300)
    base = base.transform_calculate(shown="(datum.at_fault ? '▸ ' : '') + datum.name").encode(
        y=alt.Y("shown:N", sort=None, title=None, axis=alt.Axis(labelLimit=190, labelOverlap=False))
    )
    widest = min(1.0, max(0.1, 1.1 * points["high"].max()))
    x = alt.X("value:Q", title=chart.measure, axis=axis, scale=alt.Scale(domain=[0, widest]))
    layers = [
        base.mark_bar(opacity=0.45).encode(x),
        base.mark_rule(strokeWidth=2).encode(alt.X("low:Q", title=chart.measure), x2="high:Q"),
    ]
    return alt.LayerChart(layer=layers, height=len(points) * _LINE_HEIGHT + 90)


def case_html(case: Case, palette: Palette) -> str:
    """A text with the model's answer. An edit of it is a diff, and another row stands beside it."""
    if case.other is None or (
        case.other == case.example and case.other_row is None
    ):  # Or a copy in other data.
        return laid_out("case", replace(case, other_prediction=None), palette, example_html(case.example))
    texts = edited_html if case.other_row is None else beside
    return laid_out("case", case, palette, texts(case.example, case.other))


def added_row_html(line: Line, palette: Palette) -> str:
    """A line of `Workspace.repair_rows`, as an edit of its source."""
    title: str = "Test sentence" if pd.isna(line["source_row"]) else f"From row {line['source_row']}"
    labelled = "model-labelled" if line["label_source"] == "model" else "its source's label"
    before, after = (
        Example(line[f"{side}text"], None if pd.isna(line["pair"]) else line[f"{side}pair"])
        for side in ("source_", "")
    )
    return card(title, palette.badge(line["label"]), literal(labelled), edited_html(before, after))
