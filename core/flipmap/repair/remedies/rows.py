"""New training rows for each finding, which its check writes: those that help, and as few as will do."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, cycle, islice
from random import Random

import numpy as np

from flipmap.audit.check import Check, TrainingRows
from flipmap.audit.finding import Finding
from flipmap.audit.trials import Test, run_tests
from flipmap.language import words
from flipmap.models.fingerprint import fingerprint
from flipmap.repair.problem import Change, NoRemedy, Problem, Recipe, pooled
from flipmap.repair.remedies.short_rows import BY_MODEL, for_fine_tuning, short_rows
from flipmap.stats.paired import Paired
from flipmap.training.rows import Row, rows_in

_MOST_EDITED_ROWS = 20_000
# Each round edits every row once. So many rounds are tried in turn.
_ROUNDS = (0.25, 0.5, 1, 2, 4)
# Lenient, since the validation part is small and the proof comes afterwards.
_HELPS_ALPHA, _LEAST_GAIN = 0.2, 0.1
_ENOUGH_LEFT = 0.05
# A fine-tuning's rows for one finding. More findings get fewer each.
_TUNED_ROWS, _WRITTEN_SETS = 240, 400
_SHARING_POWER = -0.75


def changes(problem: Problem) -> Iterator[Change]:
    """Findings are tried one at a time, on top of those that were kept. A fine-tuning takes all at once."""
    originals, offered = offer(problem)
    if not offered:
        raise NoRemedy("The audit found nothing that training rows can mend.")
    kept: Recipe = ()
    for findings in [list(offered)] if problem.is_fine_tuned else [[each] for each in offered]:
        new = list(chain(*map(offered.__getitem__, findings)))
        earlier, best, why = kept, 1.0, "The validation rows give no test of it."
        before = _tests(problem, earlier, findings).after
        for share in [1] if problem.is_fine_tuned else _shares(problem.findings[findings[0]]):
            rows = earlier[0].of_rows([]) if earlier else originals
            recipe = (_adding([*rows, *new[: round(share * len(new))]]),)
            tests = replace(_tests(problem, recipe, findings), before=before)
            start, left = tests.rate_before.mean, tests.rate_after.mean
            if tests.p_better <= _HELPS_ALPHA and left < min(start, best) * (1 - _LEAST_GAIN):
                if why := problem.objection(recipe):
                    break
                kept, best = recipe, left
            elif len(tests):
                why = f"{start:.0%} of {len(tests):,} tests failed without them, and {left:.0%} with them."
            if (kept is not earlier and kept is not recipe) or not left > _ENOUGH_LEFT * start:
                break
        if kept is earlier:
            problem.notes += [f"No rows were kept for {f.check} ({f.subject}). {why}" for f in findings]
    if not kept:
        raise NoRemedy("No finding's rows passed validation.")
    yield kept[0]


def _shares(check: Check) -> list[float]:
    """Of its rows, to try in turn. A cue in the data is only cancelled once every row has a twin."""
    least = check.corrects_answers and not check.reverses_labels
    return sorted({min(max(rounds, least) / check.repair_rounds, 1) for rounds in _ROUNDS})


def _adding(new: Sequence[Row]) -> Change:
    """A row that two findings or two rounds wrote is trained on once, as the first one's."""
    distinct = list({(row.example, row.label, row.source): row for row in new[::-1]}.values())[::-1]
    key = fingerprint([(row.example.joined, row.label) for row in distinct])
    return Change("rows", key, of_rows=lambda rows: [*rows, *distinct])


def _tests(problem: Problem, recipe: Recipe, findings: Sequence[Finding]) -> Paired:
    """Those of these findings together. Only `after` counts."""

    def of(finding: Finding) -> Paired:
        if not problem.findings[finding].reverses_labels:
            return problem.tests(recipe, finding)
        # The check tries single clauses. What its rows teach shows on whole texts that are turned round.
        turned = _edits(problem, finding, rows_in(problem.own.dataset.frame, problem.own.columns))
        tests = [Test(row.example, label=row.label) for row in turned]
        failed = problem.kept(
            recipe, "turned", lambda: [each.failed for each in run_tests(problem.audits(recipe)[0], tests)]
        )
        return Paired(before=failed, after=failed, sources=np.arange(len(tests)))

    return pooled(list(map(of, findings)))


def offer(problem: Problem) -> tuple[list[Row], dict[Finding, list[Row]]]:
    """The short rows that a fine-tuning needs, and each finding's new rows but for the rejected ones."""
    problem.progress("Writing rows", 0, 0)
    classifier, rng = problem.own.classifier, Random(problem.own.seed)
    # The rows that reverse labels serve all the findings of their check.
    firsts = {check.name: finding for finding, check in reversed([*problem.findings.items()])}
    checks = {
        finding: check
        for finding, check in problem.findings.items()
        if check.can_repair and (not check.reverses_labels or finding is firsts[check.name])
    }
    originals: list[Row] = []
    offered = {}
    if problem.is_fine_tuned and checks:
        share = len(checks) ** _SHARING_POWER
        size = round(_TUNED_ROWS * share)
        originals = short_rows(problem.fit_rows, classifier, size * len(checks), rng)
        if not any(check.corrects_answers for check in checks.values()):
            # Its other mistakes are not the finding's, and a few rows that correct them unsettle the rest.
            answers = classifier.predict([row.example for row in originals])
            originals = [row for row, said in zip(originals, answers, strict=True) if row.label == said.label]
        in_turn, size = cycle(originals[:]), min(size, len(originals))
        for finding, check in checks.items():
            sources = (
                for_fine_tuning(problem, share) if check.reverses_labels else list(islice(in_turn, size))
            )
            originals += sources
            written = _written(problem, finding, round(_WRITTEN_SETS * share))
            offered[finding] = [*_edits(problem, finding, sources), *written]
    else:
        some = rng.sample(problem.rows, min(len(problem.rows), _MOST_EDITED_ROWS))
        for finding, check in checks.items():
            rounds = range(check.repair_rounds if problem.base else 1)
            offered[finding] = [row for number in rounds for row in _edits(problem, finding, some, number)]
    if rejected := set(problem.leave_out):
        offered = {f: [row for row in rows if row.id not in rejected] for f, rows in offered.items()}
    return originals, offered


def _edits(problem: Problem, finding: Finding, rows: Sequence[Row], number: int = 0) -> list[Row]:
    """One round of edits. They use only the words that are set aside for training."""
    audit, check = problem.own, problem.findings[finding].using("train")
    given = TrainingRows(
        [row.example for row in rows], [row.label for row in rows], audit.classifier, audit.language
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
        for new in check.repair_rows(finding, given, Random(f"{audit.seed} {finding.id} {number}"))
        if (source := rows[new.position]).example != new.example and words(new.example.joined)
    ]


def _written(problem: Problem, finding: Finding, count: int) -> Iterator[Row]:
    """Sets of the check's own sentences. A set is to get the model's most typical answer for its texts."""
    audit, check = problem.own, problem.findings[finding].using("train")
    sets = list(islice(check.written_twins(finding, audit, Random(f"{audit.seed} {finding.id}")), count))
    audit.answers(list(chain(*sets)))  # In large batches.
    for twins in sets:
        scores = np.array([answer.probabilities for answer in audit.answers(twins)])
        typical = abs(scores - scores.mean(axis=0)).sum(axis=1).argmin()
        label = audit.labels[scores[typical].argmax()]
        yield from (Row(twin, label, BY_MODEL, finding=finding.id, source=twins[typical]) for twin in twins)
