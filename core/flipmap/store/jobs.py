"""The table of background jobs."""

import json
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any, Literal

from flipmap.errors import worded
from flipmap.store import names
from flipmap.store.database import Store
from flipmap.store.json_records import as_record

Status = Literal["running", "finished", "failed", "cancelled", "interrupted"]

current: ContextVar[str] = ContextVar("job", default="")
"""The job that this thread carries out, if any."""


@dataclass(frozen=True)
class Failure:
    """`cause` is the error's template without advice that only fits a command line."""

    kind: str
    option: str | None
    template: str
    cause: str


@dataclass(frozen=True)
class Job:
    """A job is `interrupted` when its process ended before it did. `notes` are its messages and warnings.

    `error` and `notes` call options by their flags. `failure` and `note_templates` are for wording them
    otherwise. `work` is the id of the run or map that the job makes. `obsolete` says why it is no longer
    listed.
    """

    id: str
    verb: str
    title: str
    arguments: dict[str, Any]
    result: Any
    note_templates: list[str]
    status: Status
    stage: str
    done: int
    total: int
    seconds_left: float | None
    cancelling: bool
    error: str | None
    started: datetime
    failure: Failure | None
    work: str | None
    obsolete: str | None

    @property
    def notes(self) -> list[str]:
        return list(map(worded, self.note_templates))

    @property
    def fraction(self) -> float:
        return min(self.done / self.total, 1.0) if self.total else 0.0

    def finished_elsewhere(self) -> "Job":
        """A stopped job, once another job or a command has done its work."""
        return replace(self, status="finished", done=self.total, seconds_left=None, error=None, failure=None)


def begin(store: Store, job: str, verb: str, title: str, arguments: dict[str, Any]) -> None:
    known = names.read(store)
    stored = known.with_ids(arguments)
    with store.transaction() as connection:
        connection.execute("DELETE FROM jobs WHERE id = ?", [job])
        connection.execute(
            "INSERT INTO jobs (id, verb, title, arguments) VALUES (?,?,?,?)",
            [job, verb, known.title_with_ids(title, stored), json.dumps(stored)],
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
    return (True,) in rows


def end(
    store: Store, job: str, status: Status, result: Any, failure: Failure | None, notes: Sequence[str]
) -> None:
    if status == "finished":
        store.execute(
            "UPDATE jobs SET obsolete = 'A later try succeeded.' WHERE status = 'failed'"
            " AND (verb, title) IN (SELECT verb, title FROM jobs WHERE id = ?)",
            [job],
        )
    store.execute(
        "UPDATE jobs SET status = $1, result = $2, error = $3, failure = $4, notes = $5,"
        " seconds_left = NULL, cancelling = false, done = if($1 = 'finished', total, done) WHERE id = $6",
        [
            status,
            json.dumps(names.read(store).with_ids(result), default=str),
            failure and worded(failure.template),
            failure and json.dumps(asdict(failure)),
            json.dumps(notes),
            job,
        ],
    )


def works_on(store: Store, work: str, verbs: Sequence[str]) -> None:
    """Tie this thread's job to a run or a map, if it is a call of one of the verbs that make it."""
    if job := current.get():
        store.execute("UPDATE jobs SET work = ? WHERE id = ? AND list_contains(?, verb)", [work, job, verbs])


def finished_elsewhere(store: Store, work: str, result: dict[Any, Any]) -> None:
    """Give the result to other jobs of this run or map, unless they have yet to judge it."""
    store.execute(
        """
        UPDATE jobs SET result = ? WHERE work = ? AND id != ? AND status != 'finished'
            AND NOT regexp_matches(arguments, '"judge": "[^"]')
        """,
        [json.dumps(result), work, current.get()],
    )


def outdate(store: Store, thing: str, why: str) -> None:
    """Take the jobs that refer to something off the list, since it was deleted or replaced."""
    store.execute(
        "UPDATE jobs SET obsolete = ? WHERE obsolete IS NULL AND id != ?"
        " AND regexp_matches(concat(to_json(work), arguments, result), ?)",
        [why, current.get(), names.mentions(thing)],
    )


def cancel(store: Store, job: str) -> None:
    store.execute("UPDATE jobs SET cancelling = true WHERE id = ? AND status = 'running'", [job])


def delete(store: Store, job: str) -> None:
    store.execute("DELETE FROM jobs WHERE id = ?", [job])


def select(store: Store, job: str | None = None) -> list[Job]:
    """One job, or all of them, newest first."""
    sql = """
        SELECT * EXCLUDE (failure), notes AS note_templates,
            -- Format 1 kept the error's words alone.
            if(failure IS NULL AND error IS NOT NULL,
                json_object('kind', 'error', 'option', NULL, 'template', error, 'cause', error)::VARCHAR,
                failure) AS failure
        FROM jobs WHERE $1 IS NULL OR id = $1 ORDER BY started DESC
        """
    rows = names.select(store, sql, [job], "arguments", "result", "note_templates", "failure")
    return [as_record(Job, row) for row in rows]
