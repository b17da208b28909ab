"""The costly measures of single texts. None is taken twice, whichever run or file holds the text."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from flipmap.counterfactuals.settings import Settings
from flipmap.evaluation import metrics, quality
from flipmap.evaluation.judges import Flip, verdicts
from flipmap.models.caps import Caps
from flipmap.models.classifier import Classifier
from flipmap.models.defaults import default_model
from flipmap.models.llms import llm_identity, load_llm
from flipmap.records import Example, Field, Progress, Usage, Verdict
from flipmap.services.evaluations import Evaluations


@dataclass(eq=False)
class Measures:
    _evaluations: Evaluations

    def perplexities(self, examples: Sequence[Example], progress: Progress) -> list[float]:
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

    def important_words(
        self,
        classifier: Classifier,
        places: Sequence[tuple[Example, Field]],
        settings: Settings,
        progress: Progress,
    ) -> list[list[str]]:
        """The words that `cgg` lists under these settings."""
        from flipmap.attribution import explain, important_words

        by, share, seed = settings.attribution, settings.important_share, settings.seed

        def take(batch: list[tuple[Example, Field]]) -> list[list[str]]:
            return [
                important_words(explain(classifier, row, by, seed=seed), field, share) for row, field in batch
            ]

        measure = ("important words", classifier.identity, by, share, seed)
        return self._evaluations.once(measure, places, take, "Finding important words", progress, chunk=1)

    def verdicts(self, judge: Classifier, flips: pd.DataFrame, progress: Progress) -> list[Verdict]:
        texts = metrics.originals(flips), metrics.edited(flips)
        return verdicts(judge, list(map(Flip, *texts, flips["original_label"], flips["new_label"])), progress)

    def qualities(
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
