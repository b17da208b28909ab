"""The user's own tests. They state what must hold, so every failure counts, with no test of chance."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.check import Check
from flipmap.audit.finding import Finding
from flipmap.audit.trials import Test
from flipmap.changes.custom import CustomTest
from flipmap.errors import UsageError

_MOST_CASES = 300


class Custom(Check):
    name = "custom"
    asks = "Do your own tests hold?"
    advice = f"{Check.advice} If the model's answers there are right, change the test."
    must_hold = True

    def __init__(self, tests: Sequence[CustomTest]) -> None:
        self.own: dict[str, CustomTest] = {}
        for test in tests:
            if self.own.setdefault(test.name, test) is not test:
                raise UsageError(
                    f'Two tests are called "{test.name}". Give each a name of its own.', option="name"
                )

    @classmethod
    def of(cls, tests: Sequence[CustomTest]) -> list[Check]:
        """The check, if there is a test for it to run."""
        return [cls(tests)] if tests else []

    def why_not(self, audit: AuditInput) -> str | None:
        return None if self.subjects(audit) else " ".join(self.notes(audit))

    def notes(self, audit: AuditInput) -> Sequence[str]:
        reasons = {name: self._obstacle(audit, test) for name, test in self.own.items()}
        return [f'Your test "{name}" did not run: {why}.' for name, why in reasons.items() if why]

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        return [name for name, test in self.own.items() if not self._obstacle(audit, test)]

    def _obstacle(self, audit: AuditInput, test: CustomTest) -> str | None:
        if test.label is not None and test.label not in (*audit.labels, audit.policy.unknown):
            return f'the model has no label "{test.label}", only {", ".join(audit.labels)}'
        if test.template and bool(test.pair_template) != audit.dataset.is_pair:
            needs = "pairs and needs a second template" if audit.dataset.is_pair else "single texts"
            return f"the model reads {needs}"
        if audit.budget < 2 * len(self.own):
            return "the budget is too small"
        return None if test.pairs(audit.examples, Random(0), 1) else f'no row has "{test.old}"'

    def tests(self, audit: AuditInput, subject: str) -> Iterator[Test]:
        own, rng = self.own[subject], Random(repr((audit.seed, subject)))
        limit = min(_MOST_CASES, audit.budget // len(self.own) // 2)
        # A rule may be about a rare word, so it looks through all of the rows.
        order = rng.sample(range(len(audit.examples)), len(audit.examples))
        for at, before, after in own.pairs((audit.examples[at] for at in order), rng, limit):
            yield Test(
                after,
                original=None if own.is_absolute else before,
                label=own.label,
                must_differ=own.expect == "change",
                position=None if at is None else order[at],
                source=after if at is None else None,
            )

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        for finding in super().run(audit):
            own = self.own[finding.subject]
            fault = (
                f'is not "{own.label}"'
                if own.label
                else "changes"
                if own.expect == "keep"
                else "stays the same"
            )
            counts = f"{finding.failed} of {finding.tested} texts"
            yield replace(finding, title=f'Your test "{own.name}" fails: the answer {fault} for {counts}.')
