"""The interface of every counterfactual method, and the steps that they share."""

import functools
import hashlib
import pkgutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from flipmap.changes.opposites import Opposites, learn_opposites
from flipmap.data.dataset import Dataset
from flipmap.generate.corpus import Corpus, corpus_of
from flipmap.generate.nearness import Nearness
from flipmap.generate.registry import METHODS, check_method, searches
from flipmap.generate.settings import Settings
from flipmap.language import distance, words
from flipmap.models.caps import Caps
from flipmap.models.classifier import Classifier
from flipmap.models.labeller import NoLabel
from flipmap.records import OK, Candidate, Counterfactual, Example, Prediction, Request, Shot, Usage

UNREAD_TAIL = "The classifier reads only the start of this text, so the rest was left as it is."


class Method(Protocol):
    def generate(self, requests: Iterable[Request]) -> Iterator[Counterfactual]:
        """One record for each request, in order. A row that gives nothing has a status that says why."""


@dataclass(frozen=True)
class MethodInputs:
    """What a method is built from. `shots` is the run's frozen pool of worked examples.

    `data` is the run's data, which is given only where `needs_data` says so.
    """

    classifier: Classifier
    settings: Settings
    shots: tuple[Shot, ...] = ()
    api_key: str | None = field(default=None, repr=False)
    caps: Caps = field(default_factory=Caps, repr=False, compare=False)
    data: Dataset | None = field(default=None, repr=False, compare=False)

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


def build_method(inputs: MethodInputs) -> Method:
    """Any method but `dataset`, which needs the workspace's vectors too."""
    check_method(inputs.settings)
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


def answer(
    request: Request,
    method: str,
    classifier: Classifier,
    attempt: Callable[[Request, Classifier], Counterfactual],
) -> Counterfactual:
    """Run `attempt` if the request can be met at all, and add its time and classifier calls to the usage."""
    if status := impossible_target(request):
        return Counterfactual(request, method, status=status)
    if request.original.label == request.target:
        return Counterfactual(request, method, status="already has the target label")
    if not words(request.text):
        return Counterfactual(request, method, status="no words to edit")
    counted, start = classifier.counted(), time.perf_counter()
    try:
        result = attempt(request, counted)
    except NoLabel as error:  # An LLM that will not label one edit fails its row, and not the run.
        result = Counterfactual(request, method, status=str(error))
    return replace(result, usage=result.usage + Usage(time.perf_counter() - start, counted.calls))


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
