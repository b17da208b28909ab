"""The verb that measures a run's counterfactuals, or another tool's."""

import logging
from dataclasses import dataclass, replace
from typing import Unpack

import pandas as pd

from flipmap.catalog.answers import Answers
from flipmap.catalog.evaluations import Evaluations
from flipmap.catalog.models import Models
from flipmap.catalog.tables import with_data_columns
from flipmap.errors import OPTION, UsageError
from flipmap.generate.judging.loading import JudgeChoice, JudgeLoader
from flipmap.generate.judging.service import Judges, announce
from flipmap.generate.metrics import results
from flipmap.generate.metrics import summary as metrics
from flipmap.generate.metrics.measures import Measures, MetricOptions
from flipmap.generate.metrics.reading import Measured, ResultReader, Results
from flipmap.generate.runs import Runs
from flipmap.language import distance
from flipmap.models.caps import Caps
from flipmap.models.classifier import Classifier
from flipmap.models.kinds import ModelSpec, reference
from flipmap.models.llms import check_url
from flipmap.models.prompted import classifier_cost
from flipmap.records import Progress, Usage, no_progress
from flipmap.store.snapshots import Snapshots
from flipmap.wording import counted

_log = logging.getLogger("flipmap")


@dataclass(eq=False)
class Metrics:
    _snapshots: Snapshots
    _answers: Answers
    _evaluations: Evaluations
    _loader: JudgeLoader
    _judges: Judges
    _measures: Measures
    _models: Models
    _reader: ResultReader
    _runs: Runs

    def evaluate(
        self,
        source: Results,
        model: ModelSpec | None = None,
        *,
        columns: dict[str, str | None] | None = None,
        api_key: str | None = None,
        max_requests: int | None = None,
        max_tokens: int | None = None,
        progress: Progress = no_progress,
        **options: Unpack[MetricOptions],
    ) -> pd.DataFrame:
        """`metric, mean, n, low, high`. With `model`, that model decides what flipped.

        `columns` names a file's `text`, `pair`, `counterfactual` and `target_label`, where they are unusual.
        """
        caps = Caps(max_requests, max_tokens)
        made = self.measured(source, model, columns, options, api_key, caps, progress)
        summary = metrics.summarise(made.table, options.get("ceval", False))
        rows = metrics.completed(made.table).drop(columns="example", errors="ignore")
        if made.run and made.run.snapshot:
            rows = with_data_columns(rows, self._snapshots.load(made.run.snapshot))
        return self._evaluations.keep(
            "metrics", made.title, made.origin, made.notes, made_from=made.inputs, summary=summary, rows=rows
        )

    def estimate_measures(
        self,
        source: Results,
        model: ModelSpec | None = None,
        *,
        columns: dict[str, str | None] | None = None,
        **options: Unpack[MetricOptions],
    ) -> Usage:
        """At most what `evaluate` has yet to ask of an LLM server. Nothing is sent."""
        made = self._reader.read(source, columns or {}, options.get("ceval", False))
        return self._measuring_cost(made, model, options)

    def _classifier(self, model: ModelSpec, made: Measured) -> Classifier:
        """One that has no labels of its own gets those of the results."""
        named = made.table.filter(["label", "original_label", "target_label"]).stack().dropna()
        return self._models.load(
            model, {}, made.dataset, data_labels=made.run.labels if made.run else sorted(set(named))
        )

    def _measuring_cost(self, made: Measured, model: ModelSpec | None, options: MetricOptions) -> Usage:
        usage, judge, url = Usage(), _judge_name(options), options.get("llm_url")
        written = made.table[made.table["counterfactual"].notna()]
        if options.get("quality"):
            usage += self._measures.qualities_cost(list(written["counterfactual"]), options.get("llm"), url)
        if model is not None:
            classifier = self._classifier(model, made)
            usage += classifier_cost(classifier, [*metrics.originals(written), *metrics.edited(written)])
        if judge and model is not None:  # Which texts flip this model is not known yet.
            labels = classifier.labels
            usage += self._judges.judging_cost(
                judge,
                replace(made.settings, llm_url=url or made.settings.llm_url),
                labels,
                results.labelled_originals(made.table, made.title, labels),
                [*metrics.originals(written), *metrics.edited(written)],
            )
        elif judge and made.run:
            usage += self._judges.estimate_judging(made.run, judge, llm_url=url)
        return usage

    def measured(
        self,
        source: Results,
        model: ModelSpec | None,
        columns: dict[str, str | None] | None,
        options: MetricOptions,
        api_key: str | None,
        caps: Caps,
        progress: Progress,
    ) -> Measured:
        if unknown := sorted(set(options) - set(MetricOptions.__annotations__)):
            raise UsageError(
                f"There is no option {unknown[0]}. Use: {', '.join(MetricOptions.__annotations__)}."
            )
        if url := options.get("llm_url"):
            check_url(url)  # It is stored with the result, and might hold a key.
        ceval = options.get("ceval", False)
        made = self._reader.read(source, columns or {}, ceval)
        announce(self._measuring_cost(made, model, options))
        made.origin |= {"ceval": ceval, "perplexity": True, "modification": True, "quality": False}
        made.origin |= {name: value for name, value in options.items() if value is not None}
        if model is not None:
            self._rescore(made, self._classifier(model, made), progress)
        elif not made.run:
            _check_predictions(made, options)
        if model is not None or ceval:
            made.table = results.with_flips(made.table, ceval)
        made.table = _with_sizes(made.table, ceval)
        if options.get("judge"):
            self._add_verdicts(made, _judge_choice(options, api_key, caps), progress)
        made.table = results.with_gold(made.table, made.labels)
        if skipped := int(made.table["skipped"].sum()):
            count = counted(
                skipped, "result already had the target, and is", "results already had the target, and are"
            )
            made.notes.append(f"{made.title}: {count} skipped in every figure.")
        self._measures.add_to(made, options, api_key, caps, progress)
        return made

    def _add_verdicts(self, made: Measured, choice: JudgeChoice, progress: Progress) -> None:
        """A run keeps its verdicts, unless they are about the flips of another model."""
        if made.classifier:
            judge = self._checked_judge(made, made.classifier, choice, progress)
            flips = made.table[made.table["flipped"]]
            found = pd.Series(self._measures.verdicts(judge, flips, progress), flips.index, object)
            made.table = made.table.assign(verdict=found, verdict_source=found.where(found.isna(), "model"))
        elif run := made.run:
            judge = self._judges.judge_of(run, choice, progress)
            self._judges.judge_flips(run, judge, self._judges.appoint(run, judge, None, progress), progress)
            made.inputs = self._reader.inputs_of(run)
            judged = self._runs.rows(run)
            made.table = made.table.assign(**judged[["verdict", "verdict_source", "weak_judge"]])

    def _rescore(self, made: Measured, classifier: Classifier, progress: Progress) -> None:
        table = made.table
        if table["target_label"].isna().any() and len(classifier.labels) > 2:
            made.notes.append(
                f"Where no target is named it is the runner-up label. With {OPTION.ceval} any change counts."
            )
        written = table[table["counterfactual"].notna()]
        # A counterfactual that was found in the data is a row of its own.
        rows = written["source_row"].fillna(written["row"]) if made.run else written["row"]
        before = made.for_model(classifier, metrics.originals(table), table["row"])
        after = made.for_model(classifier, metrics.edited(written), rows)
        predicted = self._answers.of(classifier).classify([*before, *after], progress).each(classifier.labels)
        made.table = results.rescored(
            table, predicted[: len(before)], predicted[len(before) :], classifier.labels
        )
        made.classifier = classifier
        made.inputs += self._evaluations.inputs(classifier)
        made.origin["model"] = reference(classifier)

    def _checked_judge(
        self, made: Measured, classifier: Classifier, choice: JudgeChoice, progress: Progress
    ) -> Classifier:
        """The judge, after telling the user how it does on the originals that have a gold label."""
        rows = results.labelled_originals(made.table, made.title, classifier.labels)
        judge = self._loader.load(choice, classifier, rows.is_pair, made.settings, {}, progress)
        progress("Checking the judge", 0, 0)
        check = self._loader.check(judge, rows)
        note = f"The verdicts are the opinion of {judge.name}"
        if check.accuracy is None:
            note += ", whose accuracy is unknown. A column `label` would show it, on rows new to it."
        else:
            note += f", which has an accuracy of {check.accuracy:.0%} on {check.rows} of your labelled rows."
        _log.info(note)
        if check.warning:
            _log.warning(check.warning)
        made.notes += filter(None, [note, check.warning])
        made.table["weak_judge"] = made.table["flipped"] & (
            check.accuracy is not None and bool(check.warning)
        )
        return judge


def _check_predictions(made: Measured, options: MetricOptions) -> None:
    """Whether a file can be measured without a model."""
    table = made.table
    if options.get("judge"):
        raise UsageError(
            f"A judge needs the labels of the classifier that is explained. Name it with {OPTION.model}."
        )
    if table["counterfactual"].notna().any() and table[["original_label", "new_label"]].isna().all().any():
        raise UsageError(
            f"{made.title} holds no predictions. Name the classifier to explain with {OPTION.model}."
        )
    if not options.get("ceval") and table["target_label"].isna().all():
        made.notes.append(f"{made.title} names no targets, so any change of label counts as a flip.")


def _with_sizes(table: pd.DataFrame, ceval: bool) -> pd.DataFrame:
    """With each result's distance, change of probability and LLM tokens."""
    if "distance" not in table or ceval:
        table = results.with_distances(table, metrics.ceval_distance if ceval else distance)
    change = (table["target_probability"] - table["original_probability"]).astype(float)
    return table.assign(
        probability_change=change.fillna(table.get("probability_change", change)),
        tokens=table["prompt_tokens"] + table["completion_tokens"],
    )


def _judge_choice(options: MetricOptions, api_key: str | None, caps: Caps) -> JudgeChoice:
    return JudgeChoice(_judge_name(options), None, options.get("llm_url"), api_key, caps)


def _judge_name(options: MetricOptions) -> str | None:
    """The judge "llm" is the LLM that was named here, and only failing that the run's own."""
    judge, llm = options.get("judge"), options.get("llm")
    return f"llm:{llm}" if judge == "llm" and llm else judge
