"""`saved:COLUMN`: predictions that the data already holds."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from flipmap.data.classes import by_key, label_key, listing
from flipmap.data.dataset import OWN_NAMES, Dataset
from flipmap.errors import OPTION, ModelError
from flipmap.models.answers import Answer
from flipmap.models.classifier import Classifier
from flipmap.models.fingerprint import fingerprint
from flipmap.models.function import FunctionModel
from flipmap.models.kinds import Context
from flipmap.records import Example, Predictions

_SCORES = "probability_"


class SavedModel(FunctionModel):
    """An empty cell is a hand-off. The data's `probability_LABEL` columns are its scores, if they fit it."""

    only_saved = True

    def __init__(self, dataset: Dataset, name: str, version: str, context: Context) -> None:
        wanted = name.removeprefix("saved:")
        if (column := dataset.other_column(wanted)) is None:
            raise ModelError(
                f'The column "{wanted}" is taken for the gold label. Name that with {OPTION.label}.'
                if wanted == dataset.label_column
                else f'{dataset.name} has no column "{wanted}" of predictions. Its other columns are: '
                f"{listing(dataset.other_names())}.",
                option="model",
            )
        # The cells spell labels as the file does, whatever names its labels were given.
        self._spelling = {
            label_key(old): label for label, old in dataset.file_labels.items() if not context.choice
        }
        self._spelling |= by_key(dataset.labels)
        said = sorted(set(map(self._label, dataset.frame[column].unique())) - {""})
        scores = self._scores_of(column, dataset)
        # Labels that have nothing in common with the data's are left to be matched.
        known = [] if set(dataset.labels).isdisjoint(said) else dataset.labels
        self._outputs = list(scores or dict.fromkeys([*known, *said]))
        self.columns = (column, *scores.values())
        self._rows = dict.fromkeys(dataset.examples(self.columns))
        super().__init__(dataset, name, fingerprint(dataset.version, self.columns), context)

    def classify(self, examples: Sequence[Example]) -> Predictions:
        own = [
            Example(e.text, e.pair, tuple((name, dict(e.columns).get(name, "\0")) for name in self.columns))
            for e in examples
        ]
        if not self._rows.keys() >= set(own):
            raise ModelError(
                f"{self.name} holds answers for the data's own rows, and none for a new or edited text. "
                f"Name the model itself with {OPTION.model}.",
                option="model",
            )
        return super().classify(own)

    def _scores_of(self, column: str, dataset: Dataset) -> dict[str, str]:
        """Each label's column. Of several columns of predictions, the one that they explain best has them."""
        scores = {
            self._label(name.removeprefix(_SCORES)): name
            for name in dataset.other_names()
            if name.startswith(_SCORES)
        }
        if len(scores) < 2:
            return {}
        table = pd.DataFrame({k: pd.to_numeric(dataset.frame[v], "coerce") for k, v in scores.items()})
        others = dataset.frame.drop(columns=list(OWN_NAMES), errors="ignore").fillna("")
        fits = {
            said.name: _fit(said, table.fillna(0))
            for said in (
                cells.map(self._label)
                for _, cells in others.items()
                if cells.nunique() <= 2 * len(scores) + 1
            )
            if set(said) - {""} <= set(scores) and any(said)
        }
        return scores if fits.get(column, -1) >= max(fits.values(), default=0) else {}

    def _label(self, cell: str) -> str:
        return self._spelling.setdefault(label_key(cell), cell.strip())

    def _probe(self) -> tuple[list[Any], list[Example]]:
        examples = list(self._rows)[:8]
        return self._ask(examples), examples

    def _names(self) -> Any:
        return self._outputs

    def _ask(self, examples: Sequence[Example]) -> list[Answer]:
        rows = ([cell for _, cell in example.columns] for example in examples)
        return [Answer(scores if any(scores) else None, self._label(said) or None) for said, *scores in rows]


def _fit(said: pd.Series, scores: pd.DataFrame) -> float:
    """1 where the answers are the highest scores, or follow from a threshold on them."""
    from sklearn.metrics import roc_auc_score

    said, scores = said[said != ""], scores[said != ""]
    areas = [roc_auc_score(said == label, scores[label]) for label in set(said) if said.nunique() > 1]
    return float(max((scores.idxmax(axis=1) == said).mean(), min(areas, default=0)))


def load(name: str, context: Context) -> Classifier:
    if context.dataset is None:
        raise ModelError(f"{name} is a column of DATA, and answers for its rows alone.", option="model")
    return Classifier(SavedModel(context.dataset, name, "", context), f"{name}{context.choice or ''}")
