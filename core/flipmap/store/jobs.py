"""The table of background jobs."""

import json
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from flipmap.errors import worded
from flipmap.store.database import Store, dicts
from flipmap.store.names import Names, strings

Status = Literal["running", "finished", "failed", "cancelled", "interrupted"]

current: ContextVar[str] = ContextVar("job", default="")
"""The job that this thread carries out, if any."""


@dataclass(frozen=True)
class Job:
    """A job is `interrupted` when its process ended before it did. `notes` are its messages and warnings.

    `error` and `notes` call options by their flags. Their templates are for wording them otherwise, and
    `error_cause` is the template without advice that only fits a command line. `work` is the id of the run or
    map that the job makes. `obsolete` says why it is no longer listed.
    """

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
    error_kind: str | None = None
    error_option: str | None = None
    error_template: str | None = None
    error_cause: str | None = None
    note_templates: list[str] = field(default_factory=list)
    work: str | None = None
    obsolete: str | None = None

    @property
    def fraction(self) -> float:
        return min(self.done / self.total, 1.0) if self.total else 0.0

    def finished_elsewhere(self) -> "Job":
        """A stopped job, once another job or a command has done its work."""
        errors: dict[str, Any] = {name: None for name in vars(self) if name.startswith("error")}
        return replace(self, status="finished", done=self.total, seconds_left=None, **errors)


@dataclass(frozen=True)
class Failure:
    kind: str
    option: str | None
    template: str
    cause: str


def begin(store: Store, job: str, verb: str, title: str, arguments: dict[str, Any]) -> None:
    with store.transaction() as connection:
        names = Names(connection)
        stored = names.with_ids(arguments)
        connection.execute("DELETE FROM jobs WHERE id = ?", [job])
        connection.execute(
            "INSERT INTO jobs (id, verb, title, arguments) VALUES (?,?,?,?)",
            [job, verb, names.title_with_ids(title, stored), json.dumps(stored)],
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


def end(
    store: Store, job: str, status: Status, result: Any, failure: Failure | None, notes: Sequence[str]
) -> None:
    with store.transaction() as connection:
        connection.execute(
            "UPDATE jobs SET status = $1, result = $2, error = $3, failure = $4, notes = $5,"
            " seconds_left = NULL, cancelling = false, done = if($1 = 'finished', total, done) WHERE id = $6",
            [
                status,
                json.dumps(Names(connection).with_ids(result), default=str),
                failure and worded(failure.template),
                failure and json.dumps(asdict(failure)),
                json.dumps(notes),
                job,
            ],
        )
        if status == "finished":
            connection.execute(
                "UPDATE jobs SET obsolete = 'A later try succeeded.' WHERE status = 'failed'"
                " AND (verb, title) IN (SELECT verb, title FROM jobs WHERE id = ?)",
                [job],
            )


def works_on(store: Store, work: str, verbs: Sequence[str]) -> None:
    """Tie this thread's job to a run or a map, if it is a call of one of the verbs that make it."""
    if job := current.get():
        store.execute("UPDATE jobs SET work = ? WHERE id = ? AND list_contains(?, verb)", [work, job, verbs])


def finished_elsewhere(store: Store, work: str, result: dict[Any, Any]) -> None:
    """Give the result to other jobs of this run or map, unless they have yet to judge it."""
    waiting = "SELECT id, arguments FROM jobs WHERE work = ? AND id != ? AND status != 'finished'"
    for job, arguments in store.rows(waiting, [work, current.get()]):
        if not json.loads(arguments).get("judge"):
            store.execute("UPDATE jobs SET result = ? WHERE id = ?", [json.dumps(result), job])


def outdate(store: Store, thing: str, why: str) -> None:
    """Take the jobs that refer to something off the list, since it was deleted or replaced."""
    for job, *parts in store.rows("SELECT id, work, arguments, result FROM jobs WHERE obsolete IS NULL"):
        if job != current.get() and thing in strings([parts[0], *map(json.loads, parts[1:])]):
            store.execute("UPDATE jobs SET obsolete = ? WHERE id = ?", [why, job])


def cancel(store: Store, job: str) -> None:
    store.execute("UPDATE jobs SET cancelling = true WHERE id = ? AND status = 'running'", [job])


def delete(store: Store, job: str) -> None:
    store.execute("DELETE FROM jobs WHERE id = ?", [job])


def select(store: Store, job: str | None = None) -> list[Job]:
    """One job, or all of them, newest first."""
    with store.reading() as connection:
        names = Names(connection)
        rows = dicts(connection, "FROM jobs WHERE $1 IS NULL OR id = $1 ORDER BY started DESC", [job])
    return [_job(row, names) for row in rows]


def _job(row: dict[str, Any], names: Names) -> Job:
    row |= {name: names.with_names(json.loads(row[name])) for name in ("arguments", "result")}
    templates = json.loads(row["notes"])
    row |= {"title": names.with_names(row["title"]), "notes": list(map(worded, templates))}
    # Format 1 kept the words alone.
    words = Failure("error", None, row["error"], row["error"])
    stored = row.pop("failure")
    failure = json.loads(stored) if stored else asdict(words) if row["error"] else {}
    return Job(**row, **{f"error_{part}": value for part, value in failure.items()}, note_templates=templates)
