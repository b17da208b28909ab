"""Test suites: examples with the label that any good model should give them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from flipmap.errors import DataError, UsageError
from flipmap.evaluation.estimates import share
from flipmap.evaluation.metrics import edited

COLUMNS = ["text", "pair", "label", "category", "label_source", "source_row", "source_text", "source_pair"]
LABEL_SOURCES = ("person", "dataset", "model")
"""In falling order of trust."""


def flip_cases(results: pd.DataFrame) -> pd.DataFrame:
    """Every flip of a run, labelled with its target."""
    flips = results[results["flipped"]]
    examples = edited(flips)
    return pd.DataFrame(
        {
            "text": [example.text for example in examples],
            "pair": [example.pair for example in examples],
            "label": flips["target_label"],
            "category": flips["verdict"],
            "label_source": [
                "person" if source == "person" else "model" for source in flips["verdict_source"]
            ],
            "source_row": flips["row"],
            "source_text": flips["text"],
            "source_pair": flips["pair"],
        },
        flips.index,
    )


def judged_cases(results: pd.DataFrame) -> pd.DataFrame:
    """The flips whose true label a verdict settles.

    A fooled model's edit kept its row's meaning, which is known only where the model had the gold label.
    """
    cases = flip_cases(results)
    flips = results.loc[cases.index]
    fooled = flips["verdict"].isin(["model_fooled"]) & (flips["original_label"] == flips["label"]).fillna(
        False
    )
    cases["label"] = cases["label"].mask(fooled, flips["label"])
    return cases[fooled | flips["verdict"].isin(["meaning_changed"])]


def merged(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One case for each example. Of two, the one whose label is more trusted stays."""
    cases = pd.concat([part.reindex(columns=COLUMNS).astype(object) for part in parts], ignore_index=True)
    by_trust = cases.sort_values("label_source", key=lambda s: s.map(LABEL_SOURCES.index), kind="stable")
    return checked(by_trust.drop_duplicates(["text", "pair"]).sort_index(), "The suite")


def read_suite(path: Path) -> pd.DataFrame:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise DataError(
            f"Cannot read the suite {path}: {cause}. Make one with `flipmap suite build`."
        ) from None
    cases = {number: _parsed(line, number, path) for number, line in enumerate(lines, 1) if line.strip()}
    return checked(pd.DataFrame(list(cases.values()), list(cases), dtype=object), str(path))


def _parsed(line: str, number: int, path: Path) -> dict[str, Any]:
    try:
        case = json.loads(line)
    except ValueError:
        case = None
    if not isinstance(case, dict):
        raise DataError(
            f'Line {number} of {path} is not a JSON object such as {{"text": "...", "label": "..."}}.'
        )
    return case


def checked(cases: pd.DataFrame, name: str) -> pd.DataFrame:
    """The cases with every column of a suite, then any others. The index numbers the lines in messages."""
    if cases.empty:
        raise DataError(
            f"{name} has no cases. Judge a run or submit examples, then use `flipmap suite build`."
        )
    cases = cases.reindex(columns=[*COLUMNS, *cases.columns.difference(COLUMNS, sort=False)]).astype(object)
    blank = cases.map(lambda value: isinstance(value, str) and not value)
    is_pair = bool((cases["pair"].notna() & ~blank["pair"]).any())
    # An empty text is still a text.
    cases = cases.mask(blank.assign(text=False, pair=blank["pair"] & (not is_pair)))
    cases = cases.fillna({"category": "uncategorised", "label_source": "dataset"})
    faults = {
        'has no "text"': ~cases["text"].map(lambda value: isinstance(value, str)),
        'has no "label"': cases["label"].isna(),
        'has no "pair", though other lines do': ~cases["pair"].map(lambda v: isinstance(v, str)) & is_pair,
        f'needs a "label_source" of {", ".join(LABEL_SOURCES)}': ~cases["label_source"].isin(LABEL_SOURCES),
    }
    for fault, lines in faults.items():
        if lines.any():
            raise DataError(f"{name}: line {lines.idxmax()} {fault}. Mend or remove that line.")
    cases[["label", "category"]] = cases[["label", "category"]].map(str)
    return cases.astype(object).where(cases.notna(), None).reset_index(drop=True)


def split(cases: pd.DataFrame, held_out: float, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A training part and a held-out part. All the cases that come from one row land on the same side."""
    if not 0 < held_out < 1:
        raise UsageError(f"--share must be between 0 and 1, not {held_out}.")
    records = cases.to_dict("records")
    # A submission may know its source by number alone, where a run's case of the same row has the text.
    texts = {
        repr(case["source_row"]): (case["source_text"], case["source_pair"])
        for case in records
        if case["source_row"] is not None and case["source_text"] is not None
    }
    sources = [hashlib.sha256(repr((seed, _source(case, texts))).encode()).digest() for case in records]
    distinct = sorted(set(sources))
    if len(distinct) < 2:
        raise DataError(
            "All the suite's cases come from one row, so it cannot be split. Add cases from others."
        )
    kept = set(distinct[: min(max(round(held_out * len(distinct)), 1), len(distinct) - 1)])
    is_held = pd.Series([source in kept for source in sources], cases.index)
    return cases[~is_held].reset_index(drop=True), cases[is_held].reset_index(drop=True)


def _source(case: dict[Any, Any], texts: Mapping[str, object]) -> object:
    if case["source_text"] is not None:
        return case["source_text"], case["source_pair"]
    row = case.get("row") if case["source_row"] is None else case["source_row"]
    return (case["text"], case["pair"]) if row is None else texts.get(repr(row), row)


def scored(cases: pd.DataFrame, predictions: Sequence[str], second: Sequence[str] | None) -> pd.DataFrame:
    """The cases with `prediction` and `correct`; for a second model, `second_*`, `fixed` and `broken`."""
    cases = cases.assign(prediction=predictions, correct=lambda t: t["prediction"] == t["label"])
    if second is None:
        return cases
    return cases.assign(
        second_prediction=second,
        second_correct=lambda t: t["second_prediction"] == t["label"],
        fixed=lambda t: ~t["correct"] & t["second_correct"],
        broken=lambda t: t["correct"] & ~t["second_correct"],
    )


def scores(cases: pd.DataFrame) -> pd.DataFrame:
    """Accuracy overall, by label source and by category: `by, group, accuracy, n, low, high`."""
    groups = [("overall", "all", cases)]
    groups += [
        (by, str(name), part) for by in ("label_source", "category") for name, part in cases.groupby(by)
    ]
    found = []
    for by, name, part in groups:
        line = {"by": by, "group": name, **asdict(share(part["correct"]))}
        if "second_correct" in part:
            second = share(part["second_correct"])
            line |= {"second_accuracy": second.mean, "second_low": second.low, "second_high": second.high}
            line |= {change: int(part[change].sum()) for change in ("fixed", "broken")}
        found.append(line)
    return pd.DataFrame(found).rename(columns={"mean": "accuracy"})
