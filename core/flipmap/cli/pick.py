"""`pick`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flipmap.cli import flags
from flipmap.cli.options import Args, read_baseline
from flipmap.cli.output import emit
from flipmap.cli.usage import command
from flipmap.errors import UsageError

if TYPE_CHECKING:
    from flipmap.workspace import Workspace


@command(
    "pick",
    flags.DATA,
    flags.MODEL,
    """
    --count N        how many rows to pick [required]
    --train DATA...  the model's training rows, to find new topics
    """,
    flags.POLICY,
    flags.BASELINE,
    flags.OUT,
)
def _pick(args: Args, workspace: Workspace) -> None:
    """Choose the rows most worth labelling."""
    if args.out and args.out.exists() and args.out.stat().st_size and workspace.dataset(args.out).labels:
        raise UsageError(f"{args.out} holds labels, which would be lost. Choose another file.")
    emit(args.call(workspace.pick, baseline=read_baseline(args, workspace)), args)
