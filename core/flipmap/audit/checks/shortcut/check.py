"""Phrases that say nothing about the label, go with it in the data, and move the model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

import numpy as np

from flipmap.audit.audit_input import UNLABELLED, AuditInput, Mask
from flipmap.audit.check import Check, NewRow, TrainingRows
from flipmap.audit.checks.advice import teach
from flipmap.audit.checks.contrast import Contrast
from flipmap.audit.checks.shortcut.candidates import CandidatePattern, Candidates
from flipmap.audit.checks.shortcut.insertion import controls, insertions, label_keeping
from flipmap.audit.checks.shortcut.patterns import HIGH_OVERLAP, NEGATION, Phrase
from flipmap.audit.checks.whole_model import GUESSING, explained_already, whole_model_fault
from flipmap.audit.finding import Finding
from flipmap.audit.row_checks import once_per_audit
from flipmap.audit.trials import Test, screen_tests
from flipmap.records import HANDED_OFF, Example
from flipmap.stats.estimates import proportion

_FEWEST_ROWS = 30
# A candidate is dropped after the first rows, unless its label's probability rises there by this much.
_FIRST_ROWS, _LEAST_RISE = 20, 0.01
_MOST_ROWS = 150
_ALPHA = 0.01
_FEWEST_TURNED = 4
# The share of answers that a phrase must turn beyond the control, for a medium and for a high finding.
# The surer it is that the phrase is no cue, the fewer will do.
_EFFECTS_IF_ACCIDENTAL, _EFFECTS_IF_DOMINANT, _EFFECTS = (0.04, 0.25), (0.06, 0.25), (0.12, 0.4)
_MOST_SUBJECTS = 8
_ANYWHERE = (0, 0, 0, 1, 1, 1, 0.25, 0.5, 0.75)
_ADDED = {
    NEGATION: 'a negated truism such as "and two is not three"',
    HIGH_OVERLAP: "the second text's words, out of order, to the first",
}
_HELD = {NEGATION: "a negation in the second text", HIGH_OVERLAP: "the most shared words"}
_FAMILIES = [re.compile(rf"\s*(?<![\w&]){start}") for start in (r"#\w+", r"@\w+", r"https?://\S+")]
_NO_FAMILY = re.compile("(?!)")
# For each time that a repair adds the phrase itself.
_SIBLINGS = 7

_candidates = once_per_audit(Candidates)


class Shortcut(Check):
    name = "shortcut"
    asks = "Does the model lean on words that merely go with a label in the data?"
    corrects_answers = True

    def why_not(self, audit: AuditInput) -> str | None:
        if len(audit.dataset) < _FEWEST_ROWS:
            return f"It needs {_FEWEST_ROWS} rows, and the data has {len(audit.dataset)}."
        if audit.train is None and len(set(audit.gold) - {UNLABELLED}) == 1:
            return "It needs rows of two labels or more, here or in the training data."
        if audit.budget < 2 * _FIRST_ROWS:
            return f"It needs a budget of {2 * _FIRST_ROWS} model calls."
        # A shortcut can be what makes a model useless, and training rows can show that.
        return explained_already(audit) if audit.train is None and _answers_mislead(audit) else None

    def notes(self, audit: AuditInput) -> Sequence[str]:
        if not (error := _candidates(audit).missing_encoder):
            return []
        return [
            "With no sentence encoder to tell real cues from shortcuts, only phrases that are tacked on to "
            f"texts, or whose link to a label fades in the audited rows, were tried. {error}"
        ]

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        """Only what surely says nothing of the label, or a model that learnt a real cue would look worse."""
        sure = [
            each for each in _candidates(audit).from_labels if each.looks_accidental or each.subject in _ADDED
        ]
        return [candidate.subject for candidate in sure[:_MOST_SUBJECTS]]

    def tests(self, audit: AuditInput, subject: str) -> list[Test]:
        """The subject in rows of the labels that it works against."""
        known = next((each for each in _candidates(audit).from_labels if each.subject == subject), None)
        among = audit.gold != (audit.labels.index(known.label) if known else len(audit.labels))
        count = min(_MOST_ROWS, audit.budget // _MOST_SUBJECTS)
        return _insertions(audit, subject, known.usage.places if known else _ANYWHERE, among, count)

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        candidates = (
            _candidates(audit).from_labels if _answers_mislead(audit) else _candidates(audit).with_answers()
        )
        left = audit.budget
        for number, candidate in enumerate(candidates):
            audit.progress("Trying shortcuts", number, len(candidates))
            if left < 2 * _FIRST_ROWS:
                break
            contrast = _tried(audit, candidate, min(_MOST_ROWS, max(left // 4, _FIRST_ROWS)))
            left -= len(contrast.trials) + len(contrast.controls)
            if contrast.controls and (finding := _finding(candidate, contrast, _ALPHA / len(candidates))):
                yield finding

    def without_cue(self, finding: Finding, example: Example) -> Example:
        """A pair's own negation or overlap is its meaning, and stays: no text holds their names."""
        family = _family(finding.subject)
        example = Phrase(finding.subject, "text", in_both_texts=True).removed(example)
        return example.with_field("text", family.sub("", example.text))

    def repair_rows(self, finding: Finding, rows: TrainingRows, rng: Random) -> Iterator[NewRow]:
        """Each row without the phrase and its siblings if it has any, and else with one of them."""
        family = _family(finding.subject)
        siblings = [each.strip() for example in rows.examples for each in family.findall(example.text)]
        for position, example in enumerate(rows.examples):
            if (without := self.without_cue(finding, example)) != example:
                yield NewRow(position, without)
            else:
                pattern = label_keeping(
                    rng.choice([finding.subject, *rng.sample(siblings, min(_SIBLINGS, len(siblings)))]),
                    rows.language,
                )
                yield NewRow(position, pattern.added(example, rng.choice(_ANYWHERE), rng))


def _family(subject: str) -> re.Pattern[str]:
    """A model that cannot lean on one hashtag, handle or link would lean on the others."""
    return next((family for family in _FAMILIES if family.search(subject)), _NO_FAMILY)


def _answers_mislead(audit: AuditInput) -> bool:
    return (fault := whole_model_fault(audit)) is not None and fault.subject != GUESSING


def _insertions(
    audit: AuditInput, subject: str, places: Sequence[float], among: Mask, count: int
) -> list[Test]:
    rows = np.random.default_rng(audit.seed).permutation(len(among))
    pattern = label_keeping(subject, audit.language)
    return insertions(pattern, places, audit.examples, rows[among[rows]].tolist(), count)


def _least_effects(candidate: CandidatePattern) -> tuple[float, float]:
    if candidate.looks_accidental:
        return _EFFECTS_IF_ACCIDENTAL
    return _EFFECTS_IF_DOMINANT if candidate.is_dominant else _EFFECTS


def _tried(audit: AuditInput, candidate: CandidatePattern, count: int) -> Contrast:
    """Trials of the phrase in rows that rightly get another label, and if it turns enough, their controls."""
    label, places = audit.labels.index(candidate.label), candidate.usage.places
    others = (audit.predicted != label) & (audit.predicted != HANDED_OFF)
    right = others & ~audit.mistaken
    tests = _insertions(
        audit, candidate.subject, places, right if right.sum() >= _FIRST_ROWS else others, count
    )
    trials = screen_tests(audit, tests[:_FIRST_ROWS])
    rise = sum(trial.new.probabilities[label] - trial.old.probabilities[label] for trial in trials)
    if rise >= _LEAST_RISE * len(trials) or _least_effects(candidate) != _EFFECTS:
        trials = screen_tests(audit, tests)
    contrast = Contrast(audit, trials, [], lambda trial: trial.new.chosen == label, others.mean())
    if len(trials) < len(tests) or contrast.excess < _least_effects(candidate)[0]:
        return contrast
    pattern = label_keeping(candidate.subject, audit.language)
    made = controls(pattern, places, tests, _vocabulary(audit, candidate), Random(audit.seed))
    return replace(contrast, controls=screen_tests(audit, list(made)))


def _vocabulary(audit: AuditInput, candidate: CandidatePattern) -> list[str]:
    """The control's words: those of rows of every label, less the stop words, which move few models."""
    left_out = audit.language.stop_words | set(candidate.subject.lower().split())
    return [
        pattern.name
        for pattern, rows in _candidates(audit).gold.index.items()
        if pattern.name.isalpha() and pattern.name not in left_out
        for _ in rows
    ] or [candidate.subject[::-1]]


def _finding(candidate: CandidatePattern, contrast: Contrast, alpha: float) -> Finding | None:
    audit, subject, turned = contrast.audit, candidate.subject, len(contrast.failed)
    label, (medium, high) = audit.labels.index(candidate.label), _least_effects(candidate)
    by_chance = np.mean([contrast.fails(control) for control in contrast.controls])
    is_clear = turned >= _FEWEST_TURNED and proportion(turned, len(contrast.trials)).low > by_chance
    # Other words scatter the answers over many labels, so a fair contrast counts every changed answer.
    contrast = replace(contrast, fails=lambda trial: trial.changed)
    if (
        not is_clear
        or contrast.excess < medium
        or contrast.p_of(lambda t: t.new.probabilities[label]) > alpha
    ):
        return None
    lesson = teach(audit, f"texts of every label that have {_HELD.get(subject, 'it')}", Shortcut.name)
    return contrast.finding(
        Shortcut.name,
        subject,
        change="Adding " + _ADDED.get(subject, f'"{subject}"' + " to both texts" * audit.dataset.is_pair),
        control="other words",
        severity="high" if contrast.excess >= high else "medium",
        advice=f"{_cause(audit, candidate)} Dismiss this if it should decide the label. {lesson}",
        # Such as two parts of one template, as in "Order 1234 by web form".
        cause=f"words that mark {candidate.label}",
    )


def _cause(audit: AuditInput, candidate: CandidatePattern) -> str:
    said = f'It goes with "{candidate.label}" in '
    if not (found := candidate.association):
        return f"{said}most training data for this task."
    if audit.train and candidate.source.kind == "training labels":
        numbers = ", ".join(map(str, audit.train.frame.index[found.own_rows[:3]]))
        return f"{said}the training labels (see training rows {numbers})."
    return f"{said}the {candidate.source.kind} of {len(found.own_rows):,} audited rows."
