"""`datasets`, `checkpoints`, `rename` and `delete`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from flipmap.cli.options import Args, Commands, add_out, command
from flipmap.cli.output import emit
from flipmap.records import Progress

if TYPE_CHECKING:
    from flipmap.workspace import Workspace

_KINDS = ("run", "dataset", "checkpoint")


def register(commands: Commands) -> None:
    add_out(command(commands, "datasets", "List the named datasets, with their disk use.", _datasets))
    add_out(
        command(commands, "checkpoints", "List the saved checkpoints, with their disk use.", _checkpoints)
    )

    parser = command(commands, "rename", "Rename a run, a dataset or a checkpoint.", _rename)
    parser.add_argument("kind", choices=_KINDS)
    parser.add_argument("old", metavar="NAME", help="its id or name")
    parser.add_argument("new", metavar="NEW_NAME")

    parser = command(commands, "delete", "Delete a run, a dataset or a checkpoint.", _delete)
    parser.add_argument("kind", choices=_KINDS)
    parser.add_argument("name", metavar="NAME", help="its id or name")


def _datasets(args: Args, workspace: Workspace, progress: Progress) -> None:
    emit(workspace.datasets(), args, rows=None)


def _checkpoints(args: Args, workspace: Workspace, progress: Progress) -> None:
    emit(workspace.checkpoints(), args, rows=None)


def _rename(args: Args, workspace: Workspace, progress: Progress) -> None:
    getattr(workspace, f"rename_{args.kind}")(args.old, args.new)


def _delete(args: Args, workspace: Workspace, progress: Progress) -> None:
    dependents = workspace.dependents(args.kind, args.name)
    getattr(workspace, f"delete_{args.kind}")(args.name)
    print(f'Deleted the {args.kind} "{args.name}".', file=sys.stderr)
    if dependents:
        print("These were made from it:", *dependents, sep="\n  ", file=sys.stderr)
