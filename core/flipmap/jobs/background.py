"""One job's life in its thread: it reports progress, obeys cancel, and records how it ended."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from flipmap.errors import Cancelled, FlipmapError, StoreError, logger
from flipmap.models.hub import downloads_shown
from flipmap.models.memory import memory_advice
from flipmap.models.threads import obey_cancel
from flipmap.records import Progress
from flipmap.store import jobs
from flipmap.store.database import Store
from flipmap.store.jobs import Failure

_REPORT_SECONDS = 1.5
_KEPT_NOTES = 20


class _Reporter(logging.Handler):
    """The job's `Progress`. It also collects the warnings of the job's thread, which no terminal may show."""

    def __init__(self, store: Store, job: str) -> None:
        super().__init__()
        self._store, self._job = store, job
        self._thread = threading.get_ident()
        self._starts: dict[str, tuple[float, int]] = {}
        self._reported = self._asked = 0.0
        self._cancelled = False
        self.notes: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        message = getattr(record, "template", record.getMessage())
        if record.thread == self._thread and message not in self.notes and len(self.notes) < _KEPT_NOTES:
            self.notes.append(message)

    def __call__(self, stage: str, done: int, total: int) -> None:
        now, is_new = time.monotonic(), stage not in self._starts
        if is_new or done < self._starts[stage][1]:
            self._starts[stage] = now, done
        if not is_new and now - self._reported < _REPORT_SECONDS:
            return
        # From this sitting's pace: rows that an earlier one finished cost nothing now.
        since, first = self._starts[stage]
        left = (now - since) / (done - first) * (total - done) if first < done <= total else None
        self._cancelled |= jobs.report(self._store, self._job, stage, done, total, left, self.notes)
        self._reported = self._asked = time.monotonic()
        self.obey_cancel()

    def obey_cancel(self) -> None:
        """Any thread of the job may call this, as often as it likes."""
        if time.monotonic() - self._asked >= _REPORT_SECONDS:
            self._asked = time.monotonic()
            self._cancelled |= any(job.cancelling for job in jobs.select(self._store, self._job))
        if self._cancelled:
            raise Cancelled("Stopped. What was finished is kept.")


def run_job(store: Store, job: str, work: Callable[[Progress], Any], secret: str | None) -> None:
    """`work` gives the job's result. `secret` is kept out of whatever is recorded."""
    reporter = _Reporter(store, job)
    status: jobs.Status = "finished"
    result = failure = None
    jobs.current.set(job)
    obey_cancel.set(reporter.obey_cancel)
    logger.addHandler(reporter)
    try:
        with memory_advice(), downloads_shown(reporter):
            result = work(reporter)
    except Cancelled:
        status = "cancelled"
    except FlipmapError as error:
        cause = getattr(error, "cause", error.template)
        status, failure = "failed", Failure(error.kind, error.option, error.template, cause)
    except Exception as error:  # Nothing above this thread could tell the user.
        message = f"Unexpected {type(error).__name__}: {error}"
        status, failure = "failed", Failure("unexpected", None, message, message)
        logger.debug("Job %s failed.", job, exc_info=not secret)
    finally:
        logger.removeHandler(reporter)
    if failure and secret:
        template, cause = (text.replace(secret, "[key]") for text in (failure.template, failure.cause))
        failure = replace(failure, template=template, cause=cause)
    with suppress(StoreError):  # On a full disk the job shows as interrupted, and can be resumed.
        jobs.end(store, job, status, result, failure, reporter.notes)
