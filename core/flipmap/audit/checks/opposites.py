"""Does the answer fail to move when the deciding words are negated or replaced by their opposites?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import pandas as pd

from flipmap.audit.check import AuditInput
from flipmap.audit.checks.english import needs_english
from flipmap.audit.checks.probe import Probe, Trial
from flipmap.audit.finding import Case, Chart, Finding, Point, Severity
from flipmap.changes.opposites import NEGATION, OPPOSITE_WORDS, MinimalPair, learn_opposites
from flipmap.stats.estimates import proportion

_MOST_PAIRS, _ENOUGH_PAIRS, _LEAST_PAIRS = 150, 40, 5
_ROWS_READ = 2000
_CASES = 6
# By the lower end of the interval. A fault is high only if it also hurts this share of the rows.
_HIGH, _MEDIUM, _LOW = 0.5, 0.2, 0.08
_HIGH_HARM = 0.1
_TITLES = {
    NEGATION: "Adding a negation leaves the answer the same for {}.",
    OPPOSITE_WORDS: "Replacing the deciding word by its opposite leaves the answer the same for {}.",
}
_ADVICE = {
    NEGATION: "Train on rows that differ only by a negation. A model that counts single words cannot learn "
    "this from any rows: give it pairs of words as features, or use a transformer.",
    OPPOSITE_WORDS: "The model misses these words, or leans on others. Train on copies of its rows with "
    "those words reversed and the other label, which `flipmap repair` writes.",
}


@dataclass(frozen=True)
class _Tests:
    """By subject: each pair with the position of its row, or None; and the share of rows that rest on it."""

    pairs: dict[str, list[tuple[int | None, MinimalPair]]]
    reach: dict[str, float]


_made: WeakKeyDictionary[AuditInput, _Tests | None] = WeakKeyDictionary()


def _tests(audit: AuditInput) -> _Tests | None:
    if audit not in _made:
        _made[audit] = _make_tests(audit)
    return _made[audit]


def _make_tests(audit: AuditInput) -> _Tests | None:
    classes = audit.classifier.labels
    gold = [classes[label] if label >= 0 else None for label in audit.gold]
    opposites = learn_opposites(audit.examples, gold, classes)
    if opposites is None and not audit.has_labels:  # Only the model's answers can tell what its labels mean.
        opposites = learn_opposites(audit.examples, [classes[label] for label in audit.predicted], classes)
    if opposites is None:
        return None
    rows = pd.Series(range(len(gold))).sample(min(len(gold), _ROWS_READ), random_state=audit.seed).tolist()
    found = [(at, pair) for at in rows for pair in opposites.minimal_pairs(audit.examples[at], gold[at])]
    tests = _Tests({}, {})
    for subject in _TITLES:
        # One pair for a row and one row for a text, so that the tests are independent.
        by_row = {at: pair for at, pair in found if pair.kind == subject}
        pairs: dict[str, tuple[int | None, MinimalPair]] = {
            p.before.joined: (at, p) for at, p in by_row.items()
        }
        for pair in opposites.written_pairs():
            if pair.kind == subject and len(pairs) < _ENOUGH_PAIRS:
                pairs.setdefault(pair.before.joined, (None, pair))
        if len(chosen := list(pairs.values())[: min(_MOST_PAIRS, audit.budget // 4)]) >= _LEAST_PAIRS:
            tests.pairs[subject] = chosen
            tests.reach[subject] = sum(opposites.rests_on(audit.examples[at], subject) for at in rows) / len(
                rows
            )
    return tests


class Opposites:
    asks = "Does the answer change when the deciding words are negated or replaced by their opposites?"

    def why_not(self, audit: AuditInput) -> str | None:
        if reason := needs_english(audit):
            return reason
        if (tests := _tests(audit)) is None:
            return (
                "It needs labels with a known opposite: positive and negative opinions, or entailment and "
                "contradiction between two texts."
            )
        return None if tests.pairs else "Too few sentences are simple enough to reverse, within the budget."

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        tests = _tests(audit)
        return list(tests.pairs) if tests else []

    def failures(self, audit: AuditInput, subject: str) -> pd.Series:
        return pd.Series({t.before.joined: float(_stuck(t)) for t, _ in _trials(audit, subject)}, dtype=float)

    def cases(self, audit: AuditInput, subject: str, tests: pd.Index) -> tuple[Case, ...]:
        return _cases(audit, [(t, pair) for t, pair in _trials(audit, subject) if t.before.joined in tests])

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        tests = _tests(audit)
        # Two hypotheses that both do not follow are no fault, so a pair counts only if the first did.
        tried = {
            subject: [(t, pair) for t, pair in _trials(audit, subject) if t.before.pair is None or _right(t)]
            for subject in self.subjects(audit)
        }
        rates = {s: proportion(sum(_stuck(t) for t, _ in own), len(own)) for s, own in tried.items() if own}
        for subject, rate in rates.items():
            if tests is None or rate.low < _LOW or rate.n < _LEAST_PAIRS:
                continue
            failed = [trial for trial, _ in tried[subject] if _stuck(trial)]
            harm = rate.mean * tests.reach[subject]
            severity: Severity = "medium" if rate.low >= _MEDIUM else "low"
            counted = f"{rate.mean:.0%} of {rate.n:,} "
            title = _TITLES[subject].format(f"{counted}short sentences")
            if audit.dataset.is_pair:
                title = f"A hypothesis and its negation are both called entailed in {counted}pairs."
            points = (Point(s, r.mean, r.low, r.high, r.n, at_fault=s == subject) for s, r in rates.items())
            yield Finding(
                "opposites",
                subject,
                "high" if rate.low >= _HIGH and harm >= _HIGH_HARM else severity,
                title,
                _ADVICE[subject],
                tested=rate.n,
                failed=len(failed),
                low=rate.low,
                high=rate.high,
                harm=harm,
                rows=Probe(audit, "").rows(failed),
                cases=_cases(audit, tried[subject]),
                chart=Chart("bars", "Answers that stay the same", tuple(points)),
            )


def _trials(audit: AuditInput, subject: str) -> list[tuple[Trial, MinimalPair]]:
    """A trial's `gold` is the label of its first text, which for a clause need not be its row's."""
    tests = _tests(audit)
    pairs = tests.pairs.get(subject, []) if tests else []
    trials = Probe(audit, "Reversing the deciding words").trials((at, p.before, p.after) for at, p in pairs)
    labels = audit.classifier.labels
    return [(replace(t, gold=labels.index(p.label)), p) for t, (_, p) in zip(trials, pairs, strict=True)]


def _right(trial: Trial) -> bool:
    return bool(trial.old.argmax() == trial.gold)


def _stuck(trial: Trial) -> bool:
    return not trial.changed and (trial.before.pair is None or _right(trial))


def _cases(audit: AuditInput, tried: Sequence[tuple[Trial, MinimalPair]]) -> tuple[Case, ...]:
    """The most confident failures, each with another last word. A right first answer is preferred."""
    probe = Probe(audit, "")
    failed = sorted((each for each in tried if _stuck(each[0])), key=lambda each: -each[0].new.max())
    distinct: dict[str, Case] = {}
    for trial, pair in [each for each in failed if _right(each[0])] or failed:
        ending = trial.after.joined.lower().split()[-1]
        distinct.setdefault(ending, replace(probe.case(trial), expected=pair.new_label))
    return tuple(distinct.values())[:_CASES]
