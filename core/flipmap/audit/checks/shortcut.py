"""Phrases that say nothing about the label, go with it in the data, and move the model."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice

import numpy as np

from flipmap.audit.audit_input import AuditInput, Mask
from flipmap.audit.check import Check, NewRow, TrainingRows
from flipmap.audit.checks.shortcut_cues import Lead, answer_leads, label_leads
from flipmap.audit.checks.shortcut_edits import NEGATION, OVERLAP, harmless, holds, inserted, removed
from flipmap.audit.checks.whole_model import GUESSING, explained_already, whole_model_fault
from flipmap.audit.finding import Chart, Finding, Severity, bar
from flipmap.audit.trials import Test, run_tests, telling_cases
from flipmap.language import words
from flipmap.records import Example, Predictions
from flipmap.stats.estimates import proportion
from flipmap.wording import percent

_FEWEST_ROWS = 30
_FIRST_ROWS, _MOST_ROWS = 20, 150
_LEAST_RISE = 0.01
_ALPHA = 0.01
_MOST_FINDINGS, _MOST_SUBJECTS = 4, 8
_SPOKEN = {
    NEGATION: 'a negated truism such as "and two is not three"',
    OVERLAP: "the second text's words, out of order, to the first",
}


@dataclass(frozen=True, eq=False)
class _Trial:
    """Rows that gained a lead's phrase, with the model's answers on them and on their harmless twins."""

    rows: list[int]
    edited: list[Example]
    answers: Predictions
    control: Predictions


class Shortcut(Check):
    name = "shortcut"
    asks = "Does the model lean on words that merely go with a label in the data?"
    corrects_answers = True

    def why_not(self, audit: AuditInput) -> str | None:
        if len(audit.dataset) < _FEWEST_ROWS:
            return f"It needs {_FEWEST_ROWS} rows, and the data has {len(audit.dataset)}."
        if audit.train is None and audit.has_labels and not np.ptp(audit.gold[audit.gold >= 0]):
            return "It needs rows of two labels or more, here or in the training data."
        if audit.budget < 2 * _FIRST_ROWS:
            return f"It needs a budget of {2 * _FIRST_ROWS} model calls."
        # A shortcut can be what makes a model useless, and training rows can show that.
        return explained_already(audit) if audit.train is None and _answers_mislead(audit) else None

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        leads = _strongest_first(
            [*label_leads(audit), *([] if _answers_mislead(audit) else answer_leads(audit))]
        )
        left, found = audit.budget, list[tuple[Lead, Finding]]()
        for number, lead in enumerate(leads):
            audit.progress("Trying shortcuts", number, len(leads))
            if len(found) == _MOST_FINDINGS or left < 2 * _FIRST_ROWS:
                break
            if any(_same_rows(lead, other) for other, _ in found):
                continue
            trial, calls = _try(audit, lead, min(_MOST_ROWS, max(left // 4, _FIRST_ROWS)))
            left -= calls
            if trial and (finding := _finding(audit, lead, trial, _ALPHA / len(leads))):
                found.append((lead, finding))
        yield from (finding for _, finding in found)

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        return [lead.suspect.subject for lead in _strongest_first(label_leads(audit))[:_MOST_SUBJECTS]]

    def tests(self, audit: AuditInput, subject: str) -> Iterator[Test]:
        """The phrase is added to rows of the labels that it works against."""
        known = next((lead.suspect for lead in label_leads(audit) if lead.suspect.subject == subject), None)
        among = audit.gold != (audit.labels.index(known.label) if known else len(audit.labels))
        rng = random.Random(f"{audit.seed} {subject}")
        for row in _lacking(audit, subject, among, min(_MOST_ROWS, max(audit.budget // _MOST_SUBJECTS, 1))):
            edited = inserted(subject, audit.examples[row], rng, rng.choice(known.places) if known else None)
            yield Test(edited, original=audit.examples[row], position=row)

    def without_cue(self, finding: Finding, example: Example) -> Example:
        return removed(finding.subject, example)

    def repair_rows(self, finding: Finding, rows: TrainingRows, rng: random.Random) -> Iterator[NewRow]:
        """Each row without the phrase if it has it, and with it if not, so that it marks no label."""
        phrase = finding.subject
        for position, example in enumerate(rows.examples):
            is_held = holds(phrase, example)
            yield NewRow(position, removed(phrase, example) if is_held else inserted(phrase, example, rng))


def _answers_mislead(audit: AuditInput) -> bool:
    return (fault := whole_model_fault(audit)) is not None and fault.subject != GUESSING


def _strongest_first(leads: Sequence[Lead]) -> list[Lead]:
    def order(lead: Lead) -> tuple[bool, float]:
        return not (
            lead.given_away or lead.blatant or lead.suspect.subject in _SPOKEN
        ), -lead.suspect.association.z

    return sorted(leads, key=order)


def _same_rows(lead: Lead, other: Lead) -> bool:
    """Two parts of one template, as in "Order 1234 by web form", are one cause."""
    ours, theirs = set(lead.suspect.association.holders), set(other.suspect.association.holders)
    return lead.suspect.origin == other.suspect.origin and len(ours & theirs) > 0.7 * len(ours | theirs)


def _lacking(audit: AuditInput, subject: str, among: Mask, most: int) -> list[int]:
    order = np.random.default_rng(audit.seed).permutation(len(among))
    return list(
        islice((row for row in order[among[order]].tolist() if not holds(subject, audit.examples[row])), most)
    )


def _try(audit: AuditInput, lead: Lead, most: int) -> tuple[_Trial | None, int]:
    """Add the phrase to rows that rightly get another label, and count the calls. A dud is dropped early."""
    subject, label = lead.suspect.subject, audit.labels.index(lead.suspect.label)
    right = (audit.gold < 0) | (audit.gold == audit.predicted)
    others = audit.predicted != label
    among = right & others if (right & others).sum() >= _FIRST_ROWS else others
    if not (rows := _lacking(audit, subject, among, most)):
        return None, 0
    rng = random.Random(f"{audit.seed} {subject}")
    places = rng.choices(lead.suspect.places, k=len(rows))
    spots = [(audit.examples[row], place) for row, place in zip(rows, places, strict=True)]
    edited = [inserted(subject, example, rng, place) for example, place in spots]
    answers = audit.predict(edited[:_FIRST_ROWS])
    rise = (answers.probabilities[:, label] - audit.probabilities[rows[:_FIRST_ROWS], label]).mean()
    if rise < _LEAST_RISE and not (lead.given_away or lead.blatant):
        return None, len(answers)
    answers = audit.predict(edited)
    if (answers.chosen == label).mean() < _least_effect(lead):
        return None, len(rows)
    filler = [word.text for example, _ in spots for word in words(example.joined[:500])] or ["the"]
    control = audit.predict([harmless(subject, example, rng, place, filler) for example, place in spots])
    return _Trial(rows, edited, answers, control), 2 * len(rows)


def _least_effect(lead: Lead) -> float:
    """The surer it is that a phrase is no cue, the fewer answers it must turn to be worth a finding."""
    return 0.04 if lead.given_away else 0.06 if lead.blatant else 0.12


def _finding(audit: AuditInput, lead: Lead, trial: _Trial, alpha: float) -> Finding | None:
    from scipy.stats import binom

    suspect, tested = lead.suspect, len(trial.rows)
    label = audit.labels.index(suspect.label)
    turned, by_chance = (
        trial.answers.chosen == label,
        int((trial.control.chosen == label).sum()),
    )
    rate, effect = proportion(turned.sum(), tested), (turned.sum() - by_chance) / tested
    rises = trial.answers.probabilities[:, label] - trial.control.probabilities[:, label]
    p = binom.sf((rises > 0).sum() - 1, np.count_nonzero(rises), 0.5)
    if p > alpha or effect < _least_effect(lead) or turned.sum() < 4 or rate.low <= by_chance / tested:
        return None
    severity: Severity = "high" if effect >= (0.25 if lead.given_away or lead.blatant else 0.4) else "medium"
    added = _SPOKEN.get(suspect.subject, f'"{suspect.subject}"' + " to both texts" * audit.dataset.is_pair)
    title = (
        f'Adding {added} turns the answer to "{suspect.label}" for {percent(rate.mean)} of {tested:,} '
        f"{'pairs' if audit.dataset.is_pair else 'rows'}, against {percent(by_chance / tested)} for "
        "other words."
    )
    failed = np.array(trial.rows)[turned]
    tests = [
        Test(edited, audit.examples[row], position=row)
        for row, edited in zip(trial.rows, trial.edited, strict=True)
    ]
    bars = bar(suspect.subject, turned.sum(), tested, True), bar("As many other words", by_chance, tested)
    return Finding(
        check="shortcut",
        subject=suspect.subject,
        severity=severity,
        title=title,
        advice=_advice(audit, lead),
        tested=tested,
        failed=len(failed),
        harm=float(effect * (audit.predicted != label).mean()),
        rows=audit.row_numbers(failed),
        cases=telling_cases(audit, run_tests(audit, list(compress(tests, turned)))),
        chart=Chart("bars", f'Answers turned to "{suspect.label}"', bars),
    )


def _advice(audit: AuditInput, lead: Lead) -> str:
    suspect, item = lead.suspect, lead.suspect.association
    what = {NEGATION: "a negation in the second text", OVERLAP: "the most shared words"}.get(
        suspect.subject, "it"
    )
    rows = "training rows" if suspect.origin == "training labels" else "audited rows"
    have = "are answered" if suspect.origin == "answers" else "are"
    trace = (
        f"Of the {len(item.holders):,} {rows} that have {what}, {percent(item.label_share)} {have} "
        f'"{item.label}", '
        f"against {percent(item.base_share)} of all rows"
    )
    if suspect.origin == "training labels" and audit.train is not None:
        trace += f" (see training rows {', '.join(map(str, audit.train.frame.index[list(suspect.sources)]))})"
    trace += ". The audited labels show no such link." if lead.shifted else "."
    if suspect.subject in _SPOKEN:
        trace = trace if item.holders else f'Training data often has {what} mostly in "{item.label}" pairs.'
        return f"{trace} Add training pairs of the other labels that have {what}, and train again."
    if lead.given_away:
        return f"{trace} Strip it from the training texts, or add it to rows of every label, and train again."
    return (
        f"{trace} Unless it should decide the label, add it to training rows of the other labels, and "
        "train again."
    )
