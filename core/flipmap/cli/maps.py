"""`map` and `dcc`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from flipmap.cli.options import (
    Args,
    Commands,
    Parser,
    add_cluster,
    add_data,
    add_model,
    add_out,
    add_seed,
    command,
    positive,
)
from flipmap.cli.output import emit
from flipmap.errors import UsageError, logger
from flipmap.wording import counted

if TYPE_CHECKING:
    import pandas as pd

    from flipmap.workspace import Workspace

_THRESHOLDS = {
    "hard": "hard rows have a confidence below X (default: 0.5)",
    "easy": "easy rows have a confidence of at least X (default: 0.75)",
    "variability": "rows with a variability of at least X are ambiguous (default: 0.2)",
    "agreement": "a DCC needs this share of its annotators' votes (default: 0.75)",
}
_SHARED = add_data, add_seed, add_cluster, add_out
_SHOWN = ["row", "text", "pair", "label", "prediction", "confidence", "variability", "region"]


def register(commands: Commands) -> None:
    parser = command(
        commands, "map", "Find the rows that are easy, ambiguous or hard for a model.", _map, *_SHARED
    )
    _add_map(parser, ["hard", "easy", "variability"])
    parser.add_argument("--save-model", type=Path, metavar="FOLDER", help="copy the last checkpoint there")

    parser = command(
        commands, "dcc", "Find hard rows that have look-alikes with another label.", _dcc, *_SHARED
    )
    _add_map(parser, list(_THRESHOLDS))
    group = parser.add_argument_group("neighbours")
    group.add_argument("--neighbors-from", metavar="DATA", help="take them from another split")
    group.add_argument("--k", type=positive, default=5, help="how many of a row's nearest count (default: 5)")
    group.add_argument(
        "--look-alike",
        choices=["model", "text", "both"],
        help="rows that the model treats alike (the default), that read alike, or both",
    )
    group.add_argument("--encoder", metavar="NAME", help="the sentence encoder; alone, it implies text")


def _add_map(parser: Parser, thresholds: list[str]) -> None:
    add_model(parser, required=False)
    parser.add_argument("--full", action="store_true", help="fine-tune the whole model, not just its head")
    parser.add_argument("--epochs", type=positive, default=6, metavar="N", help="or refits (default: 6)")
    parser.add_argument("--dynamics", metavar="FOLDER", help="import dynamics_epoch_N.jsonl files instead")
    parser.add_argument("--fresh", action="store_true", help="train again, from the start")
    group = parser.add_argument_group("thresholds")
    for name in thresholds:
        group.add_argument(f"--{name}", type=float, metavar="X", help=_THRESHOLDS[name])


def _mapped(args: Args, verb: Callable[..., pd.DataFrame]) -> pd.DataFrame:
    from flipmap.maps.dynamics import Thresholds

    return args.call(verb, thresholds=Thresholds(**args.given(*_THRESHOLDS)))


def _map(args: Args, workspace: Workspace) -> None:
    if args.save_model and args.save_model.exists():
        raise UsageError(f"{args.save_model} is already there. Name a new folder for --save-model.")
    table = _mapped(args, workspace.map)
    logger.info("%s\n%s", table.attrs["description"], table.attrs["summary"])
    emit(table, args, show=_SHOWN)
    if args.save_model:
        workspace.save_checkpoint(table.attrs["map"], args.save_model)
        logger.info("The last checkpoint is in %s. Use it with --model.", args.save_model)
    elif args.full:
        logger.info("The last checkpoint serves as --model %s", workspace.last_checkpoint(table.attrs["map"]))


def _dcc(args: Args, workspace: Workspace) -> None:
    table = _mapped(args, workspace.dcc)
    logger.info(
        "%s It has %s.\n%s", table.attrs["description"], counted(len(table), "DCC"), table.attrs["summary"]
    )
    emit(table, args, show=[*_SHOWN, "agreement", "neighbor_row", "neighbor_label", "similarity"])
