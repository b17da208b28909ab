"""Sets of counterfactuals against each other, paired on the rows that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import product
from typing import Any

import pandas as pd

from flipmap.generate.metrics.summary import CEVAL_METRICS, METRICS, completed, estimates
from flipmap.generate.registry import METHODS, uses_llm
from flipmap.stats.estimates import Estimate, mean, share
from flipmap.training.copies import keys


def grid_cells(
    methods: Sequence[str], shot_counts: Sequence[int], attributions: Sequence[str], windows: Sequence[str]
) -> list[dict[str, Any]]:
    """Each mix whose results can differ. A setting that the method ignores is None."""
    return [
        {"method": method, "shots": shots, "attribution": by, "window": window}
        for method in methods
        for shots, window in (product(shot_counts, windows) if uses_llm(method) else [(None, None)])
        for by in (attributions if METHODS[method].guided else [None])
    ]


def compared(
    tables: Sequence[pd.DataFrame], labels: Sequence[Mapping[str, object]], ceval: bool
) -> pd.DataFrame:
    """Each table's metrics under its labels, with its paired `difference` from the first table."""
    lines = []
    for position, (table, label) in enumerate(zip(tables, labels, strict=True)):
        gaps = paired_differences(table, tables[0], ceval) if position else {}
        for name, found in estimates(table, ceval).items():
            gap = gaps.get(name, Estimate())
            lines.append({**label, "metric": name, **asdict(found), **gap.columns("difference")})
    return pd.DataFrame(lines)


def drops(normal: pd.DataFrame, reverse: pd.DataFrame, ceval: bool) -> list[dict[str, object]]:
    """For each metric: its two values, the `drop`, and that drop on the rows that count in both."""
    gaps = paired_differences(normal, reverse, ceval)
    before, after = estimates(normal, ceval), estimates(reverse, ceval)
    return [_drop(name, before[name], after[name], gaps.get(name, Estimate())) for name in before]


def accuracy_drop(normal: pd.Series, reverse: pd.Series) -> dict[str, object]:
    """The line of `drops` for the classifiers themselves, from whether each is right on each row."""
    gap = mean(normal.astype(int) - reverse.astype(int)).clipped(-1, 1)
    return _drop("accuracy", share(normal), share(reverse), gap)


def _drop(metric: str, normal: Estimate, reverse: Estimate, paired: Estimate) -> dict[str, object]:
    return {
        "metric": metric,
        **normal.columns("normal"),
        **reverse.columns("reversed"),
        "drop": normal.mean - reverse.mean,
        **paired.columns("paired_drop"),
    }


def paired_differences(table: pd.DataFrame, other: pd.DataFrame, ceval: bool = False) -> dict[str, Estimate]:
    """For each metric that is a mean: `table` less `other`, on the rows that count in both.

    Rows are matched by their texts, so that different samples, and other tools' files, can be compared.
    """
    tables = [completed(t).assign(key=[" ".join(key) for key in keys(t)]) for t in (table, other)]
    # Targets tell results apart only within a run: two classifiers can want different ones for a row.
    by = ["key", "edited_field"]
    if any(t.groupby(["row", *by], dropna=False)["target_label"].nunique().max() > 1 for t in tables):
        by.append("target_label")
    rows = pd.concat([t[by].astype(object) for t in tables], keys=[0, 1]).groupby(by, dropna=False).ngroup()
    found = {}
    for name, metric in (CEVAL_METRICS if ceval else METRICS).items():
        if not metric.over:
            first, second = (metric.values(t).groupby(rows.loc[side]).mean() for side, t in enumerate(tables))
            span = 1 if metric.estimate is share else metric.bounds[1] - metric.bounds[0]
            found[name] = mean(first - second).clipped(-span, span)
    return found
