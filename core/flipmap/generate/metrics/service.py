"""The verb that measures a run's counterfactuals, or another tool's."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from flipmap.catalog.answers import Answers
from flipmap.catalog.evaluations import Evaluations
from flipmap.catalog.models import Models
from flipmap.catalog.tables import with_data_columns
from flipmap.data.dataset import examples_in
from flipmap.errors import OPTION, UsageError
from flipmap.generate.judging.judges import flips_in, verdicts
from flipmap.generate.judging.loading import JudgeChoice, JudgeLoader
from flipmap.generate.judging.service import Judges, announce_check, is_served, judging_cost
from flipmap.generate.metrics import results
from flipmap.generate.metrics import summary as metrics
from flipmap.generate.metrics.measures import Measures, Measuring
from flipmap.generate.metrics.reading import ResultReader, Results, ResultSet
from flipmap.generate.runs import Runs
from flipmap.language import distance
from flipmap.models.caps import Caps, announce_cost
from flipmap.models.classifier import Classifier
from flipmap.models.kinds import ModelSpec, reference
from flipmap.models.prompted import classifier_cost
from flipmap.records import Progress, Usage, no_progress
from flipmap.wording import counted

Columns = dict[str, str | None]


@dataclass(eq=False)
class Metrics:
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
        /,
        source: Results,
        model: ModelSpec | None = None,
        *,
        columns: Columns | None = None,
        api_key: str | None = None,
        max_requests: int | None = None,
        max_tokens: int | None = None,
        progress: Progress = no_progress,
        **options: Any,
    ) -> pd.DataFrame:
        """`metric, mean, n, low, high`. With `model`, that model decides what flipped.

        `columns` names a file's `text`, `pair`, `counterfactual` and `target_label`, where they are unusual.
        The options are `ceval`, `perplexity`, `modification`, `quality`, `judge`, `llm` and `llm_url`.
        """
        measuring = Measuring.of(options, api_key, Caps(max_requests, max_tokens))
        made = self.measured(source, measuring, progress, model, columns)
        summary = metrics.summarise(made.table, measuring.ceval)
        rows = metrics.completed(made.table)
        if made.dataset is not None:
            rows = with_data_columns(rows, made.dataset)
        return self._evaluations.keep(
            "metrics", made.title, made.origin, made.notes, made_from=made.inputs, summary=summary, rows=rows
        )

    def estimate_measures(
        self,
        /,
        source: Results,
        model: ModelSpec | None = None,
        *,
        columns: Columns | None = None,
        **options: Any,
    ) -> Usage:
        """At most what `evaluate` has yet to ask of an LLM server. Nothing is sent."""
        measuring = Measuring.of(options)
        return self._cost(self._read(source, model, columns, measuring.ceval), measuring)

    def _read(
        self, source: Results, model: ModelSpec | None, columns: Columns | None, ceval: bool
    ) -> ResultSet:
        made = self._reader.read(source, columns or {}, ceval)
        if model is not None:  # One that has no labels of its own gets those of the results.
            named = made.table.filter(["label", "original_label", "target_label"]).stack().dropna()
            labels = made.run.labels if made.run else sorted(map(str, set(named)))
            made.classifier = self._models.load(model, {}, made.dataset, data_labels=labels)
        return made

    def _cost(self, made: ResultSet, options: Measuring) -> Usage:
        usage, written = Usage(), made.written
        if options.quality and options.llm_url:
            usage += self._measures.qualities_cost(list(written["counterfactual"]), options)
        if classifier := made.classifier:
            texts = [*examples_in(written), *metrics.edited(written)]
            usage += classifier_cost(classifier, texts)
            if is_served(options.judge, options.llm_url or made.settings.llm_url):
                # Every text counts, since it is not known yet which of them flip this model.
                checked_on = results.labelled_originals(made.table, made.title, classifier.labels)
                usage += judging_cost(classifier.labels, checked_on, texts)
        elif made.run:
            usage += self._judges.estimate_judging(made.run, options.judge, llm_url=options.llm_url)
        return usage

    def measured(
        self,
        source: Results,
        options: Measuring,
        progress: Progress,
        model: ModelSpec | None = None,
        columns: Columns | None = None,
    ) -> ResultSet:
        ceval = options.ceval
        made = self._read(source, model, columns, ceval)
        announce_cost(self._cost(made, options))
        made.origin |= options.settings
        if made.classifier:
            self._rescore(made, made.classifier, progress)
        elif not made.run:
            _check_predictions(made, options)
        if made.classifier or ceval:
            made.table = results.with_flips(made.table, ceval)
        made.table = _with_sizes(made.table, ceval)
        if options.judge:
            self._add_verdicts(made, options.judge_choice, progress)
        made.table = results.with_gold(made.table, made.labels)
        if skipped := int(made.table["skipped"].sum()):
            count = counted(
                skipped, "result already had the target, and is", "results already had the target, and are"
            )
            made.notes.append(f"{made.title}: {count} skipped in every figure.")
        self._measures.add_to(made, options, progress)
        return made

    def _add_verdicts(self, made: ResultSet, choice: JudgeChoice, progress: Progress) -> None:
        """A run keeps its verdicts, unless they are about the flips of another model."""
        if made.classifier:
            rows = results.labelled_originals(made.table, made.title, made.labels)
            judge = self._loader.load(choice, made.classifier, rows.is_pair, made.settings, {}, progress)
            announce_check(check := self._loader.check(judge, rows, progress))
            made.notes += check.notes
            flips = flips_in(made.table)
            found = pd.Series(verdicts(judge, list(flips.values()), progress), list(flips), object)
            made.table = made.table.assign(
                verdict=found,
                verdict_source=found.where(found.isna(), "model"),
                weak_judge=made.table["flipped"] & check.failed,
            )
        elif run := made.run:
            self._judges.consult(run, choice, progress)
            made.inputs = self._reader.inputs_of(run)
            made.table = made.table.assign(
                **self._runs.rows(run)[["verdict", "verdict_source", "weak_judge"]]
            )

    def _rescore(self, made: ResultSet, classifier: Classifier, progress: Progress) -> None:
        table = made.table
        if table["target_label"].isna().any() and len(classifier.labels) > 2:
            made.notes.append(
                f"Where no target is named it is the runner-up label. With {OPTION.ceval} any change counts."
            )
        written = made.written
        # A counterfactual that was found in the data is a row of its own.
        rows = written["source_row"].fillna(written["row"]) if "source_row" in written else written["row"]
        before = made.with_cells(classifier.columns, examples_in(table), table["row"])
        after = made.with_cells(classifier.columns, metrics.edited(written), rows)
        predicted = self._answers.of(classifier).classify([*before, *after], progress).each(classifier.labels)
        made.table = results.rescored(
            table, predicted[: len(before)], predicted[len(before) :], classifier.labels
        )
        made.inputs += self._evaluations.inputs(classifier)
        made.origin["model"] = reference(classifier)


def _check_predictions(made: ResultSet, options: Measuring) -> None:
    """Whether a file can be measured without a model."""
    table = made.table
    if options.judge:
        raise UsageError(
            f"A judge needs the labels of the classifier that is explained. Name it with {OPTION.model}."
        )
    if len(made.written) and table[["original_label", "new_label"]].isna().all().any():
        raise UsageError(
            f"{made.title} holds no predictions. Name the classifier to explain with {OPTION.model}."
        )
    if not options.ceval and table["target_label"].isna().all():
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
