"""New training rows for each finding, which its check writes."""

import functools
from collections.abc import Iterator, Sequence
from itertools import chain, cycle, islice
from random import Random

from flipmap.audit.check import TrainingRows
from flipmap.audit.finding import Finding
from flipmap.language import words
from flipmap.repair.problem import Problem
from flipmap.repair.selection import Selection, distinct
from flipmap.repair.short_rows import BY_MODEL, short_rows, within_characters
from flipmap.training.rows import Row

_MOST_EDITED_ROWS = 20_000
# A fine-tuning's time goes with its words. These are for one finding, and more findings get less each.
_TUNED_ROWS, _WRITTEN_SETS, _WHOLE_CHARACTERS = 240, 400, 150_000
_SHARING_POWER = -0.75

Offer = tuple[Sequence[Row], dict[Finding, list[list[Row]]]]
"""The originals to train on, and each finding's new rows by round. Each round edits every row once."""


def with_new_rows(problem: Problem) -> tuple[list[Row], list[str]]:
    """The rows to train on, or none if no new one helps on the validation part, and notes.

    A model that cannot be trained gets all the new rows.
    """
    originals, offered = offer(problem)
    rounds = {finding: each for finding, each in offered.items() if any(each)}
    reasons = {finding: "It has no rows to train on." for finding in offered if finding not in rounds}
    kept = {finding: each[0] for finding, each in rounds.items()}
    if problem.base and rounds:
        selection = Selection(problem, problem.base, originals, functools.partial(_edits, problem))
        kept, objections = selection.choose(rounds)
        reasons |= objections
    added = distinct(*kept.values())
    # Findings of one check may be offered the very same rows.
    served = {finding.check for finding in kept if problem.findings[finding].reverses_labels}
    notes = [
        f"No rows were kept for {finding.check} ({finding.subject}). {why}"
        for finding, why in reasons.items()
        if finding.check not in served
    ]
    return [*originals, *added] if added else [], notes


def offer(problem: Problem) -> Offer:
    """All the rows that might be trained on, less those that the user has rejected."""
    problem.validation.progress("Writing rows", 0, 0)
    base, originals = problem.base, problem.rows
    if base and base.is_fine_tuned:
        originals, rounds = _for_fine_tuning(problem)
    else:
        some = originals
        if len(some) > _MOST_EDITED_ROWS:
            some = Random(problem.validation.seed).sample(some, _MOST_EDITED_ROWS)
        rounds = {
            finding: [_edits(problem, finding, some, n) for n in range(check.repair_rounds if base else 1)]
            for finding, check in problem.findings.items()
        }
    if rejected := set(problem.leave_out):
        for rows in chain(*rounds.values()):
            rows[:] = [row for row in rows if row.id not in rejected]
    return originals, rounds


def _for_fine_tuning(problem: Problem) -> Offer:
    """Short texts, of which each finding edits a share."""
    classifier, rng, checks = problem.validation.classifier, Random(problem.validation.seed), problem.findings
    rows = [row for row in problem.rows if row.source_row in problem.fit.frame.index]
    share = (len(checks) or 1) ** _SHARING_POWER
    short = short_rows(rows, classifier, round(_TUNED_ROWS * share * len(checks)), rng)
    if not any(check.corrects_answers for check in checks.values()):
        # Its other mistakes are not the finding's, and a few rows that correct them unsettle the rest.
        answers = classifier.predict([row.example for row in short])
        short = [row for row, answer in zip(short, answers, strict=True) if row.label == answer.label]
    whole = within_characters(rows, round(_WHOLE_CHARACTERS * share), rng)
    in_turn, size, rounds = cycle(short), min(len(short), round(_TUNED_ROWS * share)), {}
    for finding, check in checks.items():
        sources = whole if check.reverses_labels else list(islice(in_turn, size))
        written = _written(problem, finding, round(_WRITTEN_SETS * share))
        rounds[finding] = [[*_edits(problem, finding, sources), *written]]
    if any(check.reverses_labels for check in checks.values()):
        short = list(dict.fromkeys([*short, *whole]))
    return short, rounds


def _edits(problem: Problem, finding: Finding, rows: Sequence[Row], number: int = 0) -> list[Row]:
    """One round of edits. They use only the words that are set aside for training."""
    audit = problem.validation
    given = TrainingRows(
        [row.example for row in rows], [row.label for row in rows], audit.classifier, audit.language
    )
    made = (
        problem.findings[finding]
        .using("train")
        .repair_rows(finding, given, Random(f"{audit.seed} {finding.id} {number}"))
    )
    return [
        Row(
            example=new.example,
            label=new.label or source.label,
            label_source=BY_MODEL if new.label or source.label_source == BY_MODEL else "inherited",
            source_row=source.source_row,
            finding=finding.id,
            source=source.example,
        )
        for new in made
        if (source := rows[new.position]).example != new.example and words(new.example.joined)
    ]


def _written(problem: Problem, finding: Finding, count: int) -> Iterator[Row]:
    """Sets of the check's own sentences. A set gets the label that the model gives its last one."""
    audit, check = problem.validation, problem.findings[finding].using("train")
    sets = list(islice(check.written_twins(finding, audit, Random(f"{audit.seed} {finding.id}")), count))
    for twins, answer in zip(sets, audit.classifier.predict([twins[-1] for twins in sets]), strict=True):
        for twin in twins:
            yield Row(twin, answer.ranking[0], BY_MODEL, finding=finding.id, source=twins[-1])
