"""Whether the answer moves with one slip of the keyboard."""

from collections.abc import Sequence

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.checks.invariance import Invariance
from flipmap.audit.checks.invariance_result import Measured, Variant
from flipmap.audit.checks.probe import Probe
from flipmap.changes import Edit, typos
from flipmap.language import tokens

_LEAST_ROWS = 10


class Typos(Invariance):
    name = "typos"
    asks = "Does the answer move with one slip of the keyboard?"
    first_rows, most_rows = 100, 300

    def why_not(self, audit: AuditInput) -> str | None:
        if reason := super().why_not(audit):
            return reason
        misspelt = Probe(audit, self.name).edited(self.name, typos.typo())
        if len(list(zip(range(_LEAST_ROWS), misspelt, strict=False))) < _LEAST_ROWS:
            return "Too few rows have a word of four letters or more to misspell."
        return None

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        return [typos.SUBJECT]

    def edits_of(self, probe: Probe, subject: str) -> list[Edit]:
        texts = (probe.audit.examples[at].joined.lower() for at in probe.positions)
        return [typos.typo(self.part, real_words={token for text in texts for token in tokens(text)})]

    def variants(self, probe: Probe) -> list[Variant]:
        return [Variant(typos.SUBJECT, "One typo", self.edits_of(probe, typos.SUBJECT)[0])]

    def advice_for(self, measured: Measured) -> str:
        return (
            "If the model's features are whole words, use character n-grams (in scikit-learn, "
            'analyzer="char_wb", ngram_range=(2, 5)). Otherwise train on copies with typos, or correct the '
            "spelling before the model reads a text."
        )
