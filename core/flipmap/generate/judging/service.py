"""Verbs for verdicts: a judge's accuracy, its opinion of each flip, and a person's last word."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast, get_args

import pandas as pd

from flipmap.catalog.sources import Sources
from flipmap.data.dataset import Dataset
from flipmap.data.options import DataOptions
from flipmap.errors import FlipmapError, UsageError, check_choice, logger
from flipmap.generate.judging import judges
from flipmap.generate.judging.loading import JudgeChoice, JudgeLoader
from flipmap.generate.runs import Runs
from flipmap.models.caps import Caps, announce_cost
from flipmap.models.classifier import Classifier
from flipmap.models.labeller import Unanswered, labelling_cost
from flipmap.records import Example, Progress, Usage, Verdict, no_progress
from flipmap.store import runs as table
from flipmap.store import verdicts
from flipmap.store.database import Store
from flipmap.store.runs import Judging, Run
from flipmap.wording import counted

_JUDGED_AT_ONCE = 8


@dataclass(eq=False)
class Judges:
    _store: Store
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
        choice = JudgeChoice(judge, hypotheses, llm_url, api_key, Caps(max_requests, max_tokens))
        announce_cost(self.estimate_judging(run, judge, llm_url=llm_url, check_only=True))
        return self.consult(self._runs.run(run), choice, progress, check_only=True)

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
        choice = JudgeChoice(judge, hypotheses, llm_url, api_key, Caps(max_requests, max_tokens))
        announce_cost(self.estimate_judging(run, judge, llm_url=llm_url))
        self.consult(self._runs.run(run), choice, progress)
        return self._runs.rows(run)

    def estimate_judging(
        self, run: str | Run, judge: str | None, *, llm_url: str | None = None, check_only: bool = False
    ) -> Usage:
        """At most what `judge`, or `check_judge` alone, would ask of an LLM server. Nothing is sent."""
        run = self._runs.run(run)
        if not is_served(judge, llm_url or run.settings.llm_url):
            return Usage()
        flips = {} if check_only else judges.flips_in(self._runs.rows(run))
        texts = [example for flip in flips.values() for example in (flip.before, flip.after)]
        return judging_cost(run.labels, self._data_of(run), texts)

    def set_verdict(self, run: str | Run, item: int, verdict: Verdict | None) -> None:
        """A person's verdict, which stands above any judge's. None takes it back."""
        run = self._runs.run(run)
        if not self._runs.run_record(run, item).flipped:
            raise UsageError(
                f"Item {item} of {run.id} did not flip the classifier, so it can have no verdict."
            )
        if verdict is None:
            verdicts.withdraw(self._store, run.id, int(item))
        else:
            check_choice("verdict", verdict, get_args(Verdict))
            verdicts.add(self._store, run.id, verdicts.PERSON, {int(item): verdict})

    def consult(self, run: Run, choice: JudgeChoice, progress: Progress, check_only: bool = False) -> Judging:
        """Load a judge, check it, and have it give each flip a verdict."""
        progress("Loading the judge", 0, 0)
        if not run.done and run.snapshot is None:
            raise UsageError(f"{run.id} has no results yet. Generate some first.")
        data = self._runs.dataset(run)
        is_pair = (
            bool(self._runs.rows(run)["pair"].notna().any()) if run.done else bool(data and data.is_pair)
        )
        judge = self._loader.load(
            choice, self._runs.classifier(run), is_pair, run.settings, run.recipe.reading, progress
        )
        judging = self.appoint(run, judge, progress)
        if not check_only:
            self.judge_flips(run, judge, judging, progress)
        return judging

    def _data_of(self, run: Run) -> Dataset | None:
        """Without the labels that the classifier lacks, which no judge could get right."""
        if (sample := self._runs.dataset(run)) is None:
            return None
        data = self._sources.whole(sample)
        # A run keeps only its sample, which is often too few rows for a check.
        with suppress(FlipmapError):
            named = self._sources.read(
                str(run.recipe.data), cast(DataOptions, run.recipe.reading), no_progress
            )
            if named.version == data.version and len(named) > len(data):
                data = replace(named, owner=data.owner)
        data = self._sources.corrected(data)
        gold = data.frame["label"]
        return replace(data, frame=data.frame.assign(label=gold.where(gold.isin(run.labels), None)))

    def appoint(self, run: Run, judge: Classifier, progress: Progress) -> Judging:
        """The judge's check. It becomes the run's judge, unless another's verdicts would then be hidden."""
        judging = run.judge
        if judging is None or judging.key != judge.identity:
            judging = self._loader.check(judge, self._data_of(run), progress)
            if not self._runs.rows(run)["verdict_source"].eq("model").any():
                table.set_judge(self._store, run.id, judging)
        announce_check(judging)
        return judging

    def judge_flips(self, run: Run, judge: Classifier, judging: Judging, progress: Progress) -> None:
        """An earlier judge's verdicts stand until this one has been through all the flips."""
        pending, failures = verdicts.unjudged(self._store, run.id, judging.key), []
        flips = judges.flips_in(self._runs.rows(run).set_index("item"))

        def give(items: Sequence[int]) -> None:
            try:
                found = judges.verdicts(judge, [flips[item] for item in items])
                verdicts.add(self._store, run.id, judging.key, dict(zip(items, found, strict=True)))
            except Unanswered as failure:
                if len(items) == 1:
                    failures.append(failure)
                    return
                for item in items:
                    give([item])

        for first in range(0, len(pending), _JUDGED_AT_ONCE):
            progress("Judging", first, len(pending))
            give(pending[first : first + _JUDGED_AT_ONCE])
        table.set_judge(self._store, run.id, judging)
        if failures:
            count = counted(len(failures), "of the flips has", "of the flips have")
            logger.warning(f"{count} no verdict yet. {failures[0].template}")
        progress("Judging", len(pending), len(pending))


def announce_check(judging: Judging) -> None:
    logger.info(judging.summary)
    if judging.warning:
        logger.warning(judging.warning)


def is_served(judge: str | None, llm_url: str | None) -> bool:
    """Whether this judge is an LLM on a server, whose requests may cost money."""
    return bool(llm_url) and (judge or "").partition(":")[0] == "llm"


def judging_cost(labels: Sequence[str], checked_on: Dataset | None, texts: Sequence[Example]) -> Usage:
    """What a served judge is asked for its check and for these texts."""
    checked = [] if checked_on is None else judges.checked_rows(checked_on, labels)
    return labelling_cost(list(dict.fromkeys([*(example for example, _ in checked), *texts])), labels)
