"""Counterfactuals from a file, as the metrics read them: Flipmap's exports, CEval's files and others."""

from collections.abc import Callable, Mapping, Sequence
from typing import get_args

import pandas as pd

from flipmap.datasets.classes import label_key
from flipmap.datasets.columns import column_key
from flipmap.datasets.dataset import Dataset
from flipmap.errors import DataError
from flipmap.evaluation.metrics import diversity, edited, originals
from flipmap.records import OK, Example, Prediction, Verdict

_NAMES = {
    "text": ("text", "orig_premise", "orig_text", "original", "original_text", "premise", "sentence1"),
    "pair": ("pair", "orig_hypothesis", "hypothesis", "sentence2"),
    "counterfactual": ("counterfactual", "gen_text", "counterfactual_text", "edited_text", "edited", "cf"),
    "second": ("gen_text_2",),
    "label": ("label", "gold_label"),
    "original_label": ("original_label", "pred_orig_labels", "original_prediction"),
    "new_label": ("new_label", "pred_gen_labels", "new_prediction"),
    "target_label": ("target_label", "target"),
    "original_probability": ("original_probability", "orig_contrast_probs"),
    "target_probability": ("target_probability", "predict_contrast_prob"),
}
_AS_THEY_ARE = ("row", "method", "edited_field", "verdict", "status", "source_text", "source_pair")
_NUMBERS = ("probability_change", "seconds", "model_calls", "prompt_tokens", "completion_tokens")
_CEVAL_FIELDS = {"text": "premise", "pair": "hypothesis"}
_CEVAL_FAILURE = "-1"


def read_results(
    cells: pd.DataFrame,
    name: str,
    chosen: Mapping[str, str | None],
    measure: Callable[[str, str], int],
    ceval: bool,
) -> pd.DataFrame:
    """One row for each counterfactual, from a table of strings. `chosen` names columns that the user picked.

    No stored distance, perplexity or flag is read. MiCE's mark of a failure, "-1", is a text to CEval.
    """
    if cells.empty:
        raise DataError(f"{name} has no rows to evaluate.")
    spelt = {column_key(column): column for column in cells.columns}

    def column(*names: str) -> pd.Series:
        found = next((spelt[column_key(n)] for n in names if column_key(n) in spelt), None)
        values = cells[found].astype(object) if found else pd.Series("", cells.index, object)
        return values.where(values.str.strip() != "", None)

    for role, wanted in chosen.items():
        if wanted and column_key(wanted) not in spelt:
            raise _no_column(name, wanted, role, cells)
    names = {role: (wanted,) if (wanted := chosen.get(role)) else usual for role, usual in _NAMES.items()}
    both = not chosen.get("counterfactual") and {"genpremise", "genhypothesis"} <= set(spelt)
    for role in ("text",) if both else ("text", "counterfactual"):
        if not any(column_key(n) in spelt for n in names[role]):
            raise _no_column(name, role, role, cells)
    table = pd.DataFrame(
        {role: column(*names.get(role, (role,))) for role in (*names, *_AS_THEY_ARE, *_NUMBERS)}
    )
    if both:
        sides = [
            table.assign(
                edited_field=field,
                counterfactual=column(f"gen_{side}"),
                new_label=column(f"pred_gen_{side}_labels"),
                probability_change=column(f"diff_{side}_probs"),
            )
            for field, side in _CEVAL_FIELDS.items()
        ]
        table = pd.concat(sides).sort_index(kind="stable")
    if not ceval and (both or "gentext" in spelt):
        for role in ("counterfactual", "second"):
            table[role] = table[role].where(table[role] != _CEVAL_FAILURE, None)
    return _tidied(table, name, measure)


def _tidied(table: pd.DataFrame, name: str, measure: Callable[[str, str], int]) -> pd.DataFrame:
    rows = pd.to_numeric(table["row"], errors="coerce")
    table = table.assign(row=table.index if rows.isna().any() else rows.astype(int)).reset_index(drop=True)
    for role in (*_NUMBERS, "original_probability", "target_probability"):
        table[role] = pd.to_numeric(table[role], errors="coerce")
    is_pair = table["pair"].notna().any()
    texts = ["text", "pair"] if is_pair else ["text"]
    table = table.fillna({**dict.fromkeys(texts, ""), "edited_field": texts[-1]})
    if strange := set(table["edited_field"]) - set(texts):
        raise DataError(f'{name} has the edited_field "{min(strange)}". It must be {" or ".join(texts)}.')
    made = table["counterfactual"].notna()
    table["status"] = table["status"].fillna(made.map({True: OK, False: "no counterfactual"}))
    table["verdict"] = table["verdict"].where(table["verdict"].isin(get_args(Verdict)), None)
    table["diversity"] = [
        diversity([text for text in both if isinstance(text, str)], measure)
        for both in zip(table["counterfactual"], table.pop("second"), strict=True)
    ]
    return _with_found_rows(table, bool(is_pair)).drop(columns=["source_text", "source_pair"])


def _with_found_rows(table: pd.DataFrame, is_pair: bool) -> pd.DataFrame:
    """A pair that the `dataset` method found differs in both texts, and `counterfactual` holds only one."""
    made = table[table["counterfactual"].notna()]
    found = made[made["method"].isin(["dataset"]) & made["source_text"].notna()]
    if not is_pair or found.empty:
        return table
    examples = dict(zip(made.index, edited(made), strict=True))
    whole = map(Example, found["source_text"], found["source_pair"].fillna(""))
    examples.update(zip(found.index, whole, strict=True))
    return table.assign(example=pd.Series(examples, dtype=object))


def _no_column(name: str, wanted: str, role: str, cells: pd.DataFrame) -> DataError:
    flag = {"target_label": "target-column"}.get(role, role)
    listed = ", ".join(column[:40] for column in cells.columns[:30])
    return DataError(f'{name} has no column "{wanted}". It has: {listed}. Choose one with --{flag}.')


def rescored(
    table: pd.DataFrame, before: Sequence[Prediction], after: Sequence[Prediction], labels: Sequence[str]
) -> pd.DataFrame:
    """The table with a model's own predictions. `after` has one for each row with a counterfactual.

    A row without a target gets the runner-up. A verdict stays only where it is about the same two labels.
    """
    spelt = {label_key(label): label for label in labels}
    if strange := {t for t in table["target_label"].dropna() if label_key(t) not in spelt}:
        raise DataError(
            f'The target "{min(strange)}" is not one of the model\'s labels ({", ".join(labels[:10])}). '
            "Name the model's outputs with --model-labels."
        )
    wanted = zip(table["target_label"], before, strict=True)
    targets = pd.Series([p.runner_up if pd.isna(t) else spelt[label_key(t)] for t, p in wanted], table.index)
    made = table.index[table["counterfactual"].notna()]
    new = table.assign(
        original_label=[p.label for p in before],
        target_label=targets,
        original_probability=[p.of(t) for p, t in zip(before, targets, strict=True)],
        new_label=pd.Series([p.label for p in after], made, object),
        target_probability=pd.Series(
            [p.of(t) for p, t in zip(after, targets[made], strict=True)], made, float
        ),
        probability_change=float("nan"),
    )
    same = [_keys(table[name]) == _keys(new[name]) for name in ("original_label", "new_label")]
    return new.assign(verdict=table["verdict"].where(same[0] & same[1], None))


def with_flips(table: pd.DataFrame, any_change: bool) -> pd.DataFrame:
    """`flipped`, from the labels. Where there is no target, any change of label is a flip."""
    original, new, target = (_keys(table[f"{name}_label"]) for name in ("original", "new", "target"))
    changed = table["counterfactual"].notna() & (new != "") & (original != "") & (new != original)
    return table.assign(flipped=changed & (any_change | (target == "") | (new == target)))


def with_distances(table: pd.DataFrame, measure: Callable[[str, str], int]) -> pd.DataFrame:
    made = table[table["counterfactual"].notna()]
    found = [
        sum(measure(old.get(f), new.get(f)) for f in old.fields if old.get(f) != new.get(f))
        for old, new in zip(originals(made), edited(made), strict=True)
    ]
    return table.assign(distance=pd.Series(found, made.index, "Int64"))


def labelled_originals(table: pd.DataFrame, name: str, labels: Sequence[str]) -> Dataset:
    """The distinct originals, with their gold label where it is one of `labels`."""
    rows = table.drop_duplicates(["text", "pair"])
    spelt = {label_key(label): label for label in labels}
    gold = pd.Series([spelt.get(key) for key in _keys(rows["label"])], rows.index, object)
    frame = rows[["text", "pair"]].assign(label=gold, votes=None)
    return Dataset(name, "", frame, tuple(labels), bool(rows["pair"].notna().any()))


def _keys(labels: pd.Series) -> pd.Series:
    return pd.Series(["" if pd.isna(label) else label_key(label) for label in labels], labels.index, object)
