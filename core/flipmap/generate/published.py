"""The four methods of Nguyen, Schlötterer and Seifert, "Guiding LLMs to Generate High-Fidelity and
High-Quality Counterfactual Explanations"."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from flipmap.generate.drafts import Drafter, guiding_words
from flipmap.generate.method import score, verified
from flipmap.generate.registry import METHODS
from flipmap.models.classifier import Classifier
from flipmap.records import OK, Candidate, Counterfactual, Request


class Published(Drafter):
    def attempt(self, request: Request, classifier: Classifier) -> Counterfactual:
        method, words = self.settings.method, []
        if METHODS[method].guided:
            words = guiding_words(classifier, request.example, request.field, self.settings)
        drafts = self.draft(request, words=words)
        if scored := {candidate.text: candidate for candidate in score(request, drafts.texts, classifier)}:
            result = verified(request, method, closest_flip(scored.values(), request.target).text, classifier)
        else:
            reasons = Counter(candidate.status for candidate in drafts.candidates).most_common()
            result = self.failed(request, f"no usable answer: {', '.join(reason for reason, _ in reasons)}")
        candidates = tuple(scored[c.text] if c.status == OK else c for c in drafts.candidates)
        return replace(
            result, candidates=candidates, prompt=drafts.prompt, notes=drafts.notes, usage=drafts.usage
        )


def closest_flip(candidates: Iterable[Candidate], target: str) -> Candidate:
    """The nearest candidate with the target label; failing that, the nearest of all. The surer wins a tie."""
    return min(candidates, key=lambda c: (c.label != target, c.distance, -(c.target_probability or 0)))
