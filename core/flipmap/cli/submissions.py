"""`submissions`: the collections of new examples."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flipmap.cli import flags
from flipmap.cli.options import (
    Args,
)
from flipmap.cli.output import emit
from flipmap.cli.usage import command
from flipmap.errors import UsageError, logger
from flipmap.records import Example

if TYPE_CHECKING:
    from flipmap.workspace import Workspace

_CORRECTABLE = ("text", "pair", "label", "category", "note", "collection")


@command("submissions", flags.OUT, collection=None)
def _all(args: Args, workspace: Workspace) -> None:
    """List, add, correct, remove and export new examples."""
    _list.handler(args, workspace)


@command("submissions list", "collection [COLLECTION]  default: all of them", flags.OUT)
def _list(args: Args, workspace: Workspace) -> None:
    """Show the submissions, or export them with --out."""
    emit(workspace.submissions(args.collection), args, show=["id", "collection", *_CORRECTABLE[:-1]])


@command(
    "submissions add",
    """
    collection COLLECTION
    --text TEXT      [required]
    --pair TEXT      the second text
    --label LABEL    [required]
    --category NAME  such as Logical fallacy, Bias or Artifact
    --note TEXT
    --source {person,model}  of its text and label [default: person]
    """,
    category="",
    note="",
)
def _add(args: Args, workspace: Workspace) -> None:
    """Submit an example to a collection."""
    example = Example(args.text, args.pair)
    print(args.call(workspace.submit, example=example, label_source=args.source, text_source=args.source))


@command("submissions correct", "id ID", *(f"--{name} {name.upper()}" for name in _CORRECTABLE))
def _correct(args: Args, workspace: Workspace) -> None:
    """Change a submission."""
    changes = args.given(*_CORRECTABLE)
    if not changes:
        raise UsageError(f"Say what to change, with any of: --{', --'.join(_CORRECTABLE)}.")
    workspace.correct_submission(args.id, **changes)
    logger.info("Corrected submission %d.", args.id)


@command("submissions remove", "id ID")
def _remove(args: Args, workspace: Workspace) -> None:
    """Remove a submission."""
    workspace.remove_submission(args.id)
    logger.info("Removed submission %d.", args.id)
