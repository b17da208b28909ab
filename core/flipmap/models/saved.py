"""`saved:COLUMN`: predictions that the data already holds."""

from collections.abc import Sequence

from flipmap.data.classes import label_key, listing
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, ModelError
from flipmap.models.answers import Answer, AnswerReader
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.fingerprint import fingerprint
from flipmap.models.kinds import Context
from flipmap.records import Example, Predictions

_SCORES = "probability_"


class SavedModel:
    """An empty cell is a hand-off. The data's `probability_LABEL` columns are its scores, if it has them."""

    only_saved = True

    def __init__(self, name: str, dataset: Dataset, context: Context) -> None:
        self._name, wanted = name, name.removeprefix("saved:")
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
        self._spelling |= {label_key(label): label for label in dataset.labels}
        said = sorted({self._label(cell) for cell in dataset.frame[column].unique() if cell.strip()})
        scores = {
            self._label(name.removeprefix(_SCORES)): name
            for name in dataset.other_names()
            if name.startswith(_SCORES)
        }
        self._scores = scores if len(scores) > 1 and set(said) <= set(scores) else {}
        self.columns = (column, *self._scores.values())
        examples = dataset.examples(self.columns)
        self._rows = frozenset(examples)
        # Labels that have nothing in common with the data's are left to be matched.
        known = [] if set(dataset.labels).isdisjoint(said) else dataset.labels
        names = list(self._scores or dict.fromkeys([*known, *said]))
        self._answers = AnswerReader(
            name, [self._answer(example) for example in examples[:8]], names, context
        )
        self.labels, self.bare_labels = self._answers.labels, not self._scores
        self.identity = f"saved@{fingerprint(dataset.version, self.columns, self.labels)}"

    def probabilities(self, examples: Sequence[Example]) -> Floats:
        return self.classify(examples).probabilities

    def classify(self, examples: Sequence[Example]) -> Predictions:
        own = [
            Example(e.text, e.pair, tuple((name, dict(e.columns).get(name, "\0")) for name in self.columns))
            for e in examples
        ]
        if not self._rows.issuperset(own):
            raise ModelError(
                f"{self._name} holds answers for the data's own rows, and none for a new or edited text. "
                f"Name the model itself with {OPTION.model}.",
                option="model",
            )
        found, unusable = self._answers.predictions([self._answer(example) for example in own])
        if unusable:
            raise ModelError(
                f"The {_SCORES} columns must hold {self._answers.expected()}. They do not for "
                f"{own[unusable[0]].joined[:200]!r}.",
                option="model",
            )
        return found

    def _label(self, cell: str) -> str:
        return self._spelling.setdefault(label_key(cell), cell.strip())

    def _answer(self, example: Example) -> Answer:
        said, *scores = (cell for _, cell in example.columns)
        return Answer(scores if any(scores) else None, self._label(said) if said.strip() else None)


def load(name: str, context: Context) -> Classifier:
    if context.dataset is None:
        raise ModelError(f"{name} is a column of DATA, and answers for its rows alone.", option="model")
    return Classifier(SavedModel(name, context.dataset, context), f"{name}{context.choice or ''}")
