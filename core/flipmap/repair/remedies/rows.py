"""New training rows for each finding, which its check writes: those that help, and as few as will do."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, cycle, islice
from random import Random

import numpy as np

from flipmap.audit.check import TrainingRows
from flipmap.audit.finding import Finding
from flipmap.audit.trials import Test, run_tests
from flipmap.language import words
from flipmap.models.fingerprint import fingerprint
from flipmap.repair.problem import NoRemedy, Problem, Recipe, Remedy, pooled
from flipmap.repair.remedies.short_rows import BY_MODEL, for_fine_tuning, short_rows, unsure_rows
from flipmap.stats.paired import Paired
from flipmap.training.rows import Row, rows_in

_MOST_EDITED_ROWS = 20_000
# Shares of a round, which edits every row once. They are tried before a whole one.
_SMALL_AMOUNTS = (0.25, 0.5)
# Lenient, since the validation part is small and the proof comes afterwards.
_HELPS_ALPHA, _LEAST_GAIN = 0.2, 0.1
_ENOUGH_LEFT = 0.05
# A fine-tuning's rows for one finding. More findings get fewer each.
_TUNED_ROWS, _WRITTEN_SETS = 240, 550
_SHARING_POWER = -0.75


def changes(problem: Problem) -> Iterator[Remedy]:
    """Findings are tried one at a time, on top of those that were kept. A fine-tuning takes all at once."""
    if not (findings := _mendable(problem)):
        raise NoRemedy("The audit found nothing that training rows can mend.")
    kept: Recipe = ()
    for batch in [findings] if problem.is_fine_tuned else [[each] for each in findings]:
        earlier, best, why = kept, 1.0, "The validation rows give no test of it."
        before = _tests(problem, earlier, batch).after
        for new, is_small in _amounts(problem, batch):
            recipe = (_adding(earlier[0].of_rows([]) + new if earlier else new),)
            tests = replace(_tests(problem, recipe, batch), before=before)
            start, left = tests.rate_before.mean, tests.rate_after.mean
            if tests.p_better <= _HELPS_ALPHA and left < min(start, best) * (1 - _LEAST_GAIN):
                if why := problem.objection(recipe):
                    break
                kept, best = recipe, left
            elif len(tests):
                why = f"{start:.0%} of {len(tests):,} tests failed without them, and {left:.0%} with them."
            if not (left > _ENOUGH_LEFT * start and (is_small or kept is recipe)):
                break
        if kept is earlier:
            problem.notes += [f"No rows were kept for {f.check} ({f.subject}). {why}" for f in batch]
    if not kept:
        raise NoRemedy("No finding's rows passed validation.")
    yield kept[0]


def offer(problem: Problem) -> list[Row]:
    """All the new rows that might be trained on."""
    findings = _mendable(problem)
    if problem.is_fine_tuned:
        return [row for row in _for_fine_tuning(problem, findings) if row.finding]
    return [row for finding in findings for rows in _rounds(problem, finding) for row in rows]


def _mendable(problem: Problem) -> list[Finding]:
    """The rows that reverse labels serve all the findings of their check."""
    firsts: dict[object, Finding] = {}
    for finding, check in problem.findings.items():
        if check.can_repair:
            firsts.setdefault(check if check.reverses_labels else finding, finding)
    return list(firsts.values())


def _amounts(problem: Problem, findings: Sequence[Finding]) -> Iterator[tuple[list[Row], bool]]:
    """Ever more rows, and whether they are less than a round."""
    if problem.is_fine_tuned:
        yield unsure_rows(problem) + _for_fine_tuning(problem, findings), False
        return
    check = problem.findings[findings[0]]
    # A cue in the data is only cancelled once every row has a twin.
    shares = () if check.corrects_answers and not check.reverses_labels else _SMALL_AMOUNTS
    for number, rows in enumerate(accumulate(_rounds(problem, findings[0]))):
        yield from ((rows[: round(share * len(rows))], True) for share in shares if not number)
        yield rows, False


def _rounds(problem: Problem, finding: Finding) -> Iterator[list[Row]]:
    some = Random(problem.own.seed).sample(problem.rows, min(len(problem.rows), _MOST_EDITED_ROWS))
    for number in range(problem.findings[finding].repair_rounds if problem.base else 1):
        yield _wanted(problem, _edits(problem, finding, some, number))


def _wanted(problem: Problem, rows: list[Row]) -> list[Row]:
    rejected = set(problem.leave_out)
    return [row for row in rows if row.id not in rejected] if rejected else rows


def _adding(new: Sequence[Row]) -> Remedy:
    """A row that two findings or two rounds wrote is trained on once, as the first one's."""
    distinct = list({(row.example, row.label, row.source): row for row in new[::-1]}.values())[::-1]
    key = fingerprint([(row.example.joined, row.label) for row in distinct])
    return Remedy("rows", key, of_rows=lambda rows: [*rows, *distinct])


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


def _for_fine_tuning(problem: Problem, findings: Sequence[Finding]) -> list[Row]:
    """Short texts, of which each finding edits a share, and the checks' own sentences."""
    classifier, share = problem.own.classifier, (len(findings) or 1) ** _SHARING_POWER
    size = round(_TUNED_ROWS * share)
    short = short_rows(problem.fit_rows, classifier, size * len(findings), Random(problem.own.seed))
    if not any(problem.findings[finding].corrects_answers for finding in findings):
        # Its other mistakes are not the finding's, and a few rows that correct them unsettle the rest.
        answers = classifier.predict([row.example for row in short])
        short = [row for row, answer in zip(short, answers, strict=True) if row.label == answer.label]
    in_turn, rows = cycle(short), list[Row]()
    for finding in findings:
        is_whole = problem.findings[finding].reverses_labels
        sources = (
            for_fine_tuning(problem, share) if is_whole else list(islice(in_turn, min(size, len(short))))
        )
        new = [*_edits(problem, finding, sources), *_written(problem, finding, round(_WRITTEN_SETS * share))]
        rows += sources + _wanted(problem, new)
    return rows


def _edits(problem: Problem, finding: Finding, rows: Sequence[Row], number: int = 0) -> list[Row]:
    """One round of edits. They use only the words that are set aside for training."""
    problem.progress("Writing rows", 0, 0)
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
    """Sets of the check's own sentences, each with the answer that it is to get."""
    audit, check = problem.own, problem.findings[finding].using("train")
    sets = list(islice(check.written_twins(finding, audit, Random(f"{audit.seed} {finding.id}")), count))
    likes, typical = dict.fromkeys(each.like for each in sets), {}
    audit.answers(list(chain(*likes)))  # In large batches.
    for like in likes:
        scores = np.array([answer.probabilities for answer in audit.answers(like)])
        at = abs(scores - scores.mean(axis=0)).sum(axis=1).argmin()
        typical[like] = like[at], audit.labels[scores[at].argmax()]
    for texts, like in sets:
        source, label = typical[like]
        yield from (Row(text, label, BY_MODEL, finding=finding.id, source=source) for text in texts)
