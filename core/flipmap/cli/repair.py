"""`repair`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from flipmap.cli import flags
from flipmap.cli.options import (
    Args,
)
from flipmap.cli.output import emit, print_table, print_text
from flipmap.cli.usage import command

if TYPE_CHECKING:
    from flipmap.workspace import Workspace


@command(
    "repair",
    """
    data TRAIN...     the labelled rows that the model was trained on, and any new ones
    --test DATA       the rows of the proof (default: a fifth of TRAIN)
    --remedies A,B    try only these, of: rows, ngrams, vectors, weights, labels, threshold
    --choose NAME     save this row of the table, such as ngrams+weights, in place of the winner
    --checks A,B      mend every finding of these checks, with new rows alone
    --findings ID,ID  the same for these, by an audit's ids
    --save FOLDER     a new folder for the model and rows [required]
    """,
    flags.READING,
    flags.MODEL,
    flags.POLICY,
    flags.SEED,
    flags.OUT,
)
def _repair(args: Args, workspace: Workspace) -> int:
    """Try remedies on a model, and save the best if it beats yours on other rows."""
    from flipmap.audit.gate import EXIT_CODES
    from flipmap.views.report_repair import readable_proof, readable_remedies

    table = args.call(workspace.repair, train=args.data)
    print_text(f"{table.attrs['verdict']}\n")
    remedies = workspace.evaluation(table.attrs["evaluation"], "remedies")
    print_table(readable_remedies(remedies, table.attrs["metric"]))
    print()
    print_table(readable_proof(table))
    if args.out:
        emit(table, args)
    if line := table.attrs["gate_command"]:
        print(f"To gate the new model on other rows: {line}", file=sys.stderr)
    return 0 if table.attrs["is_kept"] else EXIT_CODES.get(table.attrs["gate"], 0)
