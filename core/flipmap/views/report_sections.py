"""The sections of a report, from the tables that the workspace gives."""

from dataclasses import replace
from pathlib import Path

import altair as alt
import pandas as pd

from flipmap.generate.metrics.run_summary import RunSummary
from flipmap.maps.dynamics import Thresholds
from flipmap.maps.summary import summary
from flipmap.maps.view import MapView
from flipmap.views import evaluation_charts as charts
from flipmap.views.cloud import Cloud
from flipmap.views.edits import dcc_html, edit_html
from flipmap.views.evaluation_tables import edit_tables, readable
from flipmap.views.map_chart import legend_html, map_chart
from flipmap.views.palette import Palette
from flipmap.views.report import Section
from flipmap.wording import counted

_MAP_WIDTH = 860
_SUMMARIES = {
    "comparison": ("Comparison", "Runs side by side."),
    "grid": ("Grid", "A run for each mix of method, shots, attribution and window, on the same rows."),
    "faithfulness": (
        "Faithfulness",
        "Each method on a normal linear classifier, and on one that learnt swapped labels.",
    ),
    "suite": ("Test suite", "Examples with the label that any good model should give them."),
    "augmentation": ("Retraining", "One base model, trained with and without each addition."),
}


def map_section(table: pd.DataFrame, description: str, thresholds: Thresholds, palette: Palette) -> Section:
    cloud = Cloud.of(table)
    return Section(
        "Data map",
        f"{summary(table)} {description} Confidence and variability are the mean and the spread, over the "
        f"checkpoints, of the probability of a row's gold label. {cloud.note or ''}",
        charts=[map_chart(cloud, palette, thresholds).properties(width=_MAP_WIDTH)],
        legend=legend_html(palette, list(table["label"].unique())),
    )


def dcc_section(view: MapView, examples: int, palette: Palette) -> Section:
    shown = view.dccs.head(examples)
    return Section(
        "DCCs",
        "A data-constrained counterfactual is a hard or ambiguous row with a look-alike that has another "
        f"gold label. This map has {len(view.dccs):,}.",
        notes=view.notes,
        cards_caption=f"The best {len(shown):,}, each beside its look-alike. Shared words are marked",
        cards=[dcc_html(line, palette) for line in shown.to_dict("records")],
    )


def shortcut_section(table: pd.DataFrame, examples: int, palette: Palette) -> Section:
    section = Section(
        "Shortcuts",
        f"Patterns that go with a label in the data: {table['significant'].sum():,} of those tried are "
        "significant. The effect is the rise in the label's probability from without a pattern to with it.",
        notes=table.attrs["notes"],
        settings=table.attrs["settings"],
    )
    if table.empty:
        return section
    # A person's marks are findings wherever they rank.
    shown = table[(table.index < examples) | table["mark"].notna()]
    chart = charts.shortcut_chart(shown, palette).properties(width=520)
    return replace(section, charts=[chart], tables=readable(shown))


def run_section(
    title: str, rows: pd.DataFrame, metrics: pd.DataFrame, examples: int, palette: Palette
) -> Section:
    """The diffs are spread evenly over the run, failures too, so that they are not its best."""
    summary, rows = RunSummary.of(rows), rows[~rows["skipped"]]
    count = min(examples, len(rows))
    shown = rows.iloc[[place * len(rows) // count for place in range(count)]]
    conventions = " The metrics follow CEval's conventions." if metrics.attrs["settings"]["ceval"] else ""
    return Section(
        title,
        f"{summary.outcome}.{conventions}",
        notes=[*summary.notes, *metrics.attrs["notes"]],
        tables=edit_tables(summary) | readable(metrics),
        cards_caption=f"{count:,} of {counted(len(rows), 'result')}{', evenly spaced' * (count < len(rows))}",
        cards=[edit_html(line, palette) for line in shown.to_dict("records")],
    )


def evaluation_section(table: pd.DataFrame) -> Section:
    """A comparison, a grid, a test of faithfulness, a suite's scores or a retraining."""
    name, summary = _SUMMARIES[table.attrs["kind"]]
    if suite := table.attrs["settings"].get("suite"):
        name += f": {Path(suite).name}"
    return Section(
        name,
        f"{summary} {table.attrs['title']}.",
        notes=table.attrs["notes"],
        charts=_charts(table),
        tables=readable(table),
        settings=table.attrs["settings"],
    )


def _charts(table: pd.DataFrame) -> list[alt.LayerChart]:
    match table.attrs["kind"]:
        case "suite":
            return [charts.suite_chart(table)]
        case "augmentation":
            return [
                chart.properties(title=test)
                for test in table["test"].unique()
                for chart in charts.augmentation_charts(table, test)
            ]
        case "faithfulness":
            return charts.faithfulness_charts(table, "flip_rate")
    metrics = [name for name in charts.charted_metrics(table) if name in ("flip_rate", "distance")]
    return [charts.comparison_charts(table, name)[0] for name in metrics]
