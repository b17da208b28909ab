"""Does the answer fail to move when the deciding words are negated or replaced by their opposites?"""

from collections.abc import Iterator, Sequence
from random import Random
from statistics import fmean

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.check import Check, NewRow, TrainingRows
from flipmap.audit.checks.advice import teach
from flipmap.audit.checks.contrast import EDITED_SHARE
from flipmap.audit.finding import Case, Chart, Finding, Severity, bar
from flipmap.audit.row_checks import once_per_audit
from flipmap.audit.trials import Test, Trial, rows_of, telling_cases
from flipmap.changes.opposites import NEGATION, OPPOSITE_WORDS, MinimalPair, Opposites, learn_opposites
from flipmap.language import ENGLISH
from flipmap.models.abilities import Refittable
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


@once_per_audit
def opposites_of(audit: AuditInput) -> Opposites | None:
    """Without gold labels, only the model's answers can tell what its labels mean."""
    labels = (
        audit.dataset.frame["label"].tolist() if audit.has_labels else audit.predictions.names(audit.labels)
    )
    return learn_opposites(audit.examples, labels, audit.labels)


def _rows(audit: AuditInput) -> list[int]:
    return Random(audit.seed).sample(range(len(audit.gold)), min(len(audit.gold), _ROWS_READ))


@once_per_audit
def _tests(audit: AuditInput) -> dict[str, list[Test]]:
    """By subject. One pair for a row and one row for a text, so that the tests are independent."""
    if not (opposites := opposites_of(audit)):
        return {}
    found: list[tuple[int | None, MinimalPair]] = [
        (at, pair)
        for at in _rows(audit)
        for pair in opposites.minimal_pairs(
            audit.examples[at], audit.labels[audit.gold[at]] if audit.gold[at] >= 0 else None
        )
    ]
    tests = {}
    for subject in _TITLES:
        by_row = {at: pair for at, pair in found if pair.kind == subject}
        pairs = {pair.before.joined: (at, pair) for at, pair in by_row.items()}
        for pair in opposites.written_pairs():
            if pair.kind == subject and len(pairs) < _ENOUGH_PAIRS:
                pairs.setdefault(pair.before.joined, (None, pair))
        tests[subject] = [
            Test(pair.after, pair.before, label=pair.new_label, position=at, original_label=pair.label)
            for at, pair in pairs.values()
        ][: min(_MOST_PAIRS, audit.budget // 4)]
    return {subject: own for subject, own in tests.items() if len(own) >= _LEAST_PAIRS}


class OppositesCheck(Check):
    name = "opposites"
    repair_rounds = 1  # A row has one opposite.
    corrects_answers = reverses_labels = True
    asks = "Does the answer change when the deciding words are negated or replaced by their opposites?"

    def why_not(self, audit: AuditInput) -> str | None:
        if audit.language != ENGLISH:
            return "Its rules of grammar are those of English, and this data does not seem to be in English."
        if not opposites_of(audit):
            return (
                "It needs labels with a known opposite: positive and negative opinions, or entailment and "
                "contradiction between two texts."
            )
        return None if _tests(audit) else "Too few sentences are simple enough to reverse, within the budget."

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        return list(_tests(audit))

    def tests(self, audit: AuditInput, subject: str) -> list[Test]:
        return _tests(audit).get(subject, [])

    def fails(self, trial: Trial) -> bool:
        return trial.old.chosen == trial.new.chosen != HANDED_OFF and _counts(trial)

    def repair_rows(self, finding: Finding, rows: TrainingRows, rng: Random) -> Iterator[NewRow]:
        """Each row with all its evidence turned round, and the other label."""
        opposites = learn_opposites(rows.examples, rows.labels, rows.classifier.labels)
        for position, (example, label) in enumerate(zip(rows.examples, rows.labels, strict=True)):
            if opposites and (turned := opposites.turned(example, label)):
                yield NewRow(position, *turned)

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        opposites = opposites_of(audit)
        for subject in self.subjects(audit):
            trials = list(filter(_counts, self.trials(audit, subject)))
            failed = list(filter(self.fails, trials))
            rate = proportion(len(failed), len(trials))
            if not opposites or rate.n < _LEAST_PAIRS or rate.low < _LOW:
                continue
            harm = rate.mean * fmean(opposites.rests_on(audit.examples[at], subject) for at in _rows(audit))
            severity: Severity = "medium" if rate.low >= _MEDIUM else "low"
            counted = f"{rate.mean:.0%} of {rate.n:,} "
            title = _TITLES[subject].format(f"{counted}short sentences")
            if audit.dataset.is_pair:
                title = f"A hypothesis and its negation are both called entailed in {counted}pairs."
            advice = teach(audit, "texts with those words reversed", self.name)
            if subject == NEGATION and audit.classifier.can(Refittable):
                advice = "No rows can teach this to a model that counts single words. Use a transformer."
            yield Finding(
                check=self.name,
                subject=subject,
                severity="high" if rate.low >= _HIGH and harm >= _HIGH_HARM else severity,
                title=title,
                advice=advice,
                tested=rate.n,
                failed=len(failed),
                harm=EDITED_SHARE * harm,
                rows=rows_of(audit, failed),
                cases=_cases(audit, failed),
                chart=Chart("bars", "Answers that stay the same", (bar(subject, len(failed), rate.n, True),)),
                cause="reversed meaning",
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
