"""Whether the answer moves with the way that a text is written."""

from collections.abc import Sequence

import numpy as np

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.checks.advice import teach
from flipmap.audit.checks.contrast import Contrast
from flipmap.audit.checks.invariance import Invariance, Variant
from flipmap.audit.checks.probe import Probe
from flipmap.audit.finding import Severity
from flipmap.audit.row_checks import holding, words_of
from flipmap.changes import Edit, formatting
from flipmap.changes.edit import any_of
from flipmap.changes.rewording import closer, opener
from flipmap.language import Language

_CURES = {
    "case": "Lower-case",
    "punctuation": "Normalise the punctuation and apostrophes of",
    "spacing": "Collapse the white space in",
    "emoji": "Strip emoji from",
    "markup": "Strip markup from",
    "link": "Remove links from",
    "greeting": "Cut greetings and signatures off",
    "signature": "Cut greetings and signatures off",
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
        """Any variant, and the one that moves the model most, so that a fault in one is not averaged away."""
        own = [variant for variant in self.variants(probe) if variant.subject == subject]
        every = [variant.edit for variant in own]
        # A repair's proof must test what moved the old model, which the new one no longer shows.
        worst = self._screened(probe, own) if self.part == "all" else []
        parts = 3 - 2 * len(worst)
        return [
            *(variant.edit for variant in worst),
            *(any_of(every[first::parts]) for first in range(parts)),
        ]

    def cause(self, subject: str) -> str:
        return "words around the message" if subject in ("greeting", "signature") else ""

    def control(self, subject: str, language: Language) -> Edit:
        return closer(language) if subject in ("link", "signature") else opener(language=language)

    def severity(self, variant: Variant, contrast: Contrast) -> Severity | None:
        """A footer that no row has is a minor fault if it only names a topic, as "phone" does to a router."""
        severity, audit = super().severity(variant, contrast), contrast.audit
        if not severity or variant.subject != "signature":
            return severity
        added = words_of(variant.name.split('"')[1])  # The name quotes the signature.
        is_in_rows = np.all([holding(audit, {word}) for word in added], axis=0).any()
        is_topic = not is_in_rows and contrast.follows_topic(added - audit.language.stop_words)
        return "low" if is_topic else severity

    def advice_for(self, audit: AuditInput, variant: Variant) -> str:
        lesson = teach(audit, "texts with this change", self.name)
        return f"{_CURES[variant.subject]} every text that the model reads, or teach it. {lesson}"
