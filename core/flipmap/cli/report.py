"""`report`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from flipmap.cli import options
from flipmap.cli.options import Args, Commands, command, positive
from flipmap.records import Progress

if TYPE_CHECKING:
    from flipmap.workspace import Workspace


def register(commands: Commands) -> None:
    summary = "Write the audit, with its evidence, the map and the runs, as one HTML file."
    parser = command(commands, "report", summary, _report)
    options.add_data(parser)
    options.add_model(parser)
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


def _report(args: Args, workspace: Workspace, progress: Progress) -> None:
    path = workspace.report(
        args.data,
        options.read_model(args, workspace),
        args.out,
        runs=args.runs,
        examples=args.examples,
        complete=not args.as_is,
        progress=progress,
        **options.data_options(args),
    )
    print(f"Wrote {path}.", file=sys.stderr)


def html_path(value: str) -> Path:
    path = Path(value).expanduser()
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise argparse.ArgumentTypeError(f"{value} must be a file that ends in .html")
    return path
