"""`report`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from flipmap.cli import flags
from flipmap.cli.options import (
    Args,
)
from flipmap.cli.usage import command

if TYPE_CHECKING:
    from flipmap.workspace import Workspace


@command(
    "report",
    flags.DATA,
    flags.MODEL,
    """
    --run RUN...     a run to include (default: the 10 newest of this data and model)
    --examples N     in each list [default: 20]
    --as-is          make no audit, map or slow metrics that are missing
    --out FILE.html  or FILE.md, for its summary alone [default: report.html]
    """,
)
def _report(args: Args, workspace: Workspace) -> None:
    """Write the audit, with its evidence, the map and the runs, as one HTML file."""
    path = args.call(workspace.report, complete=not args.as_is)
    print(f"Wrote {path}.", file=sys.stderr)
