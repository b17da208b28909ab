"""Whether the answer moves with a word of the same meaning."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.checks.advice import teach
from flipmap.audit.checks.contrast import Contrast
from flipmap.audit.checks.invariance import Invariance, Variant
from flipmap.audit.checks.probe import Probe
from flipmap.audit.finding import Severity
from flipmap.audit.row_checks import once_per_audit
from flipmap.changes import Edit, rewording
from flipmap.changes.near_words import proposed_rules
from flipmap.errors import Unavailable
from flipmap.language import Language, tokens

_LEAST_ROWS = 5
_CALLS_PER_RULE = 12
# The share of all rows that a rule must harm, since a rare word matters little however badly it is read.
_MEDIUM_HARM, _HIGH_HARM = 0.01, 0.03


class Rewording(Invariance):
    name = "rewording"
    asks = "Does the answer move with a word of the same meaning?"
    screen_rows, first_rows, most_rows = 3, 30, 120
    medium, high = 0.1, 0.3

    def why_not(self, audit: AuditInput) -> str | None:
        if not rewording.rules(language=audit.language):
            return "It has no list of synonyms in the language of this data. It has one in English."
        if reason := super().why_not(audit):
            return reason
        if not _common_rules(audit):
            return f"No word that it has a synonym for is in {_LEAST_ROWS} rows or more."
        return None

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        return [rewording.SYNONYMS, rewording.FILLERS]

    def variants(self, probe: Probe) -> list[Variant]:
        audit = probe.audit
        # As many as the budget can screen.
        rules = _common_rules(audit).most_common(int(audit.budget * probe.scale) // _CALLS_PER_RULE)
        return [
            Variant(subject, name, edit, weight=rows**0.5, needs=_first_word(subject))
            for subject, rows in (*rules, (rewording.FILLERS, len(probe.positions)))
            for name, edit in rewording.variants(subject, self.part, language=audit.language).items()
        ]

    def cause(self, subject: str) -> str:
        return "words of the same meaning"

    def control(self, subject: str, language: Language) -> Edit | None:
        return None if subject == rewording.FILLERS else rewording.opener(language=language)

    def severity(self, variant: Variant, contrast: Contrast) -> Severity | None:
        severity, harm = super().severity(variant, contrast), contrast.excess * contrast.coverage
        # Filler words are the other checks' control, and every model moves a little with them.
        if not severity or (severity == "low" and variant.subject == rewording.FILLERS):
            return None
        if harm < _MEDIUM_HARM:
            return "low"
        return "medium" if severity == "high" and harm < _HIGH_HARM else severity

    def advice_for(self, audit: AuditInput, variant: Variant) -> str:
        lesson = teach(audit, "texts that are reworded so", self.name)
        return f"Dismiss this if such a rewording should change the label. {lesson}"


def _first_word(subject: str) -> str:
    """Of a rule's old words, up to any apostrophe, which a text may write in another way."""
    return "" if subject == rewording.FILLERS else subject.lower().replace("'", " ").split()[0]


@once_per_audit
def _common_rules(audit: AuditInput) -> Counter[str]:
    """The names of the listed rules and of those that the data suggests, with the rows that each fits."""
    positions = Probe(audit, Rewording.name).positions
    texts = [tokens(audit.examples[at].joined.lower().replace("’", "'")) for at in positions]
    rules = rewording.rules(language=audit.language)
    with suppress(Unavailable):  # The list is enough where there is no sentence encoder.
        rules += proposed_rules(texts, audit.gold[positions], audit.embed, audit.language)
    keys = {rule.name: " ".join(tokens(rule.old.lower())) for rule in rules}
    listed, rows = set(keys.values()), Counter[str]()
    for said in texts:
        rows.update({" ".join(said[at : at + n]) for n in (1, 2, 3) for at in range(len(said))} & listed)
    return Counter({name: rows[key] for name, key in keys.items() if rows[key] >= _LEAST_ROWS})
