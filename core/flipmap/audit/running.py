"""Choosing checks, and running one so that its failure costs no other its findings."""

import pkgutil
from collections.abc import Sequence
from dataclasses import replace

from flipmap.audit.audit_input import CALLS_PER_CHECK, AuditInput
from flipmap.audit.check import Check
from flipmap.audit.checks import CHECKS
from flipmap.audit.result import CheckResult
from flipmap.errors import (
    OPTION,
    Cancelled,
    FlipmapError,
    LLMError,
    StoreError,
    Unavailable,
    UsageError,
    check_choice,
    logger,
)
from flipmap.models.columns import case_fields
from flipmap.models.labeller import NoLabel

Wanted = Sequence[str | Check | type[Check]] | str | None
"""Checks by name, or a user's own. None stands for all that Flipmap has."""

_LEAST_CALLS = 20


def built_in_checks() -> dict[str, Check]:
    return {name: pkgutil.resolve_name(f"flipmap.audit.checks.{home}")() for name, home in CHECKS.items()}


def repairable_checks() -> list[str]:
    return [name for name, check in built_in_checks().items() if check.can_repair]


def chosen_checks(wanted: Wanted, stored: Sequence[Check] = ()) -> dict[str, Check]:
    """By name, in the order of running. `stored` are the data's own tests, which can be named too."""
    known = built_in_checks() | {check.name: check for check in stored}
    names = set()
    for each in known if wanted is None else wanted.split(",") if isinstance(wanted, str) else wanted or [""]:
        check = each() if isinstance(each, type) else each
        if isinstance(check, Check) and getattr(check, "name", None):
            if type(known.get(check.name, check)) is not type(check):
                raise UsageError(f'There is a check "{check.name}" already. Rename yours.', option="checks")
            known[check.name] = check
            names.add(check.name)
        elif not isinstance(check, str):
            raise UsageError(f"{each!r} is no flipmap.Check with a name.", option="checks")
        else:
            check_choice("check", name := check.strip().lower(), known, "checks")
            names.add(name)
    return {name: check for name, check in known.items() if name in names}


def budget_for_each(checks: Sequence[Check], budget: int | None) -> int:
    """The checks that edit share the model calls equally."""
    sharing = sum(check.edits for check in checks)
    if budget is None or not sharing:
        return CALLS_PER_CHECK
    if budget < _LEAST_CALLS * sharing:
        raise UsageError(
            f"{OPTION.budget} must be at least {_LEAST_CALLS * sharing} calls for {sharing} checks that edit "
            f"texts, not {budget}. Raise it, or choose fewer with {OPTION.checks}."
        )
    return budget // sharing


def run_check(check: Check, audit: AuditInput) -> CheckResult:
    if check.edits and not audit.classifier.answers_new_texts:
        why = f"It asks about new texts, and {audit.classifier.name} holds only saved predictions."
        return CheckResult(check.name, check.asks, why)
    try:
        if why_not := check.why_not(audit):
            return CheckResult(check.name, check.asks, why_not)
        fields = tuple(case_fields(audit.dataset).items())
        findings = tuple(replace(finding, case_fields=fields) for finding in check.run(audit))
        notes = tuple(check.notes(audit))
        return CheckResult(
            check.name, check.asks, findings=findings, notes=notes, is_about_data=check.is_about_data
        )
    except Unavailable as error:
        return CheckResult(check.name, check.asks, str(error))
    except Exception as error:
        stops_every_check = isinstance(error, Cancelled | LLMError | StoreError | MemoryError)
        if stops_every_check and not isinstance(error, NoLabel):
            raise
        cause = str(error) if isinstance(error, FlipmapError) else f"{type(error).__name__}: {error}"
        logger.warning("The check %s broke off. %s", check.name, cause)
        logger.debug("Its traceback:", exc_info=True)
        return CheckResult(check.name, check.asks, f"It broke off. {cause}", broken=True)
