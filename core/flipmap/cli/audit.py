"""`audit`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from flipmap.audit.checks import CHECKS
from flipmap.cli import options
from flipmap.cli.options import Args, Commands, command, names, positive
from flipmap.cli.output import emit, print_text
from flipmap.cli.report import html_path
from flipmap.errors import FlipmapError, UsageError
from flipmap.records import Progress

if TYPE_CHECKING:
    from flipmap.audit.result import Audit
    from flipmap.workspace import Workspace


def register(commands: Commands) -> None:
    parser = command(commands, "audit", "Say what is wrong with a model, the worst first.", _audit)
    options.add_data(parser)
    options.add_model(parser)
    parser.add_argument("--train", metavar="DATA", help="its training rows, for shortcuts and copies")
    parser.add_argument("--checks", type=names, metavar="A,B", help=f"of {', '.join(CHECKS)} (default: all)")
    parser.add_argument(
        "--budget", type=positive, metavar="CALLS", help="edited texts to try (default: 2,000 for each check)"
    )
    parser.add_argument("--baseline", metavar="M0", help="an earlier model to compare with")
    parser.add_argument(
        "--fail-on",
        choices=("high", "medium", "regression"),
        help="exit 1 on a finding this severe, or on anything worse than the baseline",
    )
    parser.add_argument("--report", type=html_path, metavar="FILE", help="write the report, as HTML")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="of the rows and edits (default: 0)")
    parser.add_argument("--fresh", action="store_true", help="do not reuse a stored audit")
    options.add_cluster(parser)
    options.add_out(parser)


def _audit(args: Args, workspace: Workspace, progress: Progress) -> int:
    from flipmap.views.audit_text import audit_text

    if args.fail_on == "regression" and not args.baseline:
        raise UsageError("--fail-on regression compares two models. Name the earlier one with --baseline.")
    dataset, model = options.read_data(args, workspace, progress), options.read_model(args, workspace)
    table = workspace.audit(
        dataset,
        model,
        train=args.train,
        checks=args.checks,
        budget=args.budget,
        baseline=args.baseline,
        seed=args.seed,
        fresh=args.fresh,
        progress=progress,
    )
    audit = workspace.find_audit(dataset, model, audit_id=table.attrs["evaluation"])
    assert audit is not None
    print_text(audit_text(audit))
    if args.out:
        emit(table, args)
    if args.report:
        reading = options.data_options(args)
        path = workspace.report(args.data, model, args.report, progress=progress, **reading)
        print(f"Wrote {path}.", file=sys.stderr)
    return int(_fails(audit, args.fail_on)) if args.fail_on else 0


def _fails(audit: Audit, level: str) -> bool:
    """A gate never passes on checks that did not do their work."""
    severities = {"high": ("high",), "medium": ("high", "medium"), "regression": ()}[level]
    failing = (
        audit.regressions
        if level == "regression"
        else [f for f in audit.findings if f.severity in severities]
    )
    if failing:
        print(f"Failed --fail-on {level}: {', '.join(finding.id for finding in failing)}.", file=sys.stderr)
    elif broken := [result.name for result in audit.checks if result.broken]:
        raise FlipmapError(f"The gate cannot pass, since these checks broke off: {', '.join(broken)}.")
    elif len(audit.skipped) == len(audit.checks) and not (audit.comparison and audit.comparison.tests):
        raise FlipmapError("The gate cannot pass, since no check could run.")
    return bool(failing)
