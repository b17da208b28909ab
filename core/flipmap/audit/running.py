"""Choosing checks by name, and running one so that its failure costs no other its findings."""

import logging
import pkgutil
from collections.abc import Sequence

from flipmap.audit.check import CALLS_PER_CHECK, AuditInput, Check
from flipmap.audit.checks import CHECKS, CUSTOM
from flipmap.audit.checks.custom import Custom
from flipmap.audit.result import CheckResult
from flipmap.changes.custom import CustomTest
from flipmap.errors import OPTION, Cancelled, FlipmapError, LLMError, StoreError, UsageError
from flipmap.models.labeller import NoLabel

_LEAST_CALLS = 20


def chosen_checks(names: Sequence[str] | str | None, tests: Sequence[CustomTest] = ()) -> dict[str, Check]:
    """In the order of running. With no names, all of them, and the user's tests if there are any."""
    known = [*CHECKS, *([CUSTOM] if tests else [])]
    given = names.split(",") if isinstance(names, str) else known if names is None else names
    wanted = [name.strip().lower() for name in given]
    for name in wanted or [""]:
        if name not in known:
            raise UsageError(f'There is no check "{name}". Choose from: {", ".join(known)}.', option="checks")
    return {
        name: Custom(tests)
        if name == CUSTOM
        else pkgutil.resolve_name(f"flipmap.audit.checks.{CHECKS[name].home}")()
        for name in known
        if name in wanted
    }


def budget_for_each(names: Sequence[str], budget: int | None) -> int:
    """The checks that edit share the model calls equally."""
    sharing = sum(name == CUSTOM or CHECKS[name].edits for name in names)
    if budget is None or not sharing:
        return CALLS_PER_CHECK
    if budget < _LEAST_CALLS * sharing:
        raise UsageError(
            f"{OPTION.budget} must be at least {_LEAST_CALLS * sharing} calls for {sharing} checks that edit "
            f"texts, not {budget}. Raise it, or choose fewer with {OPTION.checks}."
        )
    return budget // sharing


def run_check(name: str, check: Check, audit: AuditInput) -> CheckResult:
    try:
        why_not = check.why_not(audit)
        if why_not:
            return CheckResult(name, check.asks, why_not)
        unrun = check.skipped(audit) if isinstance(check, Custom) else {}
        notes = tuple(f'Your test "{test}" did not run. {why}' for test, why in unrun.items())
        return CheckResult(name, check.asks, findings=tuple(check.run(audit)), notes=notes)
    except Exception as error:
        # These would stop every later check too.
        if isinstance(error, Cancelled | LLMError | StoreError | MemoryError) and not isinstance(
            error, NoLabel
        ):
            raise
        cause = str(error) if isinstance(error, FlipmapError) else f"{type(error).__name__}: {error}"
        logging.getLogger("flipmap").warning("The check %s broke off. %s", name, cause)
        logging.getLogger("flipmap").debug("Its traceback:", exc_info=True)
        return CheckResult(name, check.asks, f"It broke off. {cause}", broken=True)
