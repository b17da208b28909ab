"""Asking models about a suite's cases, and keeping the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from flipmap.audit.suites import scores as suite_scores
from flipmap.catalog.answers import Answers
from flipmap.catalog.evaluations import Evaluations
from flipmap.catalog.models import Models
from flipmap.data.dataset import Dataset
from flipmap.generate.metrics.summary import originals
from flipmap.models.classifier import Classifier
from flipmap.models.kinds import ModelSpec, reference
from flipmap.records import Example, Progress
from flipmap.store.inputs import Input

_COLUMN_PREFIXES = {"model": "", "against": "second", "baseline": "baseline"}


@dataclass(eq=False)
class SuiteRuns:
    _answers: Answers
    _evaluations: Evaluations
    _models: Models

    def run(
        self,
        cases: pd.DataFrame,
        data: Dataset,
        models: Mapping[str, ModelSpec | None],
        settings: Mapping[str, Any],
        made_from: Sequence[Input],
        progress: Progress,
    ) -> pd.DataFrame:
        """`data` has a row for each case, and its labels count. `models` are by their arguments' names."""
        title = Path(settings["suite"]).name
        named = replace(data, name=title)
        loaded = {role: self._models.classifier(m, named) for role, m in models.items() if m is not None}
        made_from = self._evaluations.inputs(*made_from, data, *loaded.values())
        cases = cases.assign(label=pd.Series(data.frame["label"].tolist(), cases.index, object))
        examples = list(dict.fromkeys([*originals(cases), *suite_scores.source_examples(cases).values()]))
        answers = {
            _COLUMN_PREFIXES[role]: self._labels(classifier, examples, data, progress)
            for role, classifier in loaded.items()
        }
        rows = suite_scores.scored(cases, answers)
        summary = suite_scores.scores(rows, next(filter(None, answers), None))
        settings = {**settings, **{role: reference(classifier) for role, classifier in loaded.items()}}
        return self._evaluations.keep(
            "suite",
            f"{title}, {settings['model']}",
            settings,
            [],
            made_from=made_from,
            summary=summary,
            rows=rows,
        )

    def _labels(
        self, classifier: Classifier, examples: Sequence[Example], data: Dataset, progress: Progress
    ) -> dict[Example, str | None]:
        said = self._answers.of(classifier, data).classify(examples, progress)
        return dict(zip(examples, said.names(classifier.labels), strict=True))
