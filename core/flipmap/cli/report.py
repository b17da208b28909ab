"""`report`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from flipmap.cli.options import (
    Args,
    Commands,
    add_data,
    add_model,
    command,
    path_ending,
    positive,
)

if TYPE_CHECKING:
    from flipmap.workspace import Workspace

html_path = path_ending(".html or .htm")


def register(commands: Commands) -> None:
    summary = "Write the audit, with its evidence, the map and the runs, as one HTML file."
    parser = command(commands, "report", summary, _report, add_data, add_model)
    parser.add_argument(
        "--run",
        dest="runs",
        action="append",
        default=[],
        metavar="RUN",
        help="a run to include (default: the 10 newest of this data and model)",
    )
    parser.add_argument(
        "--examples", type=positive, default=20, metavar="N", help="in each list (default: 20)"
    )
    parser.add_argument(
        "--as-is", action="store_true", help="make no audit, map or slow metrics that are missing"
    )
    parser.add_argument(
        "--out", type=html_path, default="report.html", metavar="FILE", help="default: report.html"
    )


def _report(args: Args, workspace: Workspace) -> None:
    path = args.call(workspace.report, complete=not args.as_is)
    print(f"Wrote {path}.", file=sys.stderr)
