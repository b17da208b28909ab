"""The chart of `Workspace.vector_map`."""

import altair as alt
import pandas as pd

from flipmap.audit.new_rows import OTHER_ROWS, TRAINING_ROWS
from flipmap.views.palette import COLORS, GREY
from flipmap.views.tooltips import tooltips


def vector_chart(points: pd.DataFrame) -> alt.Chart:
    """The training rows are grey and drawn first, and the other rows blue. New topics have other shapes."""
    kinds = list(dict.fromkeys([TRAINING_ROWS, OTHER_ROWS, *points["kind"]]))
    legend = alt.Legend(title=None, orient="top", labelLimit=320)
    return alt.Chart(points[::-1], height=560, mark=alt.MarkDef("point", filled=True, opacity=0.6)).encode(
        x=alt.X("x:Q", axis=None),
        y=alt.Y("y:Q", axis=None),
        color=alt.Color("kind:N", legend=legend).scale(
            domain=kinds, range=[GREY, COLORS[1], COLORS[0], *COLORS[2:]]
        ),
        shape=alt.Shape("kind:N").scale(domain=kinds),
        tooltip=tooltips("text", "kind", "row"),
    )
