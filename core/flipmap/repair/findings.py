"""Which findings a repair sets out to mend."""

from collections.abc import Collection, Mapping, Sequence

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.check import Check
from flipmap.audit.finding import Finding
from flipmap.audit.running import Wanted, chosen_checks, repairable_checks, run_check
from flipmap.errors import ModelError, UsageError


def checks_to_mend(checks: Wanted, finding_ids: Sequence[str]) -> dict[str, Check]:
    """Those that are named, or else all that can write training rows."""
    usual = chosen_checks(repairable_checks())
    chosen = usual if checks is None else chosen_checks(checks)
    able = usual | {name: check for name, check in chosen.items() if check.can_repair}
    names = [each.rpartition("-")[0] or each for each in finding_ids] or list(chosen)
    if unable := [name for name in names if name not in able]:
        raise UsageError(
            f'Training rows cannot mend a finding of "{unable[0]}": follow its advice. They can mend '
            f"those of {', '.join(able)}.",
            option="findings" if finding_ids else "checks",
        )
    return {name: able[name] for name in names}


def audited(checks: Collection[Check], audits: Sequence[AuditInput]) -> tuple[list[Finding], list[str]]:
    """The findings of these audits, the mildest first, and a note on each check that could run in none.

    The first audit is of rows that are new to its model. Only checks that write rows take the others.
    """
    found: list[Finding] = []
    notes: list[str] = []
    for check in checks:
        results = [run_check(check, audit) for audit in audits[: None if check.can_repair else 1]]
        notes += results[0].notes
        if broken := next((result for result in results if result.broken), None):
            raise ModelError(f"The check {check.name} could not audit the model. {broken.why_not}")
        if check.can_repair and all(result.why_not for result in results):
            notes.append(f"The check {check.name} did not run. {results[0].why_not}")
        found += [finding for result in results for finding in result.findings]
    return sorted(found, key=lambda finding: finding.rank, reverse=True), notes


def named(finding_ids: Sequence[str], known: Mapping[str, Finding]) -> list[Finding]:
    """The id of a finding with members stands for all of them."""
    if missing := sorted(set(finding_ids).difference(*(finding.ids for finding in known.values()))):
        raise UsageError(
            f'No audit of this model has a finding "{missing[0]}". Give ids as `flipmap audit` prints them.',
            option="findings",
        )
    return [finding for finding in known.values() if finding.ids.intersection(finding_ids)]
