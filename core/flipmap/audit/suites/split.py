"""A suite's training part and held-out part."""

import hashlib
from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from flipmap.data.dataset import examples_in
from flipmap.errors import OPTION, DataError, UsageError
from flipmap.records import Example


def split(
    cases: pd.DataFrame, share: float, seed: int, trained_on: Collection[Example] = ()
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """A training part, a held-out part and warnings. All the cases of one source row land on the same side.

    A row with a case that a model was `trained_on` is not held out, unless there is no other.
    """
    if not 0 < share < 1:
        raise UsageError(f"{OPTION.share} must be between 0 and 1, not {share}.")
    keys = [hashlib.sha256(repr((seed, source)).encode()).digest() for source in sources(cases)]
    distinct = sorted(set(keys))
    if len(distinct) < 2:
        raise DataError(
            "All the suite's cases come from one row, so it cannot be split. Add cases from others."
        )
    wanted = min(max(round(share * len(distinct)), 1), len(distinct) - 1)
    seen = {key for key, case in zip(keys, examples_in(cases), strict=True) if case in trained_on}
    unseen = [key for key in distinct if key not in seen]
    kept, notes = set((unseen or distinct)[:wanted]), []
    is_held = pd.Series([key in kept for key in keys], cases.index)
    if not unseen:
        notes.append(
            "Models in the workspace were trained on all these cases. Test only new ones on this split."
        )
    elif len(kept) < wanted:
        notes.append(
            f"Only {is_held.sum():,} of the {len(cases):,} cases are held out, since a model in the "
            "workspace was trained on the others. To free them, delete that retraining."
        )
    return cases[~is_held].reset_index(drop=True), cases[is_held].reset_index(drop=True), notes


def moved(earlier_train: pd.DataFrame, held_out: pd.DataFrame) -> list[str]:
    """A warning if a new split holds out cases that the last one gave out for training."""
    count = len(set(examples_in(earlier_train)) & set(examples_in(held_out)))
    warning = (
        f"The earlier training part had {count:,} of the {len(held_out):,} cases that are now held out. "
        "A model that was trained on it has seen them: train it again."
    )
    return [warning] if count else []


def sources(cases: pd.DataFrame) -> list[object]:
    """For each case, what it shares with the other cases that were made from the same row."""
    records = cases.to_dict("records")
    # A submission may know its source by number alone, where a run's case of the same row has the text.
    texts = {
        repr(case["source_row"]): (case["source_text"], case["source_pair"])
        for case in records
        if case["source_row"] is not None and case["source_text"] is not None
    }
    return [_source(case, texts) for case in records]


def _source(case: dict[Any, Any], texts: Mapping[str, object]) -> object:
    if case["source_text"] is not None:
        return case["source_text"], case["source_pair"]
    row = case.get("row") if case["source_row"] is None else case["source_row"]
    return (case["text"], case["pair"]) if row is None else texts.get(repr(row), row)
