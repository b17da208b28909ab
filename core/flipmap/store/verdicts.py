"""Verdicts on a run's flips. Each judge's are kept apart, and a person's stand above them all."""

from collections.abc import Mapping

import pandas as pd

from flipmap.records import Verdict
from flipmap.store.database import Store
from flipmap.store.runs import Run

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


def standing(store: Store, run: Run) -> pd.DataFrame:
    """`verdict` and `verdict_source`, by item."""
    frame = store.frame(
        "SELECT DISTINCT ON (item) item, verdict, if(judge = $2, 'person', 'model') AS verdict_source"
        " FROM verdicts JOIN results USING (run, item) WHERE run = $1 AND flipped AND judge IN ($2, $3)"
        " ORDER BY item, judge != $2",
        [run.id, PERSON, run.judge.key if run.judge else PERSON],
    )
    return frame.set_index("item")
