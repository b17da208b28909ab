"""Word scores by row, so that a long `explain` can be continued."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import astuple

from flipmap.records import WordScore
from flipmap.store.database import Store


def add(store: Store, version: str, key: str, scores: Mapping[int, Sequence[WordScore]]) -> None:
    words = [json.dumps([astuple(score) for score in row]) for row in scores.values()]
    store.put("explanations", {"version": version, "key": key, "row": list(scores), "words": words})


def stored(store: Store, version: str, key: str) -> dict[int, list[WordScore]]:
    rows = store.rows("SELECT row, words FROM explanations WHERE version = ? AND key = ?", [version, key])
    return {row: [WordScore(*score) for score in json.loads(words)] for row, words in rows}


def forget(store: Store, version: str) -> None:
    store.execute("DELETE FROM explanations WHERE version = ?", [version])
