"""The table of background jobs."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from flipmap.store.database import Store

Status = Literal["running", "finished", "failed", "cancelled", "interrupted"]


@dataclass(frozen=True)
class Job:
    """A job is `interrupted` when its process ended before it did. `notes` are its messages and warnings."""

    id: str
    verb: str
    title: str
    arguments: dict[str, Any]
    result: Any
    notes: list[str]
    status: Status
    stage: str
    done: int
    total: int
    seconds_left: float | None
    cancelling: bool
    error: str | None
    started: datetime

    @property
    def fraction(self) -> float:
        return min(self.done / self.total, 1.0) if self.total else 0.0


def begin(store: Store, job: str, verb: str, title: str, arguments: dict[str, Any]) -> None:
    with store.transaction() as connection:
        connection.execute("DELETE FROM jobs WHERE id = ?", [job])
        connection.execute(
            "INSERT INTO jobs (id, verb, title, arguments) VALUES (?,?,?,?)",
            [job, verb, title, json.dumps(arguments)],
        )


def report(
    store: Store,
    job: str,
    stage: str,
    done: int,
    total: int,
    seconds_left: float | None,
    notes: Sequence[str],
) -> bool:
    """Record progress, and say whether someone has asked the job to stop."""
    rows = store.execute(
        "UPDATE jobs SET stage = ?, done = ?, total = ?, seconds_left = ?, notes = ? WHERE id = ?"
        " RETURNING cancelling",
        [stage, int(done), int(total), seconds_left, json.dumps(notes), job],
    )
    return any(cancelling for (cancelling,) in rows)


def end(store: Store, job: str, status: Status, result: Any, error: str | None, notes: Sequence[str]) -> None:
    store.execute(
        "UPDATE jobs SET status = $1, result = $2, error = $3, notes = $4, seconds_left = NULL,"
        " cancelling = false, done = if($1 = 'finished', total, done) WHERE id = $5",
        [status, json.dumps(result, default=str), error, json.dumps(notes), job],
    )


def cancel(store: Store, job: str) -> None:
    store.execute("UPDATE jobs SET cancelling = true WHERE id = ? AND status = 'running'", [job])


def delete(store: Store, job: str) -> None:
    store.execute("DELETE FROM jobs WHERE id = ?", [job])


def select(store: Store, job: str | None = None) -> list[Job]:
    """One job, or all of them, newest first."""
    rows = store.rows(
        "SELECT id, verb, title, arguments, result, notes, status, stage, done, total, seconds_left,"
        " cancelling, error, started FROM jobs WHERE $1 IS NULL OR id = $1 ORDER BY started DESC",
        [job],
    )
    return [Job(*(json.loads(v) if 3 <= i <= 5 else v for i, v in enumerate(row))) for row in rows]
