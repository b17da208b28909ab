"""The interface of every counterfactual method, and the steps that they share."""

import functools
import hashlib
import pkgutil
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from flipmap.changes.opposites import Opposites, learn_opposites
from flipmap.data.dataset import Dataset
from flipmap.generate.corpus import Corpus, corpus_of
from flipmap.generate.nearness import Nearness
from flipmap.generate.registry import METHODS, searches
from flipmap.language import distance, words
from flipmap.models.caps import Caps
from flipmap.models.classifier import Classifier
from flipmap.models.labeller import NoLabel
from flipmap.records import OK, Candidate, Counterfactual, Example, Prediction, Request, Shot, Usage
from flipmap.run_settings import Settings

UNREAD_TAIL = "The classifier reads only the start of this text, so the rest was left as it is."


@dataclass(frozen=True)
class MethodInputs:
    """What a method is built from. `shots` is the run's frozen pool of worked examples.

    `data` is the run's data, which is given only where `needs_data` says so.
    """

    classifier: Classifier
    settings: Settings
    shots: tuple[Shot, ...] = ()
    api_key: str | None = field(default=None, repr=False)
    data: Dataset | None = None
    caps: Caps = field(default_factory=Caps)

    def __reduce__(self) -> tuple[object, ...]:
        """For a worker: without the caps, which hold a lock, and without what was learnt from the data."""
        return MethodInputs, (self.classifier, self.settings, self.shots, self.api_key, self.data)

    @property
    def needs_data(self) -> bool:
        method = self.settings.method
        return method == "opposites" or searches(method) or not self.classifier.gives_probabilities

    def corpus(self, example: Example) -> Corpus:
        own, nearness = corpus_of(self.data), self.nearness(example)
        return nearness.corpus if nearness and not own.rows else own

    def nearness(self, example: Example) -> Nearness | None:
        """For a model that gives bare labels. A pair has none, since its label lies between its texts."""
        return None if self.classifier.gives_probabilities or example.pair is not None else self._nearness

    def opposite(self, example: Example, prediction: Prediction) -> tuple[Example, str] | None:
        """The example with the evidence for its predicted label reversed, and the label that it then has."""
        opposites = (
            learn_opposites([example], [None], prediction.labels) if self.data is None else self._opposites
        )
        return opposites.turned(example, prediction.ranking[0]) if opposites else None

    def runner_up(self, example: Example, prediction: Prediction) -> str:
        """The default target: the model's second choice, or where it has none, the nearest other class."""
        if self.settings.method == "opposites" and (turned := self.opposite(example, prediction)):
            return turned[1]
        nearness = self.nearness(example) if len(prediction.labels) > 2 else None
        return nearness.runner_up(example.text, prediction.label) if nearness else prediction.runner_up

    @functools.cached_property
    def _opposites(self) -> Opposites | None:
        classes, data = self.classifier.labels, self.data
        labels = [] if data is None else [x if x in classes else None for x in data.frame["label"].fillna("")]
        return learn_opposites([] if data is None else data.examples(), labels, classes)

    @functools.cached_property
    def _nearness(self) -> Nearness:
        return Nearness(
            self.classifier, [] if self.data is None else self.data.examples(self.classifier.columns)
        )


class Method:
    """A method defines `attempt`, or else `generate` where it works on several requests together."""

    def __init__(self, inputs: MethodInputs) -> None:
        self.inputs, self.settings = inputs, inputs.settings

    def generate(self, requests: Iterable[Request]) -> Iterator[Counterfactual]:
        """One record for each request, in order. A row that gives nothing has a status that says why."""
        return map(self.answer, requests)

    def attempt(self, request: Request, classifier: Classifier) -> Counterfactual:
        """The work on a request that can be met. This classifier's calls are counted."""
        raise NotImplementedError

    def answer(self, request: Request) -> Counterfactual:
        """`attempt`, with its time and its calls of the classifier added to the usage."""
        if status := why_not(request):
            return self.failed(request, status)
        counted, start = self.inputs.classifier.counted(), time.perf_counter()
        try:
            result = self.attempt(request, counted)
        except NoLabel as error:  # An LLM that will not label one edit fails its row, and not the run.
            result = self.failed(request, str(error))
        return replace(result, usage=result.usage + Usage(time.perf_counter() - start, counted.calls))

    def failed(self, request: Request, status: str) -> Counterfactual:
        return Counterfactual(request, self.settings.method, status=status)


def build_method(inputs: MethodInputs) -> Method:
    """Any method but `dataset`, which needs the workspace's vectors too."""
    method: Method = pkgutil.resolve_name(f"flipmap.generate.{METHODS[inputs.settings.method].home}")(inputs)
    return method


def row_seed(seed: int, request: Request) -> int:
    """A seed that depends on the request alone, and so not on batching, workers or a restart."""
    key = repr((seed, request.row, request.target, request.field))
    return int.from_bytes(hashlib.sha256(key.encode()).digest()[:4]) >> 1


def impossible_target(request: Request) -> str | None:
    """The status of a request whose target, as a column of the data gave it, is no label of the model."""
    if request.target in request.original.labels:
        return None
    return "the model has no such target label" if request.target else "no target label given"


def why_not(request: Request) -> str | None:
    """The status of a request that no edit can meet."""
    if request.original.label == request.target:
        return "already has the target label"
    return impossible_target(request) or (None if words(request.text) else "no words to edit")


def score(request: Request, texts: Sequence[str], classifier: Classifier) -> list[Candidate]:
    """Texts for the edited field as candidates, scored in a batch."""
    predictions = classifier.predict([request.edited(text) for text in texts])
    return [candidate(request, text, p) for text, p in zip(texts, predictions, strict=True)]


def candidate(request: Request, text: str, prediction: Prediction) -> Candidate:
    return Candidate(text, OK, prediction.label, prediction.of(request.target), distance(request.text, text))


def verified(request: Request, method: str, text: str, classifier: Classifier) -> Counterfactual:
    """The record of a final text. Scoring it alone, in float32, is what sets `flipped`."""
    example = request.edited(text)
    return Counterfactual(request, method, example, classifier.verify(example), distance(request.text, text))
