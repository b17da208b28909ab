"""`threshold`, which chooses a flag of the user's decision."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from flipmap.cli import flags
from flipmap.cli.options import (
    Args,
)
from flipmap.cli.output import emit
from flipmap.cli.usage import command

if TYPE_CHECKING:
    from flipmap.workspace import Workspace


@command(
    "threshold",
    flags.DATA,
    flags.MODEL,
    flags.POLICY,
    "--min-precision P  how often the answered rows must be right",
    flags.OUT,
)
def _threshold(args: Args, workspace: Workspace) -> int:
    """Choose a label's threshold, or the confidence below which to hand a text off."""
    from flipmap.views.cutoffs import cutoff_text

    table = args.call(workspace.threshold)
    print(cutoff_text(table), file=sys.stdout if table["chosen"].any() else sys.stderr)
    if args.out:
        emit(table, args)
    return 0 if table["chosen"].any() else 1
