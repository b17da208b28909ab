"""The audit's edits, whose right outcome is known, as methods of generation."""

from dataclasses import replace
from random import Random

from flipmap.changes import variants
from flipmap.generate.method import Method, row_seed, score, verified
from flipmap.generate.search.constraints import Limits
from flipmap.models.classifier import Classifier
from flipmap.records import Counterfactual, Example, Request

_TRIES = 40
_SHOWN_CANDIDATES = 8


class SameLabel(Method):
    """Tries edits that should keep the label, and gives the smallest flip, or else the nearest miss."""

    def attempt(self, request: Request, classifier: Classifier) -> Counterfactual:
        settings = self.settings
        made, note = self._edits(request)
        legal = (Limits(settings).legal_part(request.text, text) for text in made)
        texts = [text for text in dict.fromkeys(legal) if text != request.text]
        if not texts:
            return self.failed(request, "no edit of this kind applies")
        tried = score(request, texts[: settings.budget and settings.budget - 1], classifier)
        tried.sort(
            key=lambda c: (0, c.distance) if c.label == request.target else (1, -(c.target_probability or 0))
        )
        result = verified(request, settings.method, tried[0].text, classifier)
        return replace(result, candidates=tuple(tried[:_SHOWN_CANDIDATES]), notes=(note,))

    def _edits(self, request: Request) -> tuple[list[str], str]:
        """Texts for the edited field, and a note of what the right answer for them is."""
        rng = Random(row_seed(self.settings.seed, request))
        edits = list(variants(self.settings.method).values())
        rng.shuffle(edits)
        # One text of a pair is edited beside an empty one, so a mention is added to it and never swapped.
        alone = Example(request.text, request.example.pair and "")
        made = (edit(alone, rng) for edit in edits * max(1, _TRIES // len(edits)))
        texts = [example.text for example in made if example]
        return texts, "This edit is meant to keep the label, so a flip points to a fault of the model."


class OppositeLabel(SameLabel):
    """Reverses all the evidence for the predicted label."""

    def _edits(self, request: Request) -> tuple[list[str], str]:
        turned = self.inputs.opposite(request.example, request.original)
        if not turned:
            return [], ""
        return [turned[0].get(request.field)], f"This edit is meant to make the label {turned[1]}."
