"""Verbs for verdicts: a judge's accuracy, its opinion of each flip, and a person's last word."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast, get_args

import pandas as pd

from flipmap.catalog.sources import Sources
from flipmap.data.dataset import Dataset
from flipmap.data.options import DataOptions
from flipmap.errors import FlipmapError, UsageError
from flipmap.generate.judging import judges
from flipmap.generate.judging.loading import JudgeChoice, JudgeLoader
from flipmap.generate.metrics import summary as metrics
from flipmap.generate.runs import Runs
from flipmap.generate.settings import Settings
from flipmap.models.caps import Caps, describe_cost
from flipmap.models.classifier import Classifier
from flipmap.models.labeller import Unanswered, labelling_cost
from flipmap.records import Example, Progress, Usage, Verdict, no_progress
from flipmap.store import results, verdicts
from flipmap.store import runs as table
from flipmap.store.database import Store
from flipmap.store.files import digest
from flipmap.store.runs import Judging, Run
from flipmap.store.snapshots import Snapshots
from flipmap.wording import counted

_JUDGED_AT_ONCE = 8
_log = logging.getLogger("flipmap")


@dataclass(eq=False)
class Judges:
    _store: Store
    _snapshots: Snapshots
    _sources: Sources
    _loader: JudgeLoader
    _runs: Runs

    def check_judge(
        self,
        run: str | Run,
        judge: str | None = None,
        *,
        hypotheses: Mapping[str, str] | None = None,
        llm_url: str | None = None,
        api_key: str | None = None,
        max_requests: int | None = None,
        max_tokens: int | None = None,
        progress: Progress = no_progress,
    ) -> Judging:
        """Measure a judge's accuracy on some labelled rows. No flip is judged, and no verdict changes."""
        run = self._runs.run(run)
        choice = JudgeChoice(judge, hypotheses, llm_url, api_key, Caps(max_requests, max_tokens))
        model = self.judge_of(run, choice, progress)
        announce(self.estimate_judging(run, judge, llm_url=llm_url, check_only=True))
        return self.appoint(run, model, hypotheses, progress)

    def judge(
        self,
        run: str | Run,
        judge: str | None = None,
        *,
        hypotheses: Mapping[str, str] | None = None,
        llm_url: str | None = None,
        api_key: str | None = None,
        max_requests: int | None = None,
        max_tokens: int | None = None,
        progress: Progress = no_progress,
    ) -> pd.DataFrame:
        """Give each flip a verdict, and return the run's rows.

        `judge` is an NLI model, another classifier, `neighbors:DATA`, or `llm:NAME`, here or at `llm_url`.
        For an NLI model, `hypotheses` has a sentence for each label, which its texts entail.
        """
        run = self._runs.run(run)
        choice = JudgeChoice(judge, hypotheses, llm_url, api_key, Caps(max_requests, max_tokens))
        model = self.judge_of(run, choice, progress)
        announce(self.estimate_judging(run, judge, llm_url=llm_url))
        self.judge_flips(run, model, self.appoint(run, model, hypotheses, progress), progress)
        return self._runs.rows(run)

    def estimate_judging(
        self, run: str | Run, judge: str | None, *, llm_url: str | None = None, check_only: bool = False
    ) -> Usage:
        """At most what `judge`, or `check_judge` alone, would ask of an LLM server. Nothing is sent."""
        run = self._runs.run(run)
        settings = replace(run.settings, llm_url=llm_url or run.settings.llm_url)
        if not settings.llm_url:
            return Usage()
        rows = self._runs.rows(run).loc[:, :"label"]
        flips = rows[rows["flipped"]]
        texts = [] if check_only or flips.empty else [*metrics.originals(flips), *metrics.edited(flips)]
        data = None if run.snapshot is None else self._data_of(run)
        return self.judging_cost(judge, settings, run.labels, data, texts)

    def set_verdict(self, run: str | Run, item: int, verdict: Verdict | None) -> None:
        """A person's verdict, which stands above any judge's. None takes it back."""
        run = self._runs.run(run)
        if not self._runs.run_record(run, item).flipped:
            raise UsageError(
                f"Item {item} of {run.id} did not flip the classifier, so it can have no verdict."
            )
        if verdict is None:
            verdicts.withdraw(self._store, run.id, int(item))
        elif verdict in get_args(Verdict):
            verdicts.add(self._store, run.id, verdicts.PERSON, {int(item): verdict})
        else:
            raise UsageError(
                f'There is no verdict "{verdict}". Choose one of: {", ".join(get_args(Verdict))}.'
            )

    def judge_of(self, run: Run, choice: JudgeChoice, progress: Progress) -> Classifier:
        progress("Loading the judge", 0, 0)
        first = next(iter(results.records(self._store, run, [0]).values()), None)
        is_pair = first.request.example.pair is not None if first else self._data_of(run).is_pair
        classifier = self._runs.classifier(run)
        return self._loader.load(choice, classifier, is_pair, run.settings, run.recipe.reading, progress)

    def judging_cost(
        self,
        judge: str | None,
        settings: Settings,
        labels: Sequence[str],
        checked_on: Dataset | None,
        texts: Sequence[Example],
        unwritten: Sequence[Example] = (),
    ) -> Usage:
        """`unwritten` stand for edits that are yet to be made."""
        if (judge or "").partition(":")[0] != "llm" or not settings.llm_url:
            return Usage()
        check = (
            [] if checked_on is None else [example for example, _ in judges.checked_rows(checked_on, labels)]
        )
        return labelling_cost([*dict.fromkeys([*check, *texts]), *unwritten], labels)

    def _data_of(self, run: Run) -> Dataset:
        """Without the labels that the classifier lacks, which no judge could get right."""
        if run.snapshot is None:
            raise UsageError(f"{run.id} has no results yet. Generate some first.")
        data = self._sources.whole(self._snapshots.load(run.snapshot, run.recipe.owner))
        # A run keeps only its sample, which is often too few rows for a check.
        with suppress(FlipmapError):
            named = self._sources.read(
                str(run.recipe.data), cast(DataOptions, run.recipe.reading), no_progress
            )
            data = (
                replace(named, owner=data.owner)
                if named.version == data.version and len(named) > len(data)
                else data
            )
        data = self._sources.corrected(data)
        gold = data.frame["label"]
        return replace(data, frame=data.frame.assign(label=gold.where(gold.isin(run.labels), None)))

    def appoint(
        self, run: Run, judge: Classifier, hypotheses: Mapping[str, str] | None, progress: Progress
    ) -> Judging:
        """The judge's check. It becomes the run's judge, unless another's verdicts would then be hidden."""
        key = digest(judge.identity, judge.labels, dict(hypotheses or {}))
        judging = run.judge
        if judging is None or judging.key != key:
            judging = Judging(key, judge.name, None, 0, "There are no labelled rows to check the judge on.")
            if run.snapshot is not None:
                progress("Checking the judge", 0, 0)
                check = self._loader.check(judge, self._data_of(run))
                judging = Judging(key, judge.name, check.accuracy, check.rows, check.warning)
            if not verdicts.standing(self._store, run)["verdict_source"].eq("model").any():
                table.set_judge(self._store, run.id, judging)
        if judging.accuracy is not None:
            _log.info(
                f"The judge, {judging.name}, has an accuracy of {judging.accuracy:.0%} on {judging.rows} of "
                "your labelled rows. Its verdicts are a model's opinion."
            )
        if judging.warning:
            _log.warning(judging.warning)
        return judging

    def judge_flips(self, run: Run, judge: Classifier, judging: Judging, progress: Progress) -> None:
        """An earlier judge's verdicts stand until this one has been through all the flips."""
        pending, failures = verdicts.unjudged(self._store, run.id, judging.key), []

        def give(flips: Mapping[int, judges.Flip]) -> None:
            try:
                found = judges.verdicts(judge, list(flips.values()))
                verdicts.add(self._store, run.id, judging.key, dict(zip(flips, found, strict=True)))
            except Unanswered as failure:
                if len(flips) == 1:
                    failures.append(failure)
                    return
                for item, flip in flips.items():
                    give({item: flip})

        for first in range(0, len(pending), _JUDGED_AT_ONCE):
            progress("Judging", first, len(pending))
            records = results.records(self._store, run, pending[first : first + _JUDGED_AT_ONCE])
            give(
                {
                    item: judges.Flip(
                        r.request.example, r.example, r.request.original.label, r.request.target
                    )
                    for item, r in records.items()
                    if r.example is not None
                }
            )
        table.set_judge(self._store, run.id, judging)
        if failures:
            count = counted(len(failures), "of the flips has", "of the flips have")
            _log.warning(f"{count} no verdict yet. {failures[0].template}")
        progress("Judging", len(pending), len(pending))


def announce(usage: Usage, caveat: str = "") -> None:
    """Before the first request, tell the user what a server will be asked for."""
    if usage.llm_requests:
        _log.info(describe_cost(usage, caveat, str))
