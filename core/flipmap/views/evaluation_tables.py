"""A stored evaluation as tables for people to read. Downloads keep the plain numbers."""

from collections.abc import Callable

import pandas as pd

from flipmap.generate.metrics.run_summary import RunSummary
from flipmap.views.figures import SHARE, TERMS, estimate, figure, interval

Tables = dict[str, pd.DataFrame]
LABEL_SOURCES = {
    "person": "Confirmed by a person",
    "dataset": "Labelled by the data",
    "model": "Model-labelled",
}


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
    shots = table["shots"].map(lambda count: f", {count:.0f}-shot", na_action="ignore")
    by = table["attribution"].map(lambda name: f", {name}", na_action="ignore")
    return table["method"] + shots.astype("str").fillna("") + by.astype("str").fillna("")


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
    columns = {
        "Metric": [TERMS[name].title for name in table["metric"]],
        "Run": source_names(table),
        "Mean": _estimates(table, "mean"),
        "Difference": _estimates(table, "difference", "+"),
    }
    return pd.DataFrame(columns)


def _metrics(table: pd.DataFrame) -> Tables:
    meanings = {name: term.meaning for name, term in TERMS.items()}
    if table.attrs["settings"]["ceval"]:
        meanings["flip_rate"] = "The classifier gives the new text any other label, as CEval counts it."
    lines = [
        (term.title, figure(mean, term.spec), interval(low, high, term.spec), f"{n:,}", meanings[name])
        for name, mean, n, low, high in table[table["n"] > 0].itertuples(index=False)
        for term in [TERMS[name]]
    ]
    return {"Metrics": pd.DataFrame(lines, columns=["Metric", "Mean", "95% interval", "n", "What it is"])}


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
    table = table[(table["normal_n"] > 0) | (table["reversed_n"] > 0)]
    specs = [TERMS[name].spec for name in table["metric"]]
    columns = {
        "Method": table["method"].astype(object).fillna("(classifier)"),
        "Metric": [TERMS[name].title for name in table["metric"]],
        "Normal": _estimates(table, "normal"),
        "Reversed": _estimates(table, "reversed"),
        "Drop": [figure(drop, f"+{spec}") for drop, spec in zip(table["drop"], specs, strict=True)],
        "Drop on shared rows": _estimates(table, "paired_drop", "+"),
    }
    return {"Each metric on both classifiers, with 95% intervals": pd.DataFrame(columns)}


def _shortcuts(table: pd.DataFrame) -> Tables:
    columns = {
        "Pattern": table["pattern"],
        "Field": table["field"],
        "Label": table["label"],
        "Rows": table["rows"],
        "With the label": _figures(table["label_share"], ".0%"),
        "z": table["z"].astype(float).round(1),
        "Significant": ["yes" if significant else "a lead" for significant in table["significant"]],
        "Effect": table["effect"].astype(float).round(3),
        "95% interval": _intervals(table, "effect", "+.3f"),
        "Your mark": table["mark"].astype(object).fillna(""),
    }
    return {"Patterns, strongest first": pd.DataFrame(columns)}


def _suite(table: pd.DataFrame) -> Tables:
    columns = {
        "Cases": group_names(table),
        "n": _figures(table["n"], ","),
        "Accuracy": _figures(table["accuracy"], SHARE),
        "95% interval": _intervals(table, "accuracy", SHARE),
    }
    for other, title in (("second", "Second model"), ("baseline", "Baseline")):
        if f"{other}_accuracy" in table:
            columns |= {
                title: _figures(table[f"{other}_accuracy"], SHARE),
                "Its 95% interval": _intervals(table, f"{other}_accuracy", SHARE),
                "Fixed": _figures(table["fixed"], ","),
                "Broken": _figures(table["broken"], ","),
            }
    return {"Accuracy on the suite": pd.DataFrame(columns)}


def group_names(table: pd.DataFrame) -> list[str]:
    """Of a suite's scores."""
    return [
        "All" if by == "overall" else LABEL_SOURCES[group] if by == "label_source" else f"Category: {group}"
        for by, group in zip(table["by"], table["group"], strict=True)
    ]


def _augmentation(table: pd.DataFrame) -> Tables:
    columns = {
        "Test set": table["test"],
        "Arm": table["arm"],
        "Trained on": _figures(table["rows"], ","),
        "Accuracy": _figures(table["accuracy"], SHARE),
        "95% interval": _intervals(table, "accuracy", SHARE),
        "n": _figures(table["n"], ","),
        "Seed SD": _figures(table["seed_sd"], SHARE),
        "Gain": _figures(table["gain"], f"+{SHARE}"),
        "Its 95% interval": _intervals(table, "gain", f"+{SHARE}"),
    }
    if table["gap_closed"].notna().any():
        columns["Gap closed"] = _figures(table["gap_closed"], ".0%")
    return {"Accuracy of each arm": pd.DataFrame(columns).sort_values("Test set", kind="stable")}


def _figures(values: pd.Series, spec: str) -> list[str]:
    return [figure(value, spec) for value in values]


def _intervals(table: pd.DataFrame, column: str, spec: str) -> list[str]:
    return [interval(low, high, spec) for _, _, low, high in estimate_columns(table, column).to_numpy()]


def _estimates(table: pd.DataFrame, column: str, sign: str = "") -> list[str]:
    lines = zip(table["metric"], estimate_columns(table, column).itertuples(index=False), strict=True)
    return [estimate(mean, n, low, high, sign + TERMS[name].spec) for name, (mean, n, low, high) in lines]


_READERS: dict[str, Callable[[pd.DataFrame], Tables]] = {
    "metrics": _metrics,
    "comparison": _comparison,
    "grid": _comparison,
    "faithfulness": _faithfulness,
    "shortcuts": _shortcuts,
    "suite": _suite,
    "augmentation": _augmentation,
}
