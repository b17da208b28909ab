"""The small charts beside a map: histograms, and one row's probabilities over the epochs."""

import altair as alt
import numpy as np
import pandas as pd

from flipmap.views.palette import GREY, Palette
from flipmap.views.tooltips import tooltips

_BINS = 20
_RIVALS = 3


def histogram(table: pd.DataFrame, measure: str, epochs: int) -> alt.Chart:
    """Of `confidence`, `variability` or `correctness`. The chart holds counts alone, whatever the size."""
    if measure == "correctness":  # It takes one value for each number of epochs.
        edges = (np.arange(epochs + 2) - 0.5) / epochs
    else:
        edges = np.linspace(0, 0.5 if measure == "variability" else 1, _BINS + 1)
    counts, _ = np.histogram(table[measure].clip(edges[0], edges[-1]), edges)
    bars = pd.DataFrame({"start": edges[:-1], "end": edges[1:], "rows": counts})
    # Most rows are easy, and on a linear scale they would hide the rest.
    ticks = [0, *(10**power for power in range(1, len(str(counts.max()))))]
    chart: alt.Chart = alt.Chart(bars, mark=alt.MarkDef("bar", color=GREY, binSpacing=1), height=165)
    return chart.encode(
        alt.X("start:Q", bin="binned", title=measure.capitalize()).axis(
            values=[0, 0.25, 0.5, 0.75, 1], format=".2~f"
        ),
        alt.X2("end"),
        alt.Y("rows:Q", title="Rows (log)").scale(type="symlog").axis(values=ticks, format=",d"),
        tooltip=tooltips(rows=","),
    )


def epochs_chart(epochs: pd.DataFrame, gold: str, palette: Palette) -> alt.Chart:
    """From `epoch, label, probability`: the gold label's line is solid, and its closest rivals' dashed."""
    peaks = epochs[epochs["label"] != gold].groupby("label")["probability"].max()
    lines = epochs[epochs["label"].isin([gold, *peaks.nlargest(_RIVALS).index])]
    chart: alt.Chart = alt.Chart(lines.assign(gold=lines["label"] == gold), height=190)
    drawn: alt.Chart = chart.mark_line(point=alt.OverlayMarkDef(size=70)).encode(
        alt.X("epoch:O", title="Epoch").axis(labelAngle=0, labelOverlap=True),
        alt.Y("probability:Q", title="Probability").scale(domain=[0, 1]).axis(values=[0, 0.5, 1]),
        *palette.channels(),
        alt.StrokeDash("gold:N", legend=None).scale(domain=[True, False], range=[[1, 0], [3, 3]]),
        tooltip=tooltips("label", epoch="d", probability=".3f"),
    )
    return drawn
