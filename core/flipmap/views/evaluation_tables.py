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
    table = table.assign(source=source_names(table))
    first = table["source"].iloc[0]

    def by_source(lines: pd.DataFrame, cells: list[str]) -> pd.DataFrame:
        wide: pd.DataFrame = lines.assign(cell=cells).pivot(index="metric", columns="source", values="cell")
        wide = wide.loc[lines["metric"].unique(), lines["source"].unique()].rename_axis(columns=None)
        wide = wide[(wide != "").any(axis="columns")].rename(index=lambda name: TERMS[name].title)
        titled: pd.DataFrame = wide.rename(columns={"Metric": "Metric "}).reset_index(names="Metric")
        return titled

    tables = {"Means, with their 95% intervals": by_source(table, _estimates(table, "mean", ""))}
    others = table[table["source"] != first]
    if others["difference_n"].any():
        cells = _estimates(others, "difference", "difference_", "+")
        tables[f"Paired differences from {first}, on the rows that count in both"] = by_source(others, cells)
    return tables


def _faithfulness(table: pd.DataFrame) -> Tables:
    table = table[(table["normal_n"] > 0) | (table["reversed_n"] > 0)]
    specs = [TERMS[name].spec for name in table["metric"]]
    columns = {
        "Method": table["method"].astype(object).fillna("(classifier)"),
        "Metric": [TERMS[name].title for name in table["metric"]],
        "Normal": _estimates(table, "normal", "normal_"),
        "Reversed": _estimates(table, "reversed", "reversed_"),
        "Drop": [figure(drop, f"+{spec}") for drop, spec in zip(table["drop"], specs, strict=True)],
        "Drop on shared rows": _estimates(table, "paired_drop", "paired_drop_", "+"),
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
        "95% interval": _intervals(table, "effect_", "+.3f"),
        "Your mark": table["mark"].astype(object).fillna(""),
    }
    return {"Patterns, strongest first": pd.DataFrame(columns)}


def _suite(table: pd.DataFrame) -> Tables:
    columns = {
        "Cases": group_names(table),
        "n": _figures(table["n"], ","),
        "Accuracy": _figures(table["accuracy"], SHARE),
        "95% interval": _intervals(table, "", SHARE),
    }
    for other, title in (("second", "Second model"), ("baseline", "Baseline")):
        if f"{other}_accuracy" in table:
            columns |= {
                title: _figures(table[f"{other}_accuracy"], SHARE),
                "Its 95% interval": _intervals(table, f"{other}_", SHARE),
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
        "95% interval": _intervals(table, "", SHARE),
        "n": _figures(table["n"], ","),
        "Seed SD": _figures(table["seed_sd"], SHARE),
        "Gain": _figures(table["gain"], f"+{SHARE}"),
        "Its 95% interval": _intervals(table, "gain_", f"+{SHARE}"),
    }
    if table["gap_closed"].notna().any():
        columns["Gap closed"] = _figures(table["gap_closed"], ".0%")
    return {"Accuracy of each arm": pd.DataFrame(columns).sort_values("Test set", kind="stable")}


def _figures(values: pd.Series, spec: str) -> list[str]:
    return [figure(value, spec) for value in values]


def _intervals(table: pd.DataFrame, prefix: str, spec: str) -> list[str]:
    return [interval(*ends, spec) for ends in zip(table[f"{prefix}low"], table[f"{prefix}high"], strict=True)]


def _estimates(table: pd.DataFrame, column: str, prefix: str, sign: str = "") -> list[str]:
    lines = table[["metric", column, f"{prefix}n", f"{prefix}low", f"{prefix}high"]].itertuples(index=False)
    return [estimate(value, n, low, high, sign + TERMS[name].spec) for name, value, n, low, high in lines]


_READERS: dict[str, Callable[[pd.DataFrame], Tables]] = {
    "metrics": _metrics,
    "comparison": _comparison,
    "grid": _comparison,
    "faithfulness": _faithfulness,
    "shortcuts": _shortcuts,
    "suite": _suite,
    "augmentation": _augmentation,
}
