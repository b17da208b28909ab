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


def finding_chart(chart: Chart | None) -> alt.LayerChart | None:
    """A curve, with each share's 95% interval. Those at fault are red. Bars are drawn by `summary.html`."""
    if chart is None or chart.kind == "bars":
        return None
    points = alt.Chart(pd.DataFrame(map(asdict, chart.points)))
    base = points.encode(
        color=alt.when("datum.at_fault").then(alt.value(_AT_FAULT)).otherwise(alt.value(GREY)),
        tooltip=tooltips("name", value=SHARE, low=SHARE, high=SHARE, count=","),
    )
    axis, scale = alt.Axis(format=".0%", tickCount=5), alt.Scale(domain=[0, 1])
    x = alt.X("x:Q", title="The model's probability (dashed: well calibrated)", axis=axis, scale=scale)
    y = alt.Y("value:Q", title=chart.measure, axis=axis, scale=scale)
    diagonal = alt.Chart(pd.DataFrame({"x": [0, 1], "value": [0, 1]}))
    behind = [diagonal.mark_line(color=GREY, strokeDash=[4, 3]).encode(x, y)]
    if chart.kind == "time":
        x, y, behind = alt.X("name:T", title=None), y.scale(zero=True), []
    layers = [
        *behind,
        points.mark_line(color=GREY).encode(x, y),
        base.mark_rule(strokeWidth=2).encode(x, alt.Y("low:Q", title=chart.measure), y2="high:Q"),
        base.mark_point(filled=True, size=90, opacity=1).encode(x, y),
    ]
    return alt.LayerChart(layer=layers, height=300)


def case_html(case: Case, palette: Palette) -> str:
    """A text with the model's answer. An edit of it is a diff, and another row stands beside it."""
    is_copy = case.other == case.example and case.other_row is None  # Of a row in other data.
    if case.other is None or is_copy:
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
