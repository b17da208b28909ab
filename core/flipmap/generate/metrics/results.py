"""Filling in a table of counterfactuals: predictions, flips and distances."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence

import pandas as pd

from flipmap.data.classes import by_key, label_key
from flipmap.data.dataset import Dataset, examples_in
from flipmap.errors import OPTION, DataError
from flipmap.generate.metrics.summary import edited
from flipmap.records import Prediction


def rescored(
    table: pd.DataFrame, before: Sequence[Prediction], after: Sequence[Prediction], labels: Sequence[str]
) -> pd.DataFrame:
    """The table with a model's own predictions. `after` has one for each row with a counterfactual.

    A row without a target gets the runner-up. A verdict stays only where it is about the same two labels.
    """
    spelt = by_key(labels)
    if strange := {t for t in table["target_label"].dropna() if label_key(t) not in spelt}:
        raise DataError(
            f'The target "{min(strange)}" is not one of the model\'s labels ({", ".join(labels[:10])}). '
            f"Name the model's outputs with {OPTION.model_labels}."
        )
    wanted = zip(table["target_label"], before, strict=True)
    targets = pd.Series([p.runner_up if pd.isna(t) else spelt[label_key(t)] for t, p in wanted], table.index)
    made = table.index[table["counterfactual"].notna()]
    new = table.assign(
        original_label=pd.Series([p.label for p in before], table.index, object),
        target_label=targets,
        original_probability=[p.of(t) for p, t in zip(before, targets, strict=True)],
        new_label=pd.Series([p.label for p in after], made, object),
        target_probability=pd.Series(
            [p.of(t) for p, t in zip(after, targets[made], strict=True)], made, float
        ),
        probability_change=math.nan,
    )
    stands = (_keys(table["original_label"]) == _keys(new["original_label"])) & (
        _keys(table["new_label"]) == _keys(new["new_label"])
    )
    new.loc[~stands, ["verdict", "verdict_source"]] = None
    return new


def with_flips(table: pd.DataFrame, any_change: bool) -> pd.DataFrame:
    """`flipped` and `skipped`, from the labels. Where there is no target, any change of label is a flip."""
    original, new, target = (_keys(table[f"{name}_label"]) for name in ("original", "new", "target"))
    # A row that was scored and has no label was handed off.
    was_asked = (original != "") | table["original_probability"].notna()
    changed = table["counterfactual"].notna() & (new != "") & was_asked & (new != original)
    # Where any change counts, a text was a fair try whatever its target.
    had_target = (target != "") & (original == target) & (table["counterfactual"].isna() | (not any_change))
    return table.assign(
        flipped=changed & (any_change | (target == "") | (new == target)),
        skipped=had_target | (table["counterfactual"].isna() & table.get("skipped", False)),
    )


def with_gold(table: pd.DataFrame, labels: Iterable[str]) -> pd.DataFrame:
    """`original_correct`, which is missing where the gold label is not among the model's `labels`.

    A model that was already wrong was not fooled, so there a judge's `model_fooled` becomes `unclear`.
    """
    gold, original = _keys(table["label"]), _keys(table["original_label"])
    known = gold.isin({label_key(label) for label in labels}) & (original != "")
    overruled = (
        known
        & (gold != original)
        & table["verdict"].eq("model_fooled")
        & table["verdict_source"].ne("person")
    )
    return table.assign(
        original_correct=(gold == original).astype("boolean").where(known),
        verdict=table["verdict"].mask(overruled, "unclear"),
    )


def with_distances(table: pd.DataFrame, measure: Callable[[str, str], int]) -> pd.DataFrame:
    made = table[table["counterfactual"].notna()]
    found = [
        sum(measure(old.get(f), new.get(f)) for f in old.fields)
        for old, new in zip(examples_in(made), edited(made), strict=True)
    ]
    return table.assign(distance=pd.Series(found, made.index, "Int64"))


def labelled_originals(table: pd.DataFrame, name: str, labels: Sequence[str]) -> Dataset:
    """The distinct originals, with their gold label where it is one of `labels`."""
    rows = table.drop_duplicates(["text", "pair"])
    spelt = by_key(labels)
    gold = pd.Series([spelt.get(key) for key in _keys(rows["label"])], rows.index, object)
    frame = rows[["text", "pair"]].assign(label=gold, votes=None)
    return Dataset(name, "", frame, tuple(labels), bool(rows["pair"].notna().any()))


def _keys(labels: pd.Series) -> pd.Series:
    """Empty where there is no label."""
    return labels.astype(object).fillna("").map(functools.cache(label_key))
