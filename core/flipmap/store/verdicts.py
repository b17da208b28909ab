"""Verdicts on a run's flips. Each judge's are kept apart, and a person's stand above them all."""

from collections.abc import Mapping

from flipmap.records import Verdict
from flipmap.store.database import Store

PERSON = "person"


def add(store: Store, run: str, judge: str, verdicts: Mapping[int, Verdict]) -> None:
    store.put(
        "verdicts", {"run": run, "item": list(verdicts), "judge": judge, "verdict": list(verdicts.values())}
    )


def withdraw(store: Store, run: str, item: int) -> None:
    store.execute("DELETE FROM verdicts WHERE run = ? AND item = ? AND judge = ?", [run, item, PERSON])


def unjudged(store: Store, run: str, judge: str) -> list[int]:
    """The flips that this judge has not seen."""
    return store.column(
        "SELECT item FROM results WHERE run = $1 AND flipped"
        " AND item NOT IN (SELECT item FROM verdicts WHERE run = $1 AND judge = $2) ORDER BY item",
        [run, judge],
    )
