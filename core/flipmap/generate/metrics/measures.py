"""The costly measures of single texts. None is taken twice, whichever run or file holds the text."""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import pandas as pd

from flipmap.catalog.answers import is_fingerprinted
from flipmap.catalog.evaluations import Evaluations
from flipmap.errors import FlipmapError
from flipmap.generate.judging.judges import Flip, verdicts
from flipmap.generate.metrics import quality
from flipmap.generate.metrics import summary as metrics
from flipmap.generate.metrics.reading import Measured
from flipmap.generate.runs import Runs
from flipmap.models.caps import Caps
from flipmap.models.classifier import Classifier
from flipmap.models.defaults import default_model
from flipmap.models.llms import llm_identity, load_llm
from flipmap.records import Example, Field, Progress, Usage, Verdict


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
class Measures:
    _evaluations: Evaluations
    _runs: Runs

    def add_to(
        self, made: Measured, options: MetricOptions, api_key: str | None, caps: Caps, progress: Progress
    ) -> None:
        """Put the measures that the options ask for into the table."""
        table, ceval = made.table, options.get("ceval", False)
        written = table[table["counterfactual"].notna()]

        def put(column: str, rows: pd.DataFrame, values: Iterable[Any]) -> None:
            table[column] = pd.Series(list(values), rows.index, object)

        if options.get("perplexity", True):
            rows = written if ceval else table[table["flipped"]]
            put("perplexity", rows, self._perplexities(metrics.edited(rows), progress))
            if not ceval:
                put("original_perplexity", rows, self._perplexities(metrics.originals(rows), progress))
        if options.get("modification", True) and (classifier := self._explained(made)):
            originals = made.for_model(classifier, metrics.originals(written), written["row"])
            places: list[tuple[Example, Any]] = [*zip(originals, written["edited_field"], strict=True)]
            important = self._important_words(classifier, places, made, progress)
            put(
                "modification_rate",
                written,
                map(metrics.modification_rate, important, written["counterfactual"]),
            )
        if options.get("quality"):
            llm = (options.get("llm"), options.get("llm_url"), api_key)
            marks = [m or None for m in self._qualities(list(written["counterfactual"]), llm, caps, progress)]
            put("quality_unusable", written, [mark is None for mark in marks])
            for name in metrics.QUALITIES:
                put(name, written, [mark and mark[name] for mark in marks])
            if unusable := marks.count(None):
                made.notes.append(
                    f"{unusable:,} of the LLM's {len(marks):,} ratings were unusable and are left out."
                    + " A larger LLM keeps to the form better." * (2 * unusable > len(marks))
                )

    def _explained(self, made: Measured) -> Classifier | None:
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
        made: Measured,
        progress: Progress,
    ) -> list[list[str]]:
        """The words that `cgg` lists under these settings."""
        from flipmap.models.attribution import explain, important_words

        settings = made.settings
        by, share, seed = settings.attribution, settings.important_share, settings.seed

        def take(batch: list[tuple[Example, Field]]) -> list[list[str]]:
            return [
                important_words(explain(classifier, row, by, seed=seed), field, share) for row, field in batch
            ]

        measure: tuple[object, ...] = (
            "important words",
            classifier.identity + classifier.layout,
            by,
            share,
            seed,
        )
        if not is_fingerprinted(classifier):  # They hold for as long as the run does.
            measure += (made.run.id if made.run else uuid.uuid4(),)
        return self._evaluations.once(measure, places, take, "Finding important words", progress, chunk=1)

    def verdicts(self, judge: Classifier, flips: pd.DataFrame, progress: Progress) -> list[Verdict]:
        texts = metrics.originals(flips), metrics.edited(flips)
        return verdicts(judge, list(map(Flip, *texts, flips["original_label"], flips["new_label"])), progress)

    def _qualities(
        self,
        texts: Sequence[str],
        llm: tuple[str | None, str | None, str | None],
        caps: Caps,
        progress: Progress,
    ) -> list[dict[str, float] | None]:
        """`llm` is a name, an address and a key."""
        return self._evaluations.once(
            _quality_measure(*llm[:2]),
            texts,
            lambda batch: quality.rate(load_llm(*llm), batch, caps),
            "Rating texts",
            progress,
        )

    def qualities_cost(self, texts: Sequence[str], llm: str | None, url: str | None) -> Usage:
        return (
            quality.rating_cost(self._evaluations.unmeasured(_quality_measure(llm, url), texts))
            if url
            else Usage()
        )


def _quality_measure(llm: str | None, url: str | None) -> tuple[str, ...]:
    return "quality", llm_identity(llm, url), quality.PROMPT
