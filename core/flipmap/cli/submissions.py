"""`submissions`: the collections of new examples."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flipmap.cli.options import (
    Args,
    Commands,
    add_out,
    command,
    positive,
)
from flipmap.cli.output import emit
from flipmap.errors import UsageError, logger
from flipmap.records import Example

if TYPE_CHECKING:
    from flipmap.workspace import Workspace

_CORRECTABLE = ("text", "pair", "label", "category", "note", "collection")


def register(commands: Commands) -> None:
    parent = command(
        commands, "submissions", "List, add, correct, remove and export new examples.", _list, add_out
    )
    parent.set_defaults(collection=None)
    actions = parent.add_subparsers(title="actions", metavar="ACTION")

    parser = command(actions, "list", "Show the submissions, or export them with --out.", _list, add_out)
    parser.add_argument("collection", metavar="COLLECTION", nargs="?", help="default: all of them")

    parser = command(actions, "add", "Submit an example to a collection.", _add)
    parser.add_argument("collection", metavar="COLLECTION")
    parser.add_argument("--text", required=True)
    parser.add_argument("--pair", help="the second text")
    parser.add_argument("--label", required=True)
    parser.add_argument("--category", default="", help="such as Logical fallacy, Bias or Artifact")
    parser.add_argument("--note", default="")
    parser.add_argument(
        "--source", choices=("person", "model"), default="person", help="of its text and label"
    )

    parser = command(actions, "correct", "Change a submission.", _correct)
    parser.add_argument("id", type=positive, metavar="ID")
    for name in _CORRECTABLE:
        parser.add_argument(f"--{name}")

    parser = command(actions, "remove", "Remove a submission.", _remove)
    parser.add_argument("id", type=positive, metavar="ID")


def _list(args: Args, workspace: Workspace) -> None:
    emit(workspace.submissions(args.collection), args, show=["id", "collection", *_CORRECTABLE[:-1]])


def _add(args: Args, workspace: Workspace) -> None:
    example = Example(args.text, args.pair)
    print(args.call(workspace.submit, example=example, label_source=args.source, text_source=args.source))


def _correct(args: Args, workspace: Workspace) -> None:
    changes = args.given(*_CORRECTABLE)
    if not changes:
        raise UsageError(f"Say what to change, with any of: --{', --'.join(_CORRECTABLE)}.")
    workspace.correct_submission(args.id, **changes)
    logger.info("Corrected submission %d.", args.id)


def _remove(args: Args, workspace: Workspace) -> None:
    workspace.remove_submission(args.id)
    logger.info("Removed submission %d.", args.id)
