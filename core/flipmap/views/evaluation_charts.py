"""A stored evaluation as charts. Each shows its estimates with their 95% intervals."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from flipmap.views.evaluation_tables import estimate_columns, group_names, source_names
from flipmap.views.figures import SHARE, TERMS
from flipmap.views.palette import GREY, Palette
from flipmap.views.tooltips import tooltips

# Neither is a label's colour.
_SERIES_COLORS = "#7F70E8", GREY
_LINE_HEIGHT = 26
_CHARTED_PATTERNS = 15


def charted_metrics(table: pd.DataFrame) -> list[str]:
    """The metrics that a comparison, a grid or a test of faithfulness has measured."""
    if "normal_n" in table:
        table = table[table["method"].notna()].assign(n=lambda t: t["normal_n"] + t["reversed_n"])
    return [name for name in TERMS if name in set(table["metric"][table["n"] > 0])]


def comparison_charts(table: pd.DataFrame, metric: str) -> list[alt.LayerChart]:
    """One metric for each run, and its paired differences where the runs share rows."""
    term, lines = TERMS[metric], table.assign(name=source_names(table))[table["metric"] == metric]
    means = _intervals(_part(lines, "mean"), term.title, term.spec)
    return [means, *_paired(lines, "difference", "Paired difference from the first", term.spec)]


def faithfulness_charts(table: pd.DataFrame, metric: str) -> list[alt.LayerChart]:
    term, lines = TERMS[metric], table[table["metric"] == metric].rename(columns={"method": "name"})
    means = _two_series(lines, term.title, term.spec, {"normal": "normal", "reversed": "reversed"})
    return [means, *_paired(lines, "paired_drop", "Drop on shared rows", term.spec)]


def shortcut_chart(table: pd.DataFrame, palette: Palette) -> alt.LayerChart:
    """The effect of the strongest patterns, in the colour and shape of their labels."""
    top = table.head(_CHARTED_PATTERNS)
    names = top["pattern"] + " (" + top["field"] + ")" if top["field"].nunique() > 1 else top["pattern"]
    lines = _part(top.assign(name=names), "effect").assign(label=top["label"])
    return _intervals(lines, "Rise in the label's probability", ".2f", palette, difference=True)


def suite_chart(table: pd.DataFrame) -> alt.LayerChart:
    lines = table.assign(name=group_names(table))
    if "second_accuracy" not in table:
        return _intervals(_part(lines, "accuracy"), "Accuracy", SHARE)
    return _two_series(
        lines, "Accuracy", SHARE, {"first model": "accuracy", "second model": "second_accuracy"}
    )


def augmentation_charts(table: pd.DataFrame, test: str) -> list[alt.LayerChart]:
    """Each arm's accuracy on one test set, and its gain on the first arm, which adds nothing."""
    lines = table[table["test"] == test].assign(name=lambda t: t["arm"])
    return [
        _intervals(_part(lines, "accuracy"), "Accuracy", SHARE),
        _intervals(_part(lines[1:], "gain"), "Gain on no additions", SHARE, difference=True),
    ]


def _part(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """`name, mean, n, low, high` of one of the table's estimates, where it was measured."""
    return estimate_columns(table, column).assign(name=table["name"]).dropna(subset="mean")


def _two_series(lines: pd.DataFrame, title: str, spec: str, columns: Mapping[str, str]) -> alt.LayerChart:
    """Two estimates for each name. `columns` are by their titles in the legend."""
    both = pd.concat(_part(lines, column).assign(label=label) for label, column in columns.items())
    chart: alt.LayerChart = _intervals(both, title, spec, Palette(tuple(columns), _SERIES_COLORS))
    return chart.encode(yOffset="label:N")


def _paired(lines: pd.DataFrame, column: str, title: str, spec: str) -> list[alt.LayerChart]:
    """The chart of a paired difference, unless the runs share no rows."""
    paired = _part(lines, column)
    return [_intervals(paired, title, spec, difference=True)] if len(paired) else []


def _intervals(
    lines: pd.DataFrame, title: str, spec: str, palette: Palette | None = None, *, difference: bool = False
) -> alt.LayerChart:
    """`palette` names the values of a column `label`."""
    is_share = spec == SHARE and not difference
    axis = alt.Axis(format=".0%" if is_share else "~%" if spec == SHARE else ",~f", tickCount=5)
    scale = alt.Scale(domain=[0, 1], clamp=True) if is_share else alt.Scale(zero=True)
    base = alt.Chart(lines).encode(
        y=alt.Y("name:N", sort=list(lines["name"].unique()), title=None, axis=alt.Axis(labelLimit=230)),
        color=alt.value(_SERIES_COLORS[0]),
        tooltip=tooltips("name", mean=spec, low=spec, high=spec, n=","),
    )
    shape: alt.Shape | alt.ShapeValue = alt.ShapeValue("circle")
    if palette:
        shown = [label for label in palette.labels if label in set(lines["label"])]
        legend = alt.Legend(title=None, orient="top", values=shown, columns=4, symbolOpacity=1)
        color, shape = palette.channels(legend)
        base = base.encode(color)
    layers = [
        base.mark_point(filled=True, size=170, opacity=1).encode(
            x=alt.X("mean:Q", title=title, axis=axis, scale=scale), shape=shape
        ),
        base.mark_rule(strokeWidth=2).encode(x=alt.X("low:Q", title=title), x2="high:Q"),
    ]
    if difference:
        zero = alt.Chart(pd.DataFrame({"zero": [0]})).mark_rule(color=GREY, strokeDash=[4, 3])
        layers.append(zero.encode(x=alt.X("zero:Q", title=title)))
    return alt.LayerChart(layer=layers, height=max(len(lines), 2) * _LINE_HEIGHT + (130 if palette else 85))
