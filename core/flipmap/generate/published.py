"""The four methods of Nguyen, Schlötterer and Seifert, "Guiding LLMs to Generate High-Fidelity and
High-Quality Counterfactual Explanations"."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from flipmap.generate.drafts import Drafter
from flipmap.generate.method import MethodInputs, answer, verified
from flipmap.generate.registry import METHODS, samples_of
from flipmap.models.classifier import Classifier
from flipmap.models.llm import LLM
from flipmap.records import OK, Candidate, Counterfactual, Request


class Published:
    def __init__(self, inputs: MethodInputs, llm: LLM | None = None) -> None:
        self._classifier = inputs.classifier
        self._name = inputs.settings.method
        self._samples = samples_of(inputs.settings)
        self._drafter = Drafter(inputs, llm)

    def generate(self, requests: Iterable[Request]) -> Iterator[Counterfactual]:
        return self._drafter.each(
            requests, lambda request: answer(request, self._name, self._classifier, self._attempt)
        )

    def _attempt(self, request: Request, classifier: Classifier) -> Counterfactual:
        words = self._drafter.important(request, classifier) if METHODS[self._name].guided else []
        drafts = self._drafter.draft(request, n=self._samples, words=words)
        candidates = drafts.scored(request, classifier)
        if usable := [candidate for candidate in candidates if candidate.status == OK]:
            result = verified(request, self._name, closest_flip(usable, request.target).text, classifier)
        else:
            result = Counterfactual(request, self._name, status=drafts.failure)
        return replace(
            result, candidates=candidates, prompt=drafts.prompt, notes=drafts.notes, usage=drafts.usage
        )


def closest_flip(candidates: Sequence[Candidate], target: str) -> Candidate:
    """The nearest candidate with the target label; failing that, the nearest of all. The surer wins a tie."""
    flipped = [c for c in candidates if c.label == target]
    return min(flipped or candidates, key=lambda c: (c.distance, -(c.target_probability or 0)))
