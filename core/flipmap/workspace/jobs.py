"""Any long verb as a background job, which outlives the tab that started it."""

import contextvars
import inspect
import json
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flipmap.catalog.models import Models
from flipmap.data.dataset import Dataset
from flipmap.errors import UsageError
from flipmap.generate.service import Generation
from flipmap.jobs.background import run_job
from flipmap.jobs.locks import Locks
from flipmap.models.classifier import Classifier
from flipmap.models.keys import check_url
from flipmap.models.kinds import reference
from flipmap.records import Progress
from flipmap.run_settings import Settings
from flipmap.store import jobs as table
from flipmap.store import names, runs
from flipmap.store.database import Store
from flipmap.store.files import digest
from flipmap.store.jobs import Job
from flipmap.store.runs import Judging
from flipmap.store.snapshots import Snapshots

_CAPS, _SERVER = {"max_requests", "max_tokens"}, {"llm", "llm_url", "model"}
_RUNS = ("run", "source", "sources", "add")
"""The arguments that can name runs."""


@dataclass(frozen=True)
class Verbs:
    named: Callable[[str], Any]


@dataclass(eq=False)
class Jobs:
    _store: Store
    _snapshots: Snapshots
    _locks: Locks
    _generation: Generation
    _models: Models
    _verbs: Verbs

    def start(self, verb: str, title: str, /, *, api_key: str | None = None, **arguments: Any) -> str:
        """Call a verb in a thread, and give the job's id. If the same call is running, that is the job.

        The arguments are stored so that the job can be resumed. The key is not.
        """
        description = self._stored(arguments)
        if verb == "generate" and arguments.get("name") is not None:
            self._generation.refuse_name(**arguments)
        description |= {name: self._run_ids(description[name]) for name in _RUNS if name in description}
        if api_key is not None:  # So that a resumed job never sends the host's own key in its place.
            description["api_key"] = ""
        job = digest(verb, names.read(self._store).with_ids(description))
        self._launch(job, verb, title, description, lambda: arguments, api_key)
        return job

    def resume_job(self, /, job: str, *, api_key: str | None = None, **changes: Any) -> None:
        """Go on with a job that was cancelled, failed or was interrupted.

        `max_requests` and `max_tokens` take the place of the caps that it had, and None lifts one.
        A corrected `llm`, `llm_url` or `model` gives other results, so the work then starts again.
        """
        found = self.job(job)
        if found.obsolete:
            raise UsageError(f"This job cannot go on. {found.obsolete} Start it again if you need it.")
        if unknown := changes.keys() - _CAPS - (_SERVER & found.arguments.keys()):
            raise UsageError(f"A resumed job keeps its {min(unknown)}. Only its caps and models can change.")
        if not _SERVER.isdisjoint(changes):
            for empty in runs.find(self._store, found.work or ""):
                if not (empty.done or self._locks.busy(empty.id)):  # It would hold on to the name.
                    runs.delete(self._store, empty.id)
            found = replace(found, work=None)
        # Once it has a run, that run is continued under whatever name it has now.
        spent = ("fresh", "name") if found.work else ("fresh",)
        stored = {name: value for name, value in found.arguments.items() if name not in spent}
        taken = {*stored, *inspect.signature(self._verb(found.verb)).parameters}
        stored |= self._stored({name: value for name, value in changes.items() if name in taken})
        arguments = {name: value for name, value in stored.items() if name != "api_key"}
        key = stored.get("api_key") if api_key is None else api_key
        self._launch(
            job,
            found.verb,
            found.title,
            stored,
            lambda: json.loads(json.dumps(arguments), object_hook=self._revived),
            key,
        )

    def cancel_job(self, job: str) -> None:
        """Ask a job to stop, from any process. What it has finished is kept."""
        table.cancel(self._store, job)

    def dismiss_job(self, job: str) -> None:
        """Take a job off the list. Its results stay."""
        if self.job(job).status == "running":
            raise UsageError("This job is still running. Cancel it first.")
        table.delete(self._store, job)

    def job(self, job: str) -> Job:
        """A job as it is now, with its status and progress."""
        found = table.select(self._store, job)
        if not found:
            raise UsageError(f'There is no job "{job}". It may have been dismissed.')
        return self._checked(found[0])

    def jobs(self) -> list[Job]:
        """Newest first, less those whose data, run or result has since been deleted or replaced."""
        jobs = map(self._checked, table.select(self._store))
        return [job for job in jobs if job.status == "running" or not job.obsolete]

    def wait(self, job: str) -> Job:
        """The job, once it has ended."""
        with self._locks.turn(f"job-{self.job(job).id}"):
            pass
        return self.job(job)

    def _checked(self, job: Job) -> Job:
        if job.status == "running":
            if self._locks.busy(f"job-{job.id}"):
                return job
            job = next(iter(table.select(self._store, job.id)), job)  # It may have ended since it was read.
        if job.status != "finished" and job.result is not None:
            return job.finished_elsewhere()
        return replace(job, status="interrupted", seconds_left=None) if job.status == "running" else job

    def _run_ids(self, value: Any) -> Any:
        """With each run's id for its name, which may change before the job is resumed."""
        if isinstance(value, list):
            return list(map(self._run_ids, value))
        if isinstance(value, dict):
            return {key: part if key.startswith("$") else self._run_ids(part) for key, part in value.items()}
        found = isinstance(value, str) and runs.find(self._store, value)
        return found[0].id if found else value

    def _verb(self, verb: str) -> Callable[..., Any]:
        call: Callable[..., Any] | None = None if verb.startswith("_") else self._verbs.named(verb)
        if not callable(call) or "progress" not in inspect.signature(call).parameters:
            raise UsageError(f'"{verb}" is not a verb that can run as a job.')
        return call

    def _launch(
        self,
        job: str,
        verb: str,
        title: str,
        description: dict[str, Any],
        arguments: Callable[[], dict[str, Any]],
        api_key: str | None,
    ) -> None:
        """`arguments` is called in the job's thread, since it may have to load a model."""
        call = self._verb(verb)
        takes_key = api_key is not None and "api_key" in inspect.signature(call).parameters

        def work(progress: Progress) -> Any:
            result = call(**arguments(), progress=progress, **({"api_key": api_key} if takes_key else {}))
            if isinstance(result, pd.DataFrame):
                return {name: value for name, value in result.attrs.items() if name != "stale"}
            if isinstance(result, Judging):
                return asdict(result)
            return result if isinstance(result, dict | str | Path) else None

        if (lock := self._locks.claim(f"job-{job}")) is None:
            return

        def live() -> None:
            try:
                run_job(self._store, job, work, api_key)
            finally:
                lock.release()

        try:
            table.begin(self._store, job, verb, title, description)
        except BaseException:
            lock.release()
            raise
        # The context holds an LLM classifier's caps and typed key, which are never stored.
        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=[live], name=f"flipmap-{verb}", daemon=True).start()

    def _stored(self, arguments: dict[str, Any]) -> Any:
        if url := arguments.get("llm_url"):
            check_url(url)  # It might hold a key.
        return json.loads(json.dumps(arguments, default=self._plain))

    def _plain(self, value: Any) -> Any:
        """What JSON cannot hold. Data is copied into the workspace, where a later process finds it."""
        match value:
            case np.generic() | np.ndarray() | pd.Index() | pd.Series() | range():
                return np.asarray(value).tolist()
            case Path():
                return {"$path": str(value.absolute())}
            case Dataset():
                return {"$dataset": [self._snapshots.save(value), value.name, value.owner]}
            case Classifier():
                return {"$model": [reference(value), value.labels]}
            case Settings():
                return {"$settings": self._stored(asdict(value))}
        raise UsageError(
            f"A job cannot store a {type(value).__name__}. Pass a DataFrame through `Workspace.dataset`, "
            "and name a function as python:module:function."
        )

    def _revived(self, value: Any) -> Any:
        match value:
            case {"$path": path}:
                return Path(path)
            case {"$dataset": [key, name, *owner]}:
                return replace(self._snapshots.load(key, *owner), name=name)
            case {"$model": [model, labels]}:
                return self._models.classifier(model, labels=labels)
            case {"$settings": settings}:
                return Settings(**settings)
        return value
