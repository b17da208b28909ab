"""`repair`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from flipmap.cli.options import (
    Args,
    Commands,
    add_model,
    add_out,
    add_reading,
    add_seed,
    command,
    names,
)
from flipmap.cli.output import emit, print_table, print_text
from flipmap.cli.policy import add_policy

if TYPE_CHECKING:
    from flipmap.workspace import Workspace


def register(commands: Commands) -> None:
    summary = "Mend what an audit finds with new training rows, and prove it on other rows."
    parser = command(
        commands, "repair", summary, _repair, add_reading, add_model, add_policy, add_seed, add_out
    )
    parser.add_argument("data", metavar="TRAIN", help="the labelled rows that the model was trained on")
    parser.add_argument("--test", metavar="DATA", help="the rows of the proof (default: a fifth of TRAIN)")
    parser.add_argument("--checks", type=names, metavar="A,B", help="mend every finding of these checks")
    parser.add_argument("--findings", type=names, metavar="ID,ID", help="mend only these, by an audit's ids")
    parser.add_argument("--save", required=True, metavar="FOLDER", help="a new folder for the model and rows")


def _repair(args: Args, workspace: Workspace) -> int:
    from flipmap.audit.gate import EXIT_CODES
    from flipmap.views.report_repair import readable_proof

    table = args.call(workspace.repair, train=args.data)
    print_text(f"{table.attrs['verdict']}\n")
    print_table(readable_proof(table))
    if args.out:
        emit(table, args)
    if line := table.attrs["gate_command"]:
        print(f"To gate the new model on other rows: {line}", file=sys.stderr)
    return 0 if table.attrs["model"] else EXIT_CODES.get(table.attrs["gate"], 0)
