"""Generating counterfactuals for a whole dataset, as a run that can be stopped and continued."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

import pandas as pd

from flipmap.counterfactuals.method import Toolkit
from flipmap.counterfactuals.settings import Settings
from flipmap.errors import UsageError
from flipmap.evaluation.quality import rating_cost
from flipmap.jobs.generation import Ask
from flipmap.models.allowance import Allowance
from flipmap.records import Progress, Usage, no_progress
from flipmap.store.files import checked_name
from flipmap.store.runs import Run
from flipmap.workspace.execution import Execution, Order
from flipmap.workspace.judge_loading import JudgeChoice
from flipmap.workspace.judging import JudgeVerbs, announce
from flipmap.workspace.models import Model
from flipmap.workspace.planning import GenerateOptions, asks_of, scope_of
from flipmap.workspace.sources import Data


class GenerateVerbs(JudgeVerbs, Execution):
    def generate(
        self,
        data: Data,
        model: Model,
        *,
        edit: str | None = None,
        target: str | None = None,
        target_column: str | None = None,
        rows: Sequence[int] | None = None,
        settings: Settings | None = None,
        shots_from: str | Path | None = None,
        earlier_flips: bool = False,
        judge: str | None = None,
        hypotheses: Mapping[str, str] | None = None,
        name: str | None = None,
        fresh: bool = False,
        api_key: str | None = None,
        max_requests: int | None = None,
        max_tokens: int | None = None,
        progress: Progress = no_progress,
        **options: Unpack[GenerateOptions],
    ) -> pd.DataFrame:
        """The best counterfactual for each row, target and field. `.attrs["run"]` is the id of the run.

        The same call continues the run, or reuses it if it is finished. Keywords are the command's flags.
        """
        settings, reading = self._settings(settings, options)
        allowance = self._allowance(max_requests, max_tokens)
        name = None if name is None else checked_name(name)
        dataset = self.dataset(data, progress=progress, **reading)
        progress("Loading the model", 0, 0)
        classifier = self.classifier(model, dataset, strict=settings.method == "dataset")
        scope = scope_of(classifier, dataset.is_pair, edit, target, target_column, rows)
        asks = asks_of(dataset, classifier, scope)
        order = Order(dataset, dataset.is_pair, classifier, settings, scope, shots_from, earlier_flips)
        # Before the run, so that a judge that cannot serve shows now and not after it.
        second = None
        if judge is not None:
            choice = JudgeChoice(judge, hypotheses, None, api_key, allowance)
            columns = self._sources.readings.get(dataset.version, {})
            second = self._load_judge(choice, classifier, dataset.is_pair, settings, columns, progress)
        run = self._open_run(order, len(asks), name, fresh, progress)
        if second is not None:
            announce(
                self.estimate_judging(run, judge) if run.finished else self._judge_ahead(judge, order, asks),
                "These are the judge's, at most.",
            )
            judging = self._appoint(run, second, hypotheses, progress)
        self._execute(run, classifier, asks, api_key, allowance, progress)
        if second is not None:
            self._judge_flips(run, second, judging, progress)
        return self._run_rows(run)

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
        run = self.run(run)
        if not run.finished:
            progress("Loading the model", 0, 0)
            classifier = self._run_classifier(run)
            dataset = self._snapshots.load(str(run.snapshot))
            self._refuse_changed_helpers(run, classifier, dataset.is_pair)
            asks = asks_of(dataset, classifier, run.recipe.scope)
            self._execute(run, classifier, asks, api_key, self._allowance(max_requests, max_tokens), progress)
        return self._run_rows(run)

    def estimate(
        self,
        data: Data,
        model: Model,
        *,
        edit: str | None = None,
        target: str | None = None,
        target_column: str | None = None,
        rows: Sequence[int] | None = None,
        settings: Settings | None = None,
        shots_from: str | Path | None = None,
        earlier_flips: bool = False,
        judge: str | None = None,
        quality: bool = False,
        **options: Unpack[GenerateOptions],
    ) -> Usage:
        """Roughly the LLM requests and tokens that `generate` would use. Nothing is sent or stored.

        `quality` adds the marks that `evaluate` would ask for afterwards.
        """
        settings, reading = self._settings(settings, options)
        dataset = self.dataset(data, **reading)
        classifier = self.classifier(model, dataset, strict=settings.method == "dataset")
        scope = scope_of(classifier, dataset.is_pair, edit, target, target_column, rows)
        order = Order(dataset, dataset.is_pair, classifier, settings, scope, shots_from, earlier_flips)
        asks = asks_of(dataset, classifier, scope)
        drafting = self._expected_usage(Toolkit(classifier, settings, self._shots(order)), asks)
        rating = rating_cost([ask.example.get(ask.field) for ask in asks] if quality else [])
        return drafting + self._judge_ahead(judge, order, asks) + rating

    def _judge_ahead(self, judge: str | None, order: Order, asks: Sequence[Ask]) -> Usage:
        """What the judge would cost if every ask gave a flip."""
        texts = [ask.example for ask in asks]
        data = None if order.dataset is None else self._sources.whole(order.dataset)
        return self._judging_cost(judge, order.settings, order.classifier.labels, data, texts, texts)

    def _allowance(self, requests: int | None, tokens: int | None) -> Allowance:
        if self.ray and (requests is not None or tokens is not None):
            raise UsageError("Ray workers cannot share a cap. Leave out --ray, or the caps.")
        return Allowance(requests, tokens)
