"""The verb that measures a run's counterfactuals, or another tool's."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict, Unpack

import pandas as pd

from flipmap.errors import OPTION, FlipmapError, UsageError
from flipmap.evaluation import metrics, results
from flipmap.evaluation.judges import check_judge
from flipmap.models.caps import Caps
from flipmap.models.classifier import Classifier
from flipmap.models.kinds import ModelSpec, reference
from flipmap.models.llms import check_url
from flipmap.models.prompted import classifier_cost
from flipmap.records import Example, Progress, Usage, no_progress
from flipmap.services.evaluations import Evaluations
from flipmap.services.judge_loading import JudgeChoice, JudgeLoader
from flipmap.services.judging import Judges, announce
from flipmap.services.measures import Measures
from flipmap.services.models import Models
from flipmap.services.provenance import Provenance
from flipmap.services.results import Measured, ResultReader, Results
from flipmap.services.runs import Runs
from flipmap.services.tables import with_data_columns
from flipmap.store.snapshots import Snapshots
from flipmap.text import distance

_log = logging.getLogger("flipmap")


class MetricOptions(TypedDict, total=False):
    """`quality` asks `llm` for marks. `judge` names a judge of meaning: "default", "llm" or a classifier."""

    ceval: bool
    perplexity: bool
    modification: bool
    quality: bool
    judge: str | None
    llm: str | None
    llm_url: str | None


@dataclass(eq=False)
class Metrics:
    _snapshots: Snapshots
    _evaluations: Evaluations
    _loader: JudgeLoader
    _judges: Judges
    _measures: Measures
    _models: Models
    _provenance: Provenance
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
            data = self._snapshots.load(made.run.snapshot)
            rows = with_data_columns(rows, data)
            made.inputs.append(self._provenance.present().input("labels", data.version))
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
        return self._models.load(model, {}, data_labels=made.run.labels if made.run else sorted(set(named)))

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
        if model is not None:
            self._rescore(made, self._classifier(model, made), progress)
        elif made.run and options.get("judge"):
            judge = self._judges.judge_of(made.run, _judge_choice(options, api_key, caps), progress)
            self._judges.judge_flips(
                made.run, judge, self._judges.appoint(made.run, judge, None, progress), progress
            )
            made.inputs = self._provenance.inputs([made.run.id])
            verdicts = self._runs.rows(made.run)
            made.table = made.table.assign(
                verdict=verdicts["verdict"], verdict_source=verdicts["verdict_source"]
            )
        elif options.get("judge"):
            raise UsageError(
                f"A judge needs the labels of the classifier that is explained. Name it with {OPTION.model}."
            )
        elif (
            made.table["counterfactual"].notna().any()
            and made.table[["original_label", "new_label"]].isna().all().any()
        ):
            raise UsageError(
                f"{made.title} holds no predictions. Name the classifier to explain with {OPTION.model}."
            )
        elif not ceval and made.table["target_label"].isna().all():
            made.notes.append(f"{made.title} names no targets, so any change of label counts as a flip.")
        table = (
            made.table
            if "flipped" in made.table and not (model or ceval)
            else results.with_flips(made.table, ceval)
        )
        if "distance" not in table or ceval:
            table = results.with_distances(table, metrics.ceval_distance if ceval else distance)
        change = (table["target_probability"] - table["original_probability"]).astype(float)
        made.table = table.assign(
            probability_change=change.fillna(table.get("probability_change", change)),
            tokens=table["prompt_tokens"] + table["completion_tokens"],
        )
        self._add_measures(made, options, api_key, caps, progress)
        return made

    def _rescore(self, made: Measured, classifier: Classifier, progress: Progress) -> None:
        table = made.table
        if table["target_label"].isna().any() and len(classifier.labels) > 2:
            made.notes.append(
                f"Where no target is named it is the runner-up label. With {OPTION.ceval} any change counts."
            )
        before, after = metrics.originals(table), metrics.edited(table[table["counterfactual"].notna()])
        predicted = self._evaluations.predicted(classifier, [*before, *after], progress)
        made.table = results.rescored(
            table, predicted[: len(before)], predicted[len(before) :], classifier.labels
        )
        made.classifier = classifier
        made.inputs += self._provenance.inputs([classifier])
        made.origin["model"] = reference(classifier)

    def _add_measures(
        self,
        made: Measured,
        options: MetricOptions,
        api_key: str | None,
        caps: Caps,
        progress: Progress,
    ) -> None:
        table, ceval = made.table, options.get("ceval", False)
        written, flips = table[table["counterfactual"].notna()], table[table["flipped"]]
        made.origin |= {"ceval": ceval, "perplexity": True, "modification": True, "quality": False}
        made.origin |= {name: value for name, value in options.items() if value is not None}

        def put(column: str, rows: pd.DataFrame, values: Sequence[Any]) -> None:
            table[column] = pd.Series(values, rows.index, object)

        if options.get("judge") and made.classifier:
            judge = self._checked_judge(
                made, made.classifier, _judge_choice(options, api_key, caps), progress
            )
            put("verdict", flips, self._measures.verdicts(judge, flips, progress))
        if options.get("perplexity", True):
            rows = written if ceval else flips
            put("perplexity", rows, self._measures.perplexities(metrics.edited(rows), progress))
            if not ceval:
                put(
                    "original_perplexity",
                    rows,
                    self._measures.perplexities(metrics.originals(rows), progress),
                )
        if options.get("modification", True) and (classifier := self._explained(made)):
            places: list[tuple[Example, Any]] = [
                *zip(metrics.originals(written), written["edited_field"], strict=True)
            ]
            important = self._measures.important_words(classifier, places, made.settings, progress)
            put(
                "modification_rate",
                written,
                [*map(metrics.modification_rate, important, written["counterfactual"])],
            )
        if options.get("quality"):
            llm = (options.get("llm"), options.get("llm_url"), api_key)
            marks = self._measures.qualities(list(written["counterfactual"]), llm, caps, progress)
            marks = [mark or None for mark in marks]
            put("quality_unusable", written, [mark is None for mark in marks])
            for name in metrics.QUALITIES:
                put(name, written, [mark and mark[name] for mark in marks])
            if unusable := marks.count(None):
                made.notes.append(
                    f"{unusable:,} of the LLM's {len(marks):,} ratings were unusable and are left out."
                    + " A larger LLM keeps to the form better." * (2 * unusable > len(marks))
                )

    def _checked_judge(
        self, made: Measured, classifier: Classifier, choice: JudgeChoice, progress: Progress
    ) -> Classifier:
        """The judge, after telling the user how it does on the originals that have a gold label."""
        rows = results.labelled_originals(made.table, made.title, classifier.labels)
        judge = self._loader.load(choice, classifier, rows.is_pair, made.settings, {}, progress)
        progress("Checking the judge", 0, 0)
        check = check_judge(judge, rows)
        note = f"The verdicts are the opinion of {judge.name}"
        if check.accuracy is None:
            note += ", whose accuracy is unknown. A column `label` of gold labels would show it."
        else:
            note += f", which has an accuracy of {check.accuracy:.0%} on {check.rows} of your labelled rows."
        _log.info(note)
        if check.warning:
            _log.warning(check.warning)
        made.notes += filter(None, [note, check.warning])
        return judge

    def _explained(self, made: Measured) -> Classifier | None:
        """The classifier whose important words the modification rate counts, if it is at hand."""
        if made.classifier or made.run is None:
            return made.classifier
        try:
            return self._runs.classifier(made.run)
        except FlipmapError as error:
            made.notes.append(f"The modification rate is left out. {error.template}")
            return None


def _judge_choice(options: MetricOptions, api_key: str | None, caps: Caps) -> JudgeChoice:
    return JudgeChoice(_judge_name(options), None, options.get("llm_url"), api_key, caps)


def _judge_name(options: MetricOptions) -> str | None:
    """The judge "llm" is the LLM that was named here, and only failing that the run's own."""
    judge, llm = options.get("judge"), options.get("llm")
    return f"llm:{llm}" if judge == "llm" and llm else judge
