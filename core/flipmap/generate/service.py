"""Generating counterfactuals for a whole dataset, as a run that can be stopped and continued."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from flipmap.catalog.sources import Data, Sources
from flipmap.errors import OPTION, UsageError
from flipmap.generate.drafts import classifying_cost
from flipmap.generate.execution import Execution, RunRequest
from flipmap.generate.judging.loading import JudgeChoice, JudgeLoader
from flipmap.generate.judging.service import Judges, is_served, judging_cost
from flipmap.generate.method import MethodInputs
from flipmap.generate.metrics.quality import rating_cost
from flipmap.generate.planning import tasks_of
from flipmap.generate.runs import Runs
from flipmap.jobs.workers import Workers
from flipmap.models.caps import Caps, announce_cost, spending
from flipmap.models.kinds import ModelSpec
from flipmap.models.labeller import labelling_cost
from flipmap.models.prompted import offline
from flipmap.records import Progress, Usage, no_progress
from flipmap.store import jobs, results, runs
from flipmap.store.database import Store
from flipmap.store.files import checked_name
from flipmap.store.runs import Run
from flipmap.store.snapshots import Snapshots

_NO_PART_OF_A_RUN = {"judge", "hypotheses", "fresh", "max_requests", "max_tokens"}


@dataclass(eq=False)
class Generation:
    _store: Store
    _snapshots: Snapshots
    _workers: Workers
    _sources: Sources
    _execution: Execution
    _loader: JudgeLoader
    _judges: Judges
    _runs: Runs

    def generate(
        self,
        /,
        data: Data,
        model: ModelSpec,
        *,
        judge: str | None = None,
        hypotheses: Mapping[str, str] | None = None,
        name: str | None = None,
        fresh: bool = False,
        api_key: str | None = None,
        max_requests: int | None = None,
        max_tokens: int | None = None,
        progress: Progress = no_progress,
        **options: Any,
    ) -> pd.DataFrame:
        """The best counterfactual for each row, target and field. `.attrs["run"]` is the id of the run.

        The same call continues the run, or reuses it if it is finished. The other keywords are the
        command's flags: `edit`, `target`, `target_column`, `rows`, `shots_from`, `earlier_flips`, the fields
        of `Settings` (or a whole one as `settings`), and the options for reading the data.
        """
        caps = self._caps(max_requests, max_tokens)
        name = None if name is None else checked_name(name)
        asked = self._execution.request(data, model, progress=progress, **options)
        classifier, tasks = asked.classifier, asked.tasks
        # Before the run, so that a judge that cannot serve shows now and not after it.
        second = None
        if judge is not None:
            choice = JudgeChoice(judge, hypotheses, api_key=api_key, caps=caps)
            columns = self._execution.reading(asked)
            second = self._loader.load(choice, classifier, asked.is_pair, asked.settings, columns, progress)
        with spending(caps):
            run = self._execution.open_run(asked, progress, len(tasks), name, fresh)
            if second is not None:
                announce_cost(
                    self._judges.estimate_judging(run, judge)
                    if run.finished
                    else self._judge_ahead(judge, asked),
                    "These are the judge's, at most.",
                )
                judging = self._judges.appoint(run, second, progress)
            self._execution.execute(run, classifier, tasks, api_key, caps, progress)
        if second is not None:
            self._judges.judge_flips(run, second, judging, progress)
        return self._runs.rows(run)

    def resume(
        self,
        run: str | Run,
        *,
        api_key: str | None = None,
        max_requests: int | None = None,
        max_tokens: int | None = None,
        progress: Progress = no_progress,
    ) -> pd.DataFrame:
        """Finish a stopped run from what the workspace keeps of it, whoever started it."""
        run = self._runs.run(run)
        jobs.works_on(self._store, run.id, ("resume",))
        if not run.finished or results.failed_on_server(self._store, run):
            progress("Loading the model", 0, 0)
            classifier = self._runs.classifier(run)
            dataset = self._snapshots.load(str(run.snapshot))
            self._execution.refuse_changed_models(run, classifier, dataset)
            tasks = tasks_of(dataset, classifier, run.recipe.scope)
            caps = self._caps(max_requests, max_tokens)
            with spending(caps):
                self._execution.execute(run, classifier, tasks, api_key, caps, progress)
        return self._runs.rows(run)

    def estimate(
        self,
        /,
        data: Data,
        model: ModelSpec,
        *,
        judge: str | None = None,
        quality: bool = False,
        **options: Any,
    ) -> Usage:
        """Roughly the LLM requests and tokens that `generate` would use. Nothing is sent or stored.

        It takes the keywords that shape a run. `quality` adds the marks that `evaluate` would ask for.
        """
        asked = self._execution.request(data, model, **options)
        tasks, settings = asked.tasks, asked.settings
        classifying = classifying_cost(asked.classifier, settings, [task.example for task in tasks])
        unasked = replace(asked, classifier=offline(asked.classifier))
        inputs = MethodInputs(unasked.classifier, settings, self._execution.shots(unasked))
        drafting = self._execution.expected_usage(inputs, tasks)
        rating = rating_cost([task.example.get(task.field) for task in tasks] if quality else [])
        return classifying + drafting + self._judge_ahead(judge, asked) + rating

    def refuse_name(self, name: str, **call: Any) -> None:
        """Raise what `generate` would for this name. Only a name that is in use costs loading the model."""
        if runs.find(self._store, name := checked_name(name)):
            asked = self._execution.request(**{key: call[key] for key in call.keys() - _NO_PART_OF_A_RUN})
            self._runs.refuse_taken(name, self._execution.find_run(asked))

    def _judge_ahead(self, judge: str | None, asked: RunRequest) -> Usage:
        """What the judge would cost if every task gave a flip."""
        if not is_served(judge, asked.settings.llm_url):
            return Usage()
        texts, labels = [task.example for task in asked.tasks], asked.classifier.labels
        data = None if asked.dataset is None else self._sources.whole(asked.dataset)
        # The originals stand in for the edits, which are yet to be made.
        return judging_cost(labels, data, texts) + labelling_cost(texts, labels)

    def _caps(self, requests: int | None, tokens: int | None) -> Caps:
        if self._workers.ray and (requests is not None or tokens is not None):
            raise UsageError(f"Ray workers cannot share a cap. Leave out {OPTION.ray}, or the caps.")
        return Caps(requests, tokens)
