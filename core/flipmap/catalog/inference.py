"""Verbs that ask the classifier: predictions and word importance."""

from dataclasses import astuple, dataclass
from typing import Unpack

import pandas as pd

from flipmap.catalog.answers import Answers, is_fingerprinted
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.evaluations import Evaluations
from flipmap.catalog.models import Models
from flipmap.catalog.policies import Policies, checked_policy, known_rows
from flipmap.catalog.policy import Policy
from flipmap.catalog.policy_options import DataAndPolicy
from flipmap.catalog.scorecard import UNLABELLED, gold_positions, scorecard
from flipmap.catalog.sources import Data
from flipmap.catalog.tables import with_data_columns
from flipmap.catalog.trained_on import TrainedOn
from flipmap.data.dataset import Dataset
from flipmap.data.options import DataOptions
from flipmap.errors import ModelError
from flipmap.models.classifier import Classifier
from flipmap.models.function import RowFailed
from flipmap.models.kinds import ModelSpec
from flipmap.records import Example, Prediction, Predictions, Progress, WordScore, no_progress
from flipmap.store.files import digest


@dataclass(eq=False)
class Inference:
    _evaluations: Evaluations
    _answers: Answers
    _catalog: Catalog
    _models: Models
    _trained_on: TrainedOn
    _policies: Policies

    def predict(
        self,
        data: Data,
        model: ModelSpec,
        *,
        fresh: bool = False,
        progress: Progress = no_progress,
        **options: Unpack[DataAndPolicy],
    ) -> pd.DataFrame:
        """`row, text, pair, label, prediction, probability, truncated`, and each `probability_LABEL`.

        `attrs["trained_on"]` lists the rows that the model is known to have been trained on.
        `attrs["scorecard"]` scores the others, or all rows if there are no others.
        """
        dataset, policy = self._policies.read(data, options, progress)
        known = known_rows(dataset, Policy(unknown=policy.unknown).spelt_for(dataset, ()))
        classifier = self._models.classifier(model, known, strict=False)
        policy = checked_policy(policy, dataset, [classifier])
        answers = policy.decide(self.predictions(dataset, classifier, progress, fresh), classifier.labels)
        table = dataset.frame[["text", "pair", "label"]].reset_index()
        table["prediction"] = pd.Series(answers.names(classifier.labels), dtype=object)
        table["probability"] = answers.probability.astype(float)
        table["truncated"] = self._answers.of(classifier, dataset).truncated(
            dataset.examples(classifier.columns)
        )
        each = pd.DataFrame(answers.probabilities, columns=list(classifier.labels), dtype=float)
        table = with_data_columns(
            pd.concat([table, each.add_prefix("probability_")], axis="columns"), dataset
        )
        seen = self._trained_on.mask(classifier, dataset.examples(), dataset)
        table.attrs["trained_on"] = dataset.frame.index[seen].tolist()
        gold = gold_positions(dataset.frame["label"], classifier.labels, policy.unknown)
        scored = ~seen | seen[gold != UNLABELLED].all()
        if set(known.labels) <= set(classifier.labels):  # Else the labels are those of another task.
            table.attrs["scorecard"] = scorecard(policy, classifier.labels, gold[scored], answers[scored])
        return table

    def explain(
        self,
        data: Data,
        model: ModelSpec,
        by: str = "saliency",
        *,
        seed: int = 0,
        progress: Progress = no_progress,
        **options: Unpack[DataOptions],
    ) -> pd.DataFrame:
        """Each word's importance to its row's prediction: `row, field, start, end, word, score`."""
        dataset = self._catalog.dataset(data, progress=progress, **options)
        # No label appears in the result, so none has to match.
        classifier = self._models.unmatched(model, dataset)
        lasts, made_by = is_fingerprinted(classifier), (classifier.identity, by, seed)
        items = [(made_by, example) for example in dataset.examples(classifier.columns)]
        if not lasts:  # Its answers are kept too, until the command has finished.
            self.predictions(dataset, classifier, progress)
            classifier = self._answers.of(classifier, dataset).classifier
        scores = self._evaluations.once(
            word_scores_of(dataset.version, lasts),
            items,
            lambda batch: [list(map(astuple, _explain(classifier, e, by, None, seed))) for _, e in batch],
            "Explaining",
            progress,
            chunk=1,
            agree=None if lasts else lambda then, now: digest(then) == digest(now),
        )
        found = [
            (row, *word) for row, words in zip(dataset.frame.index, scores, strict=True) for word in words
        ]
        table = pd.DataFrame(found, columns=["row", "field", "start", "end", "word", "score"])
        return with_data_columns(table, dataset)

    def predict_one(self, example: Example | str, model: ModelSpec, data: Data | None = None) -> Prediction:
        """All the probabilities of one text or pair. With `data`, labels are spelt as it spells them."""
        return self._models.classifier_for(model, data).verify(as_example(example))

    def explain_one(
        self,
        example: Example | str,
        model: ModelSpec,
        data: Data | None = None,
        *,
        by: str = "saliency",
        label: str | None = None,
    ) -> list[WordScore]:
        """Each word's importance to `label`, by default the predicted one."""
        return _explain(self._models.classifier_for(model, data), as_example(example), by, label, 0)

    def predictions(
        self, dataset: Dataset, classifier: Classifier, progress: Progress = no_progress, fresh: bool = False
    ) -> Predictions:
        """The model's answers, in the dataset's order."""
        examples = dataset.examples(classifier.columns)
        try:
            return self._answers.of(classifier, dataset, fresh=fresh).classify(examples, progress)
        except RowFailed as error:
            row = dataset.frame.index[examples.index(error.example)]
            raise ModelError(f"Row {row}: {error.template}", option="model") from error.__cause__


def as_example(example: Example | str) -> Example:
    return Example(example) if isinstance(example, str) else example


def word_scores_of(version: str, lasts: bool = True) -> tuple[object, ...]:
    """The measure that holds a dataset's word scores. Those that do not last go when their command ends."""
    return "word scores", version, lasts


def _explain(
    classifier: Classifier, example: Example, by: str, label: str | None, seed: int
) -> list[WordScore]:
    from flipmap.models import attribution

    return attribution.explain(classifier, example, by, label=label, seed=seed)
