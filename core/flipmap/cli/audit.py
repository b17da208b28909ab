"""`audit`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from typing import TYPE_CHECKING

from flipmap.audit.checks import CHECKS
from flipmap.audit.gate import FailOn
from flipmap.cli import flags
from flipmap.cli.gate import PASSED, JUnitCase, status_of, write_junit
from flipmap.cli.options import (
    Args,
    data_options,
    read_baseline,
    read_data,
    read_model,
)
from flipmap.cli.output import emit, print_text
from flipmap.cli.usage import command
from flipmap.errors import UsageError
from flipmap.wording import counted

if TYPE_CHECKING:
    from flipmap.audit.result import Audit
    from flipmap.workspace import Workspace


@command(
    "audit",
    flags.DATA,
    flags.MODEL,
    f"""
    --train DATA...     its training rows, for drift, shortcuts and copies; repeat it for more files
    --time COL          a column of dates, to find drift over time
    --checks A,B        of {", ".join(CHECKS)} (default: all)
    --budget N          edited texts to try (default: 2,000 for each check)
    --fail-on {{high,medium,regression}}  exit 1 on such a fault, and 3 if the data cannot rule one out
    --changed TABLE     write the rows that --baseline answers otherwise
    --report FILE.html  write the report; as FILE.md, its summary for a pull request
    --fresh             do not reuse a stored audit
    """,
    flags.POLICY,
    flags.GATE,
    flags.SEED,
    flags.CLUSTER,
    flags.OUT,
)
def _audit(args: Args, workspace: Workspace) -> int:
    """Say what is wrong with a model, the worst first."""
    from flipmap.catalog import answers

    # As one command, the audit and its report ask about no text twice.
    with answers.command("audit") if args.report else nullcontext():
        return _audit_and_write(args, workspace)


def _audit_and_write(args: Args, workspace: Workspace) -> int:
    from flipmap.store.exports import write_table
    from flipmap.views.audit_text import audit_text

    if not args.baseline and (args.changed or args.fail_on == "regression"):
        flag = "--changed" if args.changed else "--fail-on regression"
        raise UsageError(f"{flag} compares two models. Name the earlier one with --baseline.")
    dataset, model = read_data(args, workspace), read_model(args, workspace)
    table = args.call(workspace.audit, baseline=read_baseline(args, workspace))
    audit = workspace.find_audit(dataset, model, audit_id=table.attrs["evaluation"])
    assert audit is not None
    level: FailOn = args.fail_on or ("regression" if args.baseline else "high")
    gate = audit.gate(level)
    print_text(audit_text(audit))
    if args.out:
        emit(table, args)
    if args.changed:
        write_table(changed := workspace.evaluation(audit.id, "changed"), args.changed)
        print(f"Wrote {counted(len(changed), 'changed answer')} to {args.changed}.", file=sys.stderr)
    if args.junit:
        write_junit(args.junit, f"{audit.data}, {audit.model}", list(_junit_cases(audit, level)))
    if args.report:
        path = workspace.report(args.data, model, args.report, progress=args.progress, **data_options(args))
        print(f"Wrote {path}.", file=sys.stderr)
    if not args.fail_on:
        return 0
    print(f"--fail-on {args.fail_on}: {gate}", file=sys.stderr)
    # A check that broke off is a crash, which is never mistaken for a verdict.
    return 2 if not gate.faults and any(result.broken for result in audit.checks) else gate.exit_code


def _junit_cases(audit: Audit, level: FailOn) -> Iterator[JUnitCase]:
    """The verdict, and each check. A check fails if it has a finding that fails the gate."""
    gate, failing = audit.gate(level), audit.failing(level)
    yield JUnitCase("gate", "verdict", status_of(gate), str(gate))
    for result in audit.checks:
        own = [finding for finding in audit.findings if finding.check == result.name]
        faults = " ".join(finding.title for finding in own if finding in failing)
        yield JUnitCase(
            group="check",
            name=result.name,
            status="failure"
            if faults
            else "error"
            if result.broken
            else "skipped"
            if result.why_not
            else PASSED,
            message=faults or result.why_not or "",
            details="\n".join(f"[{finding.id}] {finding.severity}: {finding.title}" for finding in own),
        )
