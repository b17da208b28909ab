"""A stored evaluation as tables for people to read. Downloads keep the plain numbers."""

from collections.abc import Callable, Mapping
from dataclasses import asdict

import pandas as pd

from flipmap.generate.metrics.run_summary import RunSummary
from flipmap.views.figures import TERMS

Tables = dict[str, pd.DataFrame]
LABEL_SOURCES = {
    "person": "Confirmed by a person",
    "dataset": "Labelled by the data",
    "model": "Model-labelled",
}
_TERMS = pd.DataFrame(map(asdict, TERMS.values()), list(TERMS))


def readable(table: pd.DataFrame) -> Tables:
    """What a verb of evaluation returned, as tables under their captions."""
    return _READERS[table.attrs["kind"]](table)


def edit_tables(summary: RunSummary) -> Tables:
    """What a run's flips have in common. A table with no line is left out."""
    changes = [(c.description, f"{c.original_label} → {c.new_label}", c.flips) for c in summary.changes]
    tables = {
        summary.changes_caption: pd.DataFrame(changes, columns=["Change", "Prediction", "Flips"]),
        "Kinds of edit": pd.DataFrame(list(summary.kinds.items()), columns=["Kind", "Flips"]),
    }
    return {caption: lines for caption, lines in tables.items() if len(lines)}


def latex(table: pd.DataFrame) -> str:
    """The `readable` tables for a paper. They need the package booktabs."""
    return "\n".join(
        f"% {' '.join(caption.split())}\n{lines.to_latex(index=False, escape=True, float_format=str)}"
        for caption, lines in readable(table).items()
    )


def source_names(table: pd.DataFrame) -> pd.Series:
    """What tells a comparison's runs apart. In a grid, that is their settings."""
    if "method" not in table:
        return table["source"]
    names = table["method"]
    for column, wording in {"shots": ", {:.0f}-shot", "attribution": ", {}", "window": ", by {}"}.items():
        if column in table:
            values = table[column].mask(table[column] == "auto")
            names = names + values.map(wording.format, na_action="ignore").astype("str").fillna("")
    return names


def estimate_columns(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """`mean, n, low, high` of the estimate whose mean is in this column.

    The `low` of `gain` is in `gain_low`, and that of `second_accuracy` in `second_low`.
    Where the table has no such column, it is in `low`.
    """
    stem = column.removesuffix("_accuracy")
    ends = {end: table[f"{stem}_{end}" if f"{stem}_{end}" in table else end] for end in ("n", "low", "high")}
    return pd.DataFrame({"mean": table[column], **ends})


def comparison_lines(table: pd.DataFrame) -> pd.DataFrame:
    """A line for each metric and run of a comparison or a grid."""
    table = table.join(_TERMS, on="metric")
    columns = {
        "Metric": table["title"],
        "Run": source_names(table),
        "Mean": _estimates(table, "mean"),
        "Difference": _estimates(table, "difference", "+"),
    }
    return pd.DataFrame(columns)


def _metrics(table: pd.DataFrame) -> Tables:
    lines = table[table["n"] > 0].join(_TERMS, on="metric")
    if table.attrs["settings"]["ceval"]:
        any_change = "The classifier gives the new text any other label, as CEval counts it."
        lines.loc[lines["metric"] == "flip_rate", "meaning"] = any_change
    formats = {
        "Metric": "{title}",
        "Mean": "{mean:{spec}}",
        "95% interval": "{low:{spec}} to {high:{spec}}",
        "n": "{n:,}",
        "What it is": "{meaning}",
    }
    return {"Metrics": _filled(lines, formats)}


def _comparison(table: pd.DataFrame) -> Tables:
    lines = comparison_lines(table)
    runs = lines["Run"].unique()
    captions = {
        "Mean": "Means, with their 95% intervals",
        "Difference": f"Paired differences from {runs[0]}, on the rows that count in both",
    }
    tables = {}
    for column, caption in captions.items():
        cells = lines[lines[column] != ""]
        if len(cells):
            wide = cells.pivot(index="Metric", columns="Run", values=column).rename_axis(columns=None)
            wide = wide.loc[cells["Metric"].unique(), cells["Run"].unique()].fillna("")
            tables[caption] = wide.rename(columns={"Metric": "Metric "}).reset_index()
    return tables


def _faithfulness(table: pd.DataFrame) -> Tables:
    lines = table.query("normal_n > 0 or reversed_n > 0").join(_TERMS, on="metric")
    columns = {
        "Method": lines["method"].astype(object).fillna("(classifier)"),
        "Metric": lines["title"],
        "Normal": _estimates(lines, "normal"),
        "Reversed": _estimates(lines, "reversed"),
        "Drop": _cells(lines, "{drop:+{spec}}"),
        "Drop on shared rows": _estimates(lines, "paired_drop", "+"),
    }
    return {"Each metric on both classifiers, with 95% intervals": pd.DataFrame(columns)}


def _shortcuts(table: pd.DataFrame) -> Tables:
    columns = {
        "Pattern": table["pattern"],
        "Field": table["field"],
        "Label": table["label"],
        "Rows": table["rows"],
        "With the label": _cells(table, "{label_share:.0%}"),
        "z": table["z"].astype(float).round(1),
        "Significant": ["yes" if significant else "a lead" for significant in table["significant"]],
        "Effect": table["effect"].astype(float).round(3),
        "95% interval": _cells(table, "{effect_low:+.3f} to {effect_high:+.3f}"),
        "Your mark": _cells(table, "{mark}"),
    }
    return {"Patterns, strongest first": pd.DataFrame(columns)}


def _suite(table: pd.DataFrame) -> Tables:
    formats = {
        "Cases": "{name}",
        "n": "{n:,}",
        "Accuracy": "{accuracy:.1%}",
        "95% interval": "{low:.1%} to {high:.1%}",
        "Second model": "{second_accuracy:.1%}",
        "Its 95% interval": "{second_low:.1%} to {second_high:.1%}",
        "Baseline": "{baseline_accuracy:.1%}",
        "Baseline's 95% interval": "{baseline_low:.1%} to {baseline_high:.1%}",
        "Fixed": "{fixed:,}",
        "Broken": "{broken:,}",
    }
    return {"Accuracy on the suite": _filled(table.assign(name=group_names(table)), formats)}


def group_names(table: pd.DataFrame) -> list[str]:
    """Of a suite's scores."""
    return [
        "All" if by == "overall" else LABEL_SOURCES[group] if by == "label_source" else f"Category: {group}"
        for by, group in zip(table["by"], table["group"], strict=True)
    ]


def _augmentation(table: pd.DataFrame) -> Tables:
    formats = {
        "Test set": "{test}",
        "Arm": "{arm}",
        "Trained on": "{rows:,}",
        "Accuracy": "{accuracy:.1%}",
        "95% interval": "{low:.1%} to {high:.1%}",
        "n": "{n:,}",
        "Seed SD": "{seed_sd:.1%}",
        "Gain": "{gain:+.1%}",
        "Its 95% interval": "{gain_low:+.1%} to {gain_high:+.1%}",
        "Gap closed": "{gap_closed:.0%}",
    }
    return {"Accuracy of each arm": _filled(table.sort_values("test", kind="stable"), formats)}


def _filled(table: pd.DataFrame, formats: Mapping[str, str]) -> pd.DataFrame:
    """A column for each format that any line has the values for."""
    return pd.DataFrame(
        {title: cells for title, form in formats.items() if any(cells := _cells(table, form))}
    )


def _cells(table: pd.DataFrame, form: str) -> list[str]:
    """Each line in the format, which names its columns. Empty where one of them has no value."""

    def cell(line: pd.Series) -> str:
        try:
            return form.format_map(line.dropna())
        except KeyError:
            return ""

    return [cell(line) for _, line in table.iterrows()]


def _estimates(table: pd.DataFrame, column: str, sign: str = "") -> list[str]:
    """Such as `92.0% (81.2% to 96.8%), n=50`. One value alone has no interval."""
    lines = estimate_columns(table, column).assign(spec=sign + table["spec"])
    bounds = _cells(lines, " ({low:{spec}} to {high:{spec}})")
    return _cells(lines.assign(bounds=bounds), "{mean:{spec}}{bounds}, n={n:,}")


_READERS: dict[str, Callable[[pd.DataFrame], Tables]] = {
    "metrics": _metrics,
    "comparison": _comparison,
    "grid": _comparison,
    "faithfulness": _faithfulness,
    "shortcuts": _shortcuts,
    "suite": _suite,
    "augmentation": _augmentation,
}
