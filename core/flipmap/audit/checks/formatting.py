"""Whether the answer moves with the way that a text is written."""

from collections.abc import Sequence

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.checks.invariance import Invariance
from flipmap.audit.checks.invariance_result import Measured, Variant
from flipmap.audit.checks.probe import Probe
from flipmap.changes import Edit, formatting, variants
from flipmap.changes.edit import any_of
from flipmap.changes.rewording import closer, opener
from flipmap.language import Language

_ADVICE = {
    "case": "Lower-case the input, both in training and in use, or train on copies in other cases.",
    "punctuation": "Split punctuation from words and normalise it, both in training and in use. If one class "
    "has this punctuation more often in the training data, add it to rows of the other classes.",
    "spacing": 'Collapse white space before the model reads a text: " ".join(text.split()).',
    "emoji": "Strip emoji from the input if they should not count, or add them to rows of every class.",
    "markup": "Strip markup from the input, and from the training data, where it may mark one class.",
    "link": "Remove links from the input, and from the training data, where they may mark one class.",
    "greeting": "Cut greetings off before the model reads a text, or train with them in every class.",
    "signature": "Cut signatures off before the model reads a text, or train with them in every class.",
}


class Formatting(Invariance):
    name = "formatting"
    asks = "Does the answer move with case, punctuation, spacing, emoji, markup, links or greetings?"

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        return list(formatting.kinds(language=audit.language))

    def variants(self, probe: Probe) -> list[Variant]:
        return [
            Variant(subject, name, edit)
            for subject in self.subjects(probe.audit)
            for name, edit in formatting.variants(subject, self.part, language=probe.audit.language).items()
        ]

    def edits_of(self, probe: Probe, subject: str) -> list[Edit]:
        """A third of the variants for each, so that a fault in one variant is not averaged away."""
        every = list(variants(self.name, subject, part=self.part, language=probe.audit.language).values())
        return [any_of(every[first::3]) for first in range(3)]

    def control(self, subject: str, language: Language) -> Edit:
        return closer(language) if subject in ("link", "signature") else opener(language=language)

    def advice_for(self, measured: Measured) -> str:
        if "apostrophes" in measured.variant.name:
            return "Remove apostrophes, straight and curly, both in training and in use."
        return _ADVICE[measured.variant.subject]
