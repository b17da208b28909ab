"""From the remedies' trials to one model: fitted on all training rows, and gated against the user's own."""

from collections.abc import Sequence
from dataclasses import replace

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.check import Check
from flipmap.errors import check_choice
from flipmap.repair.baseline import Baseline
from flipmap.repair.problem import TOLERATED_LOSS, Problem, Remedy, cutoff_of, training_of, with_model
from flipmap.repair.proof import Proof, measure, prove
from flipmap.repair.remedies.rows import offer
from flipmap.repair.result import Repair
from flipmap.repair.selection import RecipeTrial, ranked, try_remedies
from flipmap.training.copies import without_test_rows
from flipmap.training.retraining import Trained
from flipmap.training.rows import Row, rows_in

# The gate tests more than the validation does, so a runner-up may pass where the winner fails.
_MOST_GATED = 4


def carry_out(
    problem: Problem,
    remedies: Sequence[str],
    choose: str | None,
    baseline: Baseline,
    old: AuditInput,
    checks: Sequence[Check],
    has_new_rows: bool,
) -> Repair:
    """`old` is the baseline on the test rows, and `checks` are the gate's.

    Where the user's model has learnt other rows, a plain refit is a candidate too. Unless the user has named
    new rows, it must be clearly better on the test rows.
    """
    trials, is_asked_for = try_remedies(problem, remedies), bool(choose) or remedies == ["rows"]
    best = ranked(problem, trials, is_asked_for)
    if baseline.is_other_data and remedies != ["rows"]:
        trials.append(refit := replace(trials[0], recipe=(Remedy("refit"),)))
        best.append(refit)
    if choose:
        by_name = {trial.remedy: trial for trial in trials[1:]}
        check_choice("trial", choose, by_name, "choose")
        best = [by_name[choose]]
    if problem.is_fine_tuned:  # Its edits take minutes for each check.
        mended = {finding.check for finding in problem.findings}
        skipped = [c.name for c in checks if c.edits and not c.must_hold and c.name not in mended]
        checks = [check for check in checks if check.name not in skipped]
        problem.notes += [
            f"To save time, the gate left out {', '.join(skipped)}. Run them before you ship."
        ] * bool(skipped and best)
    written = [] if problem.base or "rows" not in remedies else offer(problem)
    unchanged = Repair(problem, trials, old, rows=[*problem.rows, *written], proof=Proof([]))
    failed: list[Repair] = []
    while best and len(failed) < _MOST_GATED:
        result = _gated(unchanged, best[0], baseline, checks, TOLERATED_LOSS * is_asked_for)
        if best[0].remedy == "refit" and not (
            choose or has_new_rows or result.proof.lines[0].outcome == "better"
        ):
            break
        if result.proof.is_kept:
            return result
        problem.notes.append(f"{best[0].remedy} was not saved. {result.proof.gate}")
        failed.append(result)
        # More of the same would most likely fail too.
        best = [trial for trial in best if not {*trial.recipe} >= {*best[0].recipe}]
    if failed:
        return failed[0]
    return replace(unchanged, proof=Proof(measure(problem.findings, old, None if written else old)))


def _gated(
    start: Repair, trial: RecipeTrial, baseline: Baseline, checks: Sequence[Check], tolerated: float
) -> Repair:
    problem, old = start.problem, start.old
    recipe, cutoff = training_of(trial.recipe), cutoff_of(trial.recipe)
    flag = cutoff.flag if cutoff else {}
    problem.progress.step = f"The proof of {trial.remedy}"

    def fitted(rows: list[Row]) -> Trained | None:
        trained = problem.trained(recipe, rows)
        if problem.base and trained and cutoff and not flag:
            return problem.base.around(
                cutoff.build_in(getattr(trained.content, "model_head", trained.content))
            )
        return trained

    # An edit can turn a training row into a test row.
    rows = without_test_rows(problem.rows_for(recipe, problem.rows), rows_in(baseline.test.frame))
    # A model that only needs another flag is the user's own.
    trained = None if flag and not recipe else fitted(rows)
    policy = replace(old.policy, threshold={**old.policy.threshold, **flag})
    new = with_model(replace(old, policy=policy), trained.classifier if trained else old.classifier)
    proof = prove(problem.findings, checks, old, new, doubt=baseline.doubt, tolerated=tolerated)
    result = replace(start, proof=proof, winner=trial, new=new, rows=rows if trained else start.rows)
    if not proof.is_kept:
        return result
    if trained and baseline.withheld:
        rows += baseline.withheld
        trained = fitted(rows)
    return replace(result, trained=trained, threshold=flag)
