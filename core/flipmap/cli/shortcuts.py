"""`shortcuts`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flipmap.cli import flags
from flipmap.cli.options import (
    Args,
)
from flipmap.cli.output import emit, print_table
from flipmap.cli.usage import command
from flipmap.errors import UsageError

if TYPE_CHECKING:
    from flipmap.workspace import Workspace

_EXAMPLES = 10


@command(
    "shortcuts",
    flags.DATA,
    flags.MODEL,
    """
    --alpha X       false discovery rate [default: 0.05]
    --patterns N    the most to rank [default: 100]
    --leads         append patterns that fall short of significance
    --show PATTERN  list its rows, DCCs and edits; --out writes its rows
    --mark {real,spurious,none}  your opinion of the pattern in --show
    --field {text,pair}          of that pattern, where it is found in both
    """,
    flags.SEED,
    flags.OUT,
)
def _shortcuts(args: Args, workspace: Workspace) -> None:
    """Rank the patterns that go with a label and move the model."""
    if (args.mark or args.field) and not args.show:
        raise UsageError("--mark and --field are about one pattern. Name it with --show PATTERN.")
    table = args.call(workspace.shortcuts)
    if not args.show:
        emit(table, args, show=["pattern", "field", "label", "rows", "z", "effect", "significant", "mark"])
        return
    key = table.attrs["evaluation"]
    if args.mark:
        workspace.mark_shortcut(key, args.show, None if args.mark == "none" else args.mark, args.field)
    evidence = workspace.shortcut_evidence(key, args.show, args.field)
    print(f"Rows that hold it: {len(evidence.rows):,}")
    emit(evidence.rows, args, show=["row", "text", "pair", "label"], rows=_EXAMPLES)
    if evidence.dccs is None:
        print("\nDCCs that break it: unknown. `flipmap dcc` finds them.")
    else:
        print(f"\nDCCs that break it: {len(evidence.dccs):,}")
        print_table(evidence.dccs[["row", "text", "pair", "label", "prediction"]], _EXAMPLES)
    print(f"\nEdits that fool the model with it: {len(evidence.edits):,}")
    print_table(evidence.edits.reindex(columns=["run", "row", "counterfactual", "new_label"]), _EXAMPLES)
