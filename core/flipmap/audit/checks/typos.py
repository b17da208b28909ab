"""Whether the answer moves with one slip of the keyboard."""

from collections.abc import Sequence
from itertools import islice

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.checks.advice import REPAIR, teach
from flipmap.audit.checks.invariance import Invariance, Variant
from flipmap.audit.checks.probe import Probe
from flipmap.changes import Edit, typos
from flipmap.language import tokens
from flipmap.models.abilities import Refittable

_LEAST_ROWS = 10


class Typos(Invariance):
    name = "typos"
    asks = "Does the answer move with one slip of the keyboard?"
    first_rows, most_rows = 100, 300

    def why_not(self, audit: AuditInput) -> str | None:
        misspelt = islice(Probe(audit, self.name).edited(self.name, typos.typo()), _LEAST_ROWS)
        too_few = "Too few rows have a word of four letters or more to misspell."
        return super().why_not(audit) or (too_few if len(list(misspelt)) < _LEAST_ROWS else None)

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        return [typos.SUBJECT]

    def edits_of(self, probe: Probe, subject: str) -> list[Edit]:
        texts = (probe.audit.examples[at].joined.lower() for at in probe.positions)
        return [typos.typo(self.part, real_words={token for text in texts for token in tokens(text)})]

    def variants(self, probe: Probe) -> list[Variant]:
        return [Variant(typos.SUBJECT, "One typo", self.edits_of(probe, typos.SUBJECT)[0])]

    def advice_for(self, audit: AuditInput, variant: Variant) -> str:
        if audit.classifier.can(Refittable):
            return f"Add character n-grams to its features: `{REPAIR} --remedies ngrams` tries them."
        return (
            f"Correct the spelling of its input, or teach it. {teach(audit, 'texts with typos', self.name)}"
        )
