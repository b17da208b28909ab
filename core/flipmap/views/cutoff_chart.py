"""The table of `Workspace.threshold`, as a curve to click on."""

from typing import cast

import altair as alt
import pandas as pd

from flipmap.views.figures import SHARE
from flipmap.views.tooltips import tooltips

CUTOFF = "cutoff"
"""The name of the chart's selection: the `threshold` of the point nearest to a click."""


def cutoff_chart(table: pd.DataFrame, across: str, present: float | None) -> alt.LayerChart:
    """Precision against `coverage` or `recall`. A ring marks the first cut-off from `present` on."""
    base = alt.Chart(table).encode(
        alt.X(f"{across}:Q", title=across.capitalize()).axis(format="%"),
        alt.Y("precision:Q", title="Precision").axis(format="%").scale(zero=False),
        tooltip=tooltips(threshold="", precision=SHARE, recall=SHARE, coverage=SHARE),
    )
    clicked = alt.selection_point(CUTOFF, fields=["threshold"], nearest=True, toggle=False)
    own = table[table["threshold"] >= (present or float("inf"))].head(1)
    layers = [
        base.mark_circle(color="#7F70E8", cursor="pointer").add_params(clicked),
        base.transform_filter("datum.chosen").mark_circle(color="#009E73", size=160, opacity=1),
        base.properties(data=own).mark_point(color="#D55E00", size=380),
    ]
    return cast(alt.LayerChart, alt.layer(*layers, height=300))
