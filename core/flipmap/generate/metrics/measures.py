"""The costly measures of single texts. None is taken twice, whichever run or file holds the text."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import pandas as pd

from flipmap.catalog.answers import is_fingerprinted
from flipmap.catalog.evaluations import Evaluations
from flipmap.data.dataset import examples_in
from flipmap.errors import FlipmapError, UsageError
from flipmap.generate.judging.loading import JudgeChoice
from flipmap.generate.metrics import quality
from flipmap.generate.metrics import summary as metrics
from flipmap.generate.metrics.reading import ResultSet
from flipmap.generate.runs import Runs
from flipmap.generate.turns import guiding_words
from flipmap.models.caps import Caps, spending
from flipmap.models.classifier import Classifier
from flipmap.models.defaults import default_model
from flipmap.models.keys import check_url
from flipmap.models.llms import llm_identity, load_llm
from flipmap.records import Example, Field, Progress, Usage


@dataclass(frozen=True)
class Measuring:
    """The key and the caps of an LLM, and then the options of `evaluate`.

    `quality` asks `llm` for marks. `judge` names a judge of meaning: "default", "llm" or a classifier.
    """

    api_key: str | None
    caps: Caps
    ceval: bool = False
    perplexity: bool = True
    modification: bool = True
    quality: bool = False
    judge: str | None = None
    llm: str | None = None
    llm_url: str | None = None

    @staticmethod
    def of(options: Mapping[str, Any], api_key: str | None = None, caps: Caps | None = None) -> "Measuring":
        if unknown := options.keys() - METRIC_OPTIONS:
            raise UsageError(f"There is no option {min(unknown)}. Use: {', '.join(METRIC_OPTIONS)}.")
        if url := options.get("llm_url"):
            check_url(url)  # It is stored with the result, and might hold a key.
        return Measuring(api_key, caps or Caps(), **options)

    @property
    def settings(self) -> dict[str, object]:
        """What is stored with the result."""
        return {name: value for name in METRIC_OPTIONS if (value := getattr(self, name)) is not None}

    @property
    def judge_choice(self) -> JudgeChoice:
        """The judge "llm" is the LLM that was named here, and only failing that the run's own."""
        name = f"llm:{self.llm}" if self.judge == "llm" and self.llm else self.judge
        return JudgeChoice(name, llm_url=self.llm_url, api_key=self.api_key, caps=self.caps)


METRIC_OPTIONS = [each.name for each in fields(Measuring)[2:]]


@dataclass(eq=False)
class Measures:
    _evaluations: Evaluations
    _runs: Runs

    def add_to(self, made: ResultSet, options: Measuring, progress: Progress) -> None:
        """Put the measures that the options ask for into the table."""
        table, written = made.table, made.written

        def put(column: str, rows: pd.DataFrame, values: Iterable[Any]) -> None:
            table[column] = pd.Series(list(values), rows.index, object)

        if options.perplexity:
            rows = written if options.ceval else table[table["flipped"]]
            put("perplexity", rows, self._perplexities(metrics.edited(rows), progress))
            if not options.ceval:
                put("original_perplexity", rows, self._perplexities(examples_in(rows), progress))
        if options.modification and (classifier := self._explained(made)):
            originals = made.with_cells(classifier.columns, examples_in(written), written["row"])
            places: list[tuple[Example, Any]] = [*zip(originals, written["edited_field"], strict=True)]
            important = self._important_words(classifier, places, made, progress)
            put(
                "modification_rate",
                written,
                map(metrics.modification_rate, important, written["counterfactual"]),
            )
        if options.quality:
            marks = [
                mark or None for mark in self._qualities(list(written["counterfactual"]), options, progress)
            ]
            put("quality_unusable", written, [mark is None for mark in marks])
            for name in metrics.QUALITIES:
                put(name, written, [mark and mark[name] for mark in marks])
            if unusable := marks.count(None):
                made.notes.append(
                    f"{unusable:,} of the LLM's {len(marks):,} ratings were unusable and are left out."
                    + " A larger LLM keeps to the form better." * (2 * unusable > len(marks))
                )

    def _explained(self, made: ResultSet) -> Classifier | None:
        """The classifier whose important words the modification rate counts, if it is at hand."""
        if made.classifier or made.run is None:
            return made.classifier
        try:
            return self._runs.classifier(made.run)
        except FlipmapError as error:
            made.notes.append(f"The modification rate is left out. {error.template}")
            return None

    def _perplexities(self, examples: Sequence[Example], progress: Progress) -> list[float]:
        from flipmap.models import hub

        def take(texts: list[str]) -> list[float]:
            from flipmap.models.perplexity import load_language_model

            return load_language_model().perplexities(texts)

        if not examples:
            return []
        measure = ("perplexity", hub.identity(default_model("perplexity")))
        return self._evaluations.once(
            measure, [example.joined for example in examples], take, "Measuring perplexity", progress
        )

    def _important_words(
        self,
        classifier: Classifier,
        places: Sequence[tuple[Example, Field]],
        made: ResultSet,
        progress: Progress,
    ) -> list[list[str]]:
        """The words that `cgg` lists under these settings."""
        settings = made.settings

        def take(batch: list[tuple[Example, Field]]) -> list[list[str]]:
            return [guiding_words(classifier, example, field, settings) for example, field in batch]

        model = classifier.identity + classifier.layout
        measure = ["important words", model, settings.attribution, settings.important_share, settings.seed]
        if not is_fingerprinted(classifier):  # They hold for as long as the run does.
            measure.append(made.run.id if made.run else uuid.uuid4().hex)
        return self._evaluations.once(measure, places, take, "Finding important words", progress, chunk=1)

    def _qualities(self, texts: Sequence[str], options: Measuring, progress: Progress) -> list[Any]:
        def take(batch: list[str]) -> Iterable[object]:
            return quality.rate(load_llm(options.llm, options.llm_url, options.api_key), batch, options.caps)

        measure, agree = _quality_measure(texts, options), quality.agree if options.llm_url else None
        with spending(options.caps):
            return self._evaluations.once(measure, texts, take, "Rating texts", progress, agree=agree)

    def qualities_cost(self, texts: Sequence[str], options: Measuring) -> Usage:
        return quality.rating_cost(self._evaluations.unmeasured(_quality_measure(texts, options), texts))


def _quality_measure(texts: Sequence[str], options: Measuring) -> tuple[str, ...]:
    """A server's marks serve only to continue the rating of the same texts."""
    same_texts = texts if options.llm_url else ()
    return "quality", llm_identity(options.llm, options.llm_url), quality.PROMPT, *same_texts
