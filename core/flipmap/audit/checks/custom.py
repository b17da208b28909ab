"""The user's own tests. They state what must hold, so every failure counts, with no test of chance."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from flipmap.audit.check import AuditInput
from flipmap.audit.checks.probe import Pair, Probe, Trial
from flipmap.audit.finding import Case, Chart, Finding, Point
from flipmap.changes.custom import CustomTest
from flipmap.errors import UsageError
from flipmap.stats.estimates import proportion

_MOST_PAIRS = 300
_HIGH = 0.2
_CASES = 6


class Custom:
    asks = "Do your own tests hold?"

    def __init__(self, tests: Sequence[CustomTest]) -> None:
        self.tests = {test.name: test for test in tests}
        for name, count in Counter(test.name for test in tests).items():
            if count > 1:
                raise UsageError(
                    f'Two tests are called "{name}". Give each a name of its own.', option="name"
                )

    def why_not(self, audit: AuditInput) -> str | None:
        if not self.tests:
            return "You have added no tests."
        reasons = self.skipped(audit)
        return " ".join(reasons.values()) if len(reasons) == len(self.tests) else None

    def skipped(self, audit: AuditInput) -> dict[str, str]:
        """The tests that cannot run on this data and model, each with a sentence that says why."""
        reasons = {name: self._obstacle(audit, test) for name, test in self.tests.items()}
        return {name: f'The test "{name}" did not run: {why}.' for name, why in reasons.items() if why}

    def _obstacle(self, audit: AuditInput, test: CustomTest) -> str | None:
        labels = audit.classifier.labels
        if test.label is not None and test.label not in labels:
            return f'the model has no label "{test.label}", only {", ".join(labels)}'
        if test.template and bool(test.pair_template) != audit.dataset.is_pair:
            needs = "pairs and needs a second template" if audit.dataset.is_pair else "single texts"
            return f"the model reads {needs}"
        if audit.budget < 2 * len(self.tests):
            return "the budget is too small"
        if not test.pairs(audit.examples, Probe(audit, "custom").rng(), 1):
            return f'no row has "{test.old}"'
        return None

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        skipped = self.skipped(audit)
        return [name for name in self.tests if name not in skipped]

    def failures(self, audit: AuditInput, subject: str) -> pd.Series:
        test = self.tests[subject]
        trials = self._named(Probe(audit, "custom"), test)
        return pd.Series({name: _fails(audit, test, trial) for name, trial in trials.items()}, dtype=float)

    def cases(self, audit: AuditInput, subject: str, tests: pd.Index) -> tuple[Case, ...]:
        probe, test = Probe(audit, "custom"), self.tests[subject]
        chosen = [trial for name, trial in self._named(probe, test).items() if name in tests]
        return _cases(probe, test, [trial for trial in chosen if _fails(audit, test, trial)])

    def _named(self, probe: Probe, test: CustomTest) -> dict[int, Trial]:
        """By row, or for a template by number."""
        trials = self._trials(probe, test)
        return {n if t.position is None else probe.row(t.position): t for n, t in enumerate(trials)}

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        probe, skipped = Probe(audit, "custom"), self.skipped(audit)
        for name, test in self.tests.items():
            if name in skipped:
                logging.getLogger("flipmap").warning(skipped[name])
                continue
            trials = self._trials(probe, test)
            if failed := [trial for trial in trials if _fails(audit, test, trial)]:
                yield _finding(probe, test, trials, failed)

    def _trials(self, probe: Probe, test: CustomTest) -> list[Trial]:
        audit, rng = probe.audit, probe.rng(test.name)
        limit = min(_MOST_PAIRS, audit.budget // len(self.tests) // 2)
        # A rule may be about a rare word, so it looks through all of the rows.
        order = rng.sample(range(len(audit.examples)), len(audit.examples))
        found = test.pairs((audit.examples[at] for at in order), rng, limit)
        pairs: list[Pair] = [
            (None if at is None else order[at], before, after) for at, before, after in found
        ]
        return probe.trials(pairs)


def _fails(audit: AuditInput, test: CustomTest, trial: Trial) -> bool:
    if test.label is not None:
        return audit.classifier.labels[trial.new.argmax()] != test.label
    return trial.changed == (test.expect == "keep")


def _finding(probe: Probe, test: CustomTest, trials: Sequence[Trial], failed: Sequence[Trial]) -> Finding:
    rate = proportion(len(failed), len(trials))
    fault = "changes" if test.expect == "keep" else "stays the same"
    if test.label is not None:
        fault = f'is not "{test.label}"'
    share_of_rows = 1 if test.template else min(1, len(trials) / len(probe.audit.examples))
    advice = "Train on texts like the failing cases, with their right labels."
    if not test.template and test.expect == "keep":
        advice = f'Train on copies of the rows with "{test.new}" in the place of "{test.old}".'
    return Finding(
        check="custom",
        subject=test.name,
        severity="high" if rate.mean >= _HIGH else "medium",
        title=f'Your test "{test.name}" fails: the answer {fault} for {len(failed)} of {rate.n} texts.',
        advice=f"{advice} If the model's answers there are right, change the test.",
        tested=len(trials),
        failed=len(failed),
        low=rate.low,
        high=rate.high,
        harm=rate.mean * share_of_rows,
        rows=probe.rows(failed),
        cases=_cases(probe, test, failed),
        chart=Chart("bars", "Failed", (Point(test.name, rate.mean, rate.low, rate.high, rate.n, True),)),
    )


def _cases(probe: Probe, test: CustomTest, failed: Sequence[Trial]) -> tuple[Case, ...]:
    telling = sorted(failed, key=lambda trial: len(trial.after.joined) / 400 - trial.new.max())
    return tuple(_case(probe, test, trial) for trial in telling[:_CASES])


def _case(probe: Probe, test: CustomTest, trial: Trial) -> Case:
    case = replace(probe.case(trial), expected=test.label)
    if test.is_absolute:
        return replace(case, other=None, other_prediction=None, other_probability=None)
    if test.expect == "keep" or test.label is not None:
        return case
    # With no label named, the right answer is taken to be the runner-up, which for two labels it is.
    first, second = (probe.audit.classifier.labels[at] for at in (-trial.old).argsort(kind="stable")[:2])
    return replace(case, expected=second, note=f'Any answer but "{first}" would pass.')
