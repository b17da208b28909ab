"""`datasets`, `checkpoints`, `rename` and `delete`."""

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


@command("datasets", flags.OUT)
def _datasets(args: Args, workspace: Workspace) -> None:
    """List the named datasets, with their disk use."""
    emit(workspace.datasets(), args, rows=None)


@command("checkpoints", flags.OUT)
def _checkpoints(args: Args, workspace: Workspace) -> None:
    """List the saved checkpoints, with their disk use."""
    emit(workspace.checkpoints(), args, rows=None)


@command("rename", "kind {run,dataset,checkpoint}", "old NAME  its id or name", "new NEW_NAME")
def _rename(args: Args, workspace: Workspace) -> None:
    """Rename a run, a dataset or a checkpoint."""
    getattr(workspace, f"rename_{args.kind}")(args.old, args.new)


@command("delete", "kind {run,dataset,checkpoint}", "name NAME  its id or name")
def _delete(args: Args, workspace: Workspace) -> None:
    """Delete a run, a dataset or a checkpoint."""
    dependents = workspace.dependents(args.kind, args.name)
    getattr(workspace, f"delete_{args.kind}")(args.name)
    print(f'Deleted the {args.kind} "{args.name}".', file=sys.stderr)
    if dependents:
        print("These were made from it:", *dependents, sep="\n  ", file=sys.stderr)
