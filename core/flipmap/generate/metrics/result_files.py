"""Counterfactuals from a file, as the metrics read them: Flipmap's exports, CEval's files and others."""

from collections.abc import Callable, Mapping
from typing import get_args

import pandas as pd

from flipmap.data.columns import column_key
from flipmap.errors import OPTION, DataError
from flipmap.generate.metrics.summary import diversity
from flipmap.records import OK, Verdict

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
_AS_THEY_ARE = (
    "row",
    "method",
    "edited_field",
    "verdict",
    "status",
    "source_text",
    "source_pair",
    "verdict_source",
    "kinds",
    "window",
)
_MARKS = ("garbled", "weak_judge")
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

    No stored distance, perplexity or flip is read. MiCE's mark of a failure, "-1", is a text to CEval.
    """
    if cells.empty:
        raise DataError(f"{name} has no rows to evaluate.")
    spelt = {column_key(column): cells[column].astype(object) for column in cells.columns}

    def column(*names: str) -> pd.Series:
        found = (spelt[key] for key in map(column_key, names) if key in spelt)
        values = next(found, pd.Series("", cells.index, object))
        return values.where(values.str.strip() != "", None)

    picked = {role: (wanted,) for role, wanted in chosen.items() if wanted}
    names: dict[str, tuple[str, ...]] = {**_NAMES, **picked}
    both = "counterfactual" not in picked and {"genpremise", "genhypothesis"} <= spelt.keys()
    for role in [*picked, "text"] if both else [*picked, "text", "counterfactual"]:
        if spelt.keys().isdisjoint(map(column_key, names[role])):
            option = getattr(OPTION, "target_column" if role == "target_label" else role)
            listed = ", ".join(column[:40] for column in cells.columns[:30])
            raise DataError(
                f'{name} has no column "{names[role][0]}". It has: {listed}. Choose one with {option}.'
            )
    table = pd.DataFrame(
        {role: column(*names.get(role, (role,))) for role in (*names, *_AS_THEY_ARE, *_NUMBERS, *_MARKS)}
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
    for role in _MARKS:
        table[role] = table[role].astype(str).str.lower().isin(["true", "1"])
    texts = ["text", "pair"] if table["pair"].notna().any() else ["text"]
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
    return table
