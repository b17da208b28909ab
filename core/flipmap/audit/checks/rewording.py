"""Whether the answer moves with a word of the same meaning."""

from collections import Counter
from collections.abc import Sequence

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.checks.invariance import Invariance
from flipmap.audit.checks.invariance_result import Measured, Variant
from flipmap.audit.checks.probe import Probe
from flipmap.audit.finding import Severity
from flipmap.changes import Edit, rewording
from flipmap.language import Language, tokens

_LEAST_ROWS = 5
_CALLS_PER_RULE = 12
_MOST_FINDINGS = 3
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
        if not self._common_rules(Probe(audit, self.name)):
            return f"No word that it has a synonym for is in {_LEAST_ROWS} rows or more."
        return None

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        return [rewording.SYNONYMS, rewording.FILLERS]

    def _common_rules(self, probe: Probe) -> dict[str, int]:
        """The rules that apply to the most rows, with their counts: as many as the budget can screen."""
        rows: Counter[str] = Counter()
        keys = {rule: _key(rule) for rule in rewording.rules(self.part, probe.audit.language)}
        listed = set(keys.values())
        for at in probe.positions:
            found = tokens(probe.audit.examples[at].joined.lower().replace("’", "'"))
            rows.update({" ".join(found[i : i + n]) for n in (1, 2, 3) for i in range(len(found))} & listed)
        counts = {rule: rows[key] for rule, key in keys.items()}
        common = sorted((rule for rule in counts if counts[rule] >= _LEAST_ROWS), key=lambda r: -counts[r])
        return {r.name: counts[r] for r in common[: int(probe.audit.budget * probe.scale) // _CALLS_PER_RULE]}

    def variants(self, probe: Probe) -> list[Variant]:
        counts = self._common_rules(probe) | {rewording.FILLERS: len(probe.positions)}
        return [
            Variant(subject, name, edit, weight=rows**0.5)
            for subject, rows in counts.items()
            for name, edit in rewording.variants(subject, self.part, language=probe.audit.language).items()
        ]

    def control(self, subject: str, language: Language) -> Edit | None:
        return None if subject == rewording.FILLERS else rewording.opener(language=language)

    def severity(self, measured: Measured) -> Severity:
        severity, harm = super().severity(measured), measured.excess * measured.coverage
        if harm < _MEDIUM_HARM:
            return "low"
        return "medium" if severity == "high" and harm < _HIGH_HARM else severity

    def reported(self, proved: list[Measured]) -> list[Measured]:
        """The most harmful rules. Those that share a word, as "film → movie" and its reverse do, are one."""
        kept: list[Measured] = []
        seen: set[str] = set()
        for measured in sorted(proved, key=lambda m: -m.excess * m.coverage):
            words = {word.removesuffix("s") for word in measured.variant.subject.split(" → ")}
            # Filler words are the other checks' control, and every model moves a little with them.
            is_usual = measured.variant.subject == rewording.FILLERS and measured.excess < self.medium
            if not words & seen and not is_usual:
                kept.append(measured)
            seen |= words
        return kept[:_MOST_FINDINGS]

    def advice_for(self, measured: Measured) -> str:
        if measured.variant.subject == rewording.FILLERS:
            return (
                "Words that say nothing decide many answers, which is usual after too little training data. "
                "Train on more rows, or on copies with filler words."
            )
        old, new = measured.variant.subject.split(" → ")
        return (
            f'The model does not read "{old}" and "{new}" alike. Train on copies of the rows with one in the '
            f'place of the other, or replace "{new}" with "{old}" both in training and in use.'
        )


def _key(rule: rewording.Rule) -> str:
    return " ".join(tokens(rule.old.lower()))
