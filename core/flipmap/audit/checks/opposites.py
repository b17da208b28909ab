"""Does the answer fail to move when the deciding words are negated or replaced by their opposites?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

import pandas as pd

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.check import Check, NewRow, TrainingRows
from flipmap.audit.finding import Case, Chart, Finding, Point, Severity
from flipmap.audit.row_checks import once_per_audit
from flipmap.audit.trials import Test, Trial, rows_of, telling_cases
from flipmap.changes.opposites import NEGATION, OPPOSITE_WORDS, MinimalPair, learn_opposites
from flipmap.language import ENGLISH
from flipmap.records import HANDED_OFF
from flipmap.stats.estimates import proportion

_MOST_PAIRS, _ENOUGH_PAIRS, _LEAST_PAIRS = 150, 40, 5
_ROWS_READ = 2000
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


@once_per_audit
def _tests(audit: AuditInput) -> _Tests | None:
    classes = audit.labels
    gold = [classes[label] if label >= 0 else None for label in audit.gold]
    opposites = learn_opposites(audit.examples, gold, classes)
    if opposites is None and not audit.has_labels:  # Only the model's answers can tell what its labels mean.
        opposites = learn_opposites(audit.examples, audit.predictions.names(classes), classes)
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


class OppositesCheck(Check):
    name = "opposites"
    repair_rounds = 1  # A row has one opposite.
    corrects_answers = reverses_labels = True
    asks = "Does the answer change when the deciding words are negated or replaced by their opposites?"

    def why_not(self, audit: AuditInput) -> str | None:
        if audit.language != ENGLISH:
            return "Its rules of grammar are those of English, and this data does not seem to be in English."
        if (tests := _tests(audit)) is None:
            return (
                "It needs labels with a known opposite: positive and negative opinions, or entailment and "
                "contradiction between two texts."
            )
        return None if tests.pairs else "Too few sentences are simple enough to reverse, within the budget."

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        tests = _tests(audit)
        return list(tests.pairs) if tests else []

    def tests(self, audit: AuditInput, subject: str) -> Iterator[Test]:
        made = _tests(audit)
        for at, pair in made.pairs.get(subject, ()) if made else ():
            yield Test(pair.after, pair.before, label=pair.new_label, position=at, original_label=pair.label)

    def fails(self, trial: Trial) -> bool:
        return trial.old.chosen == trial.new.chosen != HANDED_OFF and _counts(trial)

    def repair_rows(self, finding: Finding, rows: TrainingRows, rng: Random) -> Iterator[NewRow]:
        """Each row with all its evidence turned round, and the other label."""
        opposites = learn_opposites(rows.examples, rows.labels, rows.classifier.labels)
        for position, (example, label) in enumerate(zip(rows.examples, rows.labels, strict=True)):
            if opposites and (turned := opposites.turned(example, label)):
                yield NewRow(position, *turned)

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        tests = _tests(audit)
        tried = {
            subject: list(filter(_counts, self.trials(audit, subject))) for subject in self.subjects(audit)
        }
        rates = {s: proportion(sum(map(self.fails, own)), len(own)) for s, own in tried.items() if own}
        for subject, rate in rates.items():
            if tests is None or rate.low < _LOW or rate.n < _LEAST_PAIRS:
                continue
            failed = list(filter(self.fails, tried[subject]))
            harm = rate.mean * tests.reach[subject]
            severity: Severity = "medium" if rate.low >= _MEDIUM else "low"
            counted = f"{rate.mean:.0%} of {rate.n:,} "
            title = _TITLES[subject].format(f"{counted}short sentences")
            if audit.dataset.is_pair:
                title = f"A hypothesis and its negation are both called entailed in {counted}pairs."
            points = (Point(s, r.mean, r.low, r.high, r.n, at_fault=s == subject) for s, r in rates.items())
            yield Finding(
                check=self.name,
                subject=subject,
                severity="high" if rate.low >= _HIGH and harm >= _HIGH_HARM else severity,
                title=title,
                advice=_ADVICE[subject],
                tested=rate.n,
                failed=len(failed),
                harm=harm,
                rows=rows_of(audit, failed),
                cases=_cases(audit, failed),
                chart=Chart("bars", "Answers that stay the same", tuple(points)),
            )


def _counts(trial: Trial) -> bool:
    """Two hypotheses that both do not follow are no fault, so a pair counts only if the first did."""
    return trial.test.example.pair is None or trial.old.chosen == trial.gold


def _cases(audit: AuditInput, failed: Sequence[Trial]) -> tuple[Case, ...]:
    """The most confident failures, each with another last word. A right first answer is preferred."""
    wrong_after = [trial for trial in failed if trial.failed] or failed
    by_ending = {
        trial.test.example.joined.lower().split()[-1]: trial
        for trial in sorted(wrong_after, key=lambda trial: trial.new.probability)
    }
    return telling_cases(audit, by_ending.values())
