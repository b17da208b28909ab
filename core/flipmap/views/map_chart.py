"""The data map as an Altair chart: variability across, confidence up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import altair as alt
import pandas as pd

from flipmap.maps.dynamics import Thresholds
from flipmap.views.cloud import Cloud, as_points
from flipmap.views.palette import GREY, Palette
from flipmap.views.tooltips import tooltips

PICK, BRUSH = "pick", "brush"
"""The names of the chart's selections: a clicked `row`, and ranges of `variability` and `confidence`."""

_TINTS = {"easy": "#009E73", "ambiguous": "#E6C800", "hard": "#D53C32"}
_TOLD = ["name", "row", "text", "pair", "label", "prediction", "region"]


@dataclass(frozen=True, eq=False)
class Ringed:
    """Rows that stand out, each in a ring with its number. A `trail` joins them in order."""

    name: str
    rows: pd.DataFrame
    color: str
    trail: bool = False


def map_chart(
    cloud: Cloud,
    palette: Palette,
    thresholds: Thresholds,
    *,
    selected: pd.DataFrame | None = None,
    ringed: Sequence[Ringed] = (),
    faded: bool = False,
    brush: Mapping[str, Sequence[float]] | None = None,
) -> alt.LayerChart:
    """`selected` rows are black. They and the `ringed` ones are drawn whether or not the cloud has them.

    With `brush`, the user can drag a box, which starts at these ranges if there are any.
    `legend_html` is the chart's legend, since one inside it would leave no room with many labels.
    """
    tables = [cloud.points, *(group.rows for group in ringed), *([] if selected is None else [selected])]
    widest = [table["variability"].max() for table in tables if "variability" in table]
    right = 1.06 * float(pd.Series([0.1, 1.2 * thresholds.variability, *widest]).max())
    layers = _regions(thresholds, right)
    if cloud.density is not None:
        layers.append(_density(cloud.density))
    layers.append(_points(cloud, palette, faded, brush))
    layers += _rings(ringed, palette)
    if selected is not None:
        black = alt.MarkDef("point", fill="black", stroke="white", strokeWidth=1.5, size=520, opacity=1)
        layers.append(_shapes(as_points(selected).assign(name="The selected row"), palette, black))
    x = alt.X("variability:Q", title="Variability").scale(domain=[-0.025 * right, right], nice=False)
    y = alt.Y("confidence:Q", title="Confidence").scale(domain=[-0.04, 1.04], nice=False)
    chart = alt.layer(*layers).encode(x.axis(grid=False, tickCount=6), y.axis(grid=False, tickCount=6))
    return cast(alt.LayerChart, chart.properties(height=440))


def legend_html(palette: Palette, labels: Sequence[str]) -> str:
    """The marks of these labels. A long list scrolls."""
    badges = "".join(map(palette.badge, sorted(set(labels), key=str.casefold)))
    return (
        '<div style="display:flex;flex-wrap:wrap;gap:.1em 1em;font-size:.85em;max-height:6.5em;'
        f'overflow-y:auto">{badges}</div>'
    )


def _regions(thresholds: Thresholds, right: float) -> list[alt.Chart]:
    edge = thresholds.variability
    boxes = pd.DataFrame(
        [
            ("easy", 0.0, edge, thresholds.easy, 1.0),
            ("hard", 0.0, edge, 0.0, thresholds.hard),
            ("ambiguous", 0.0, edge, thresholds.hard, thresholds.easy),
            ("ambiguous", edge, right, 0.0, 1.0),
        ],
        columns=["region", "variability", "right", "confidence", "top"],
    ).query("right > variability and top > confidence")
    tint = alt.Fill("region:N", legend=None).scale(domain=list(_TINTS), range=list(_TINTS.values()))
    names = boxes.drop_duplicates("region", keep="last")
    # Each name goes in the corner that no point can reach, or is least likely to.
    names = names.assign(
        variability=names["right"],
        confidence=names["top"].where(names["region"] != "hard", names["confidence"] + 0.06),
    )
    return [
        alt.Chart(boxes).mark_rect(opacity=0.1, aria=False).encode(tint, alt.X2("right"), alt.Y2("top")),
        alt.Chart(names)
        .mark_text(align="right", baseline="top", dx=-6, dy=4, fontSize=13, fontStyle="italic", color=GREY)
        .encode(alt.Text("region:N")),
    ]


def _density(cells: pd.DataFrame) -> alt.Chart:
    shade = alt.FillOpacity("rows:Q", legend=None).scale(type="symlog", range=[0.05, 0.75])
    chart: alt.Chart = alt.Chart(cells).mark_rect(fill=GREY, clip=True, aria=False)
    return chart.encode(shade, alt.X2("right"), alt.Y2("top"))


def _points(
    cloud: Cloud, palette: Palette, faded: bool, brush: Mapping[str, Sequence[float]] | None
) -> alt.Chart:
    mark = alt.MarkDef("point", filled=True, size=60, opacity=0.22 if faded else 0.75, cursor="pointer")
    chart = _shapes(cloud.points, palette, mark).transform_calculate(name="'Row ' + datum.row")
    chart = chart.add_params(alt.selection_point(PICK, fields=["row"], toggle=False))
    if brush is not None:
        start: Any = {"x": brush["variability"], "y": brush["confidence"]} if brush else alt.Undefined
        chart = chart.add_params(alt.selection_interval(BRUSH, zoom=False, translate=False, value=start))
    return chart


def _rings(groups: Sequence[Ringed], palette: Palette) -> list[alt.Chart]:
    """All the groups share their layers, since each layer adds to the time of every click."""
    tables = [_numbered(group) for group in groups if group.rows["confidence"].notna().any()]
    if not tables:
        return []
    points = pd.concat(tables, ignore_index=True)
    rings = points[["variability", "confidence", "number", "ring"]]
    stroke = alt.Stroke("ring:N", scale=None)
    trails = [
        alt.Chart(group.rows[["variability", "confidence"]]).mark_line(
            color=group.color, strokeDash=[4, 3], order=False, aria=False
        )
        for group in groups
        if group.trail
    ]
    return [
        *trails,
        alt.Chart(rings).mark_point(size=430, strokeWidth=2.2, opacity=1, aria=False).encode(stroke),
        alt.Chart(rings)
        .mark_text(dx=17, fontWeight="bold", fontSize=12, aria=False)
        .encode(alt.Text("number:Q"), alt.Fill("ring:N", scale=None)),
        _shapes(points, palette, alt.MarkDef("point", filled=True, size=150, opacity=1)),
    ]


def _numbered(group: Ringed) -> pd.DataFrame:
    numbers = range(1, len(group.rows) + 1)
    points = as_points(group.rows).assign(
        number=numbers, name=[f"{group.name} {n}" for n in numbers], ring=group.color
    )
    return points.dropna(subset="confidence")


def _shapes(points: pd.DataFrame, palette: Palette, mark: alt.MarkDef) -> alt.Chart:
    """A screen reader says each point's `name`."""
    color, shape = palette.channels()
    chart: alt.Chart = alt.Chart(points, mark=mark)
    return chart.encode(
        shape,
        alt.Description("name:N"),
        color=color if mark.fill is alt.Undefined else alt.Undefined,
        tooltip=tooltips(*points.columns.intersection(_TOLD), confidence=".3f", variability=".3f"),
    )
