"""`map` and `dcc`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from flipmap.cli import flags
from flipmap.cli.options import (
    Args,
)
from flipmap.cli.output import emit
from flipmap.cli.usage import command
from flipmap.errors import UsageError, logger
from flipmap.wording import counted

if TYPE_CHECKING:
    import pandas as pd

    from flipmap.workspace import Workspace

_MAP = f"""
    {flags.OPTIONAL_MODEL}{flags.CLUSTER}
    {flags.SEED}
    {flags.OUT}
    --full             fine-tune the whole model, not just its head
    --epochs N         or refits [default: 6]
    --dynamics FOLDER  import dynamics_epoch_N.jsonl files instead
    --fresh            train again, from the start
    --unknown LABEL    rows with this gold label fit no class, and stay off the map
    --policy FILE      a TOML file that names such a label
    thresholds:
    --hard X         hard rows have a confidence below X (default: 0.5)
    --easy X         easy rows have a confidence of at least X (default: 0.75)
    --variability X  rows with a variability of at least X are ambiguous (default: 0.2)
    """
_SHOWN = ["row", "text", "pair", "label", "prediction", "confidence", "variability", "region"]


def _mapped(args: Args, verb: Callable[..., pd.DataFrame]) -> pd.DataFrame:
    from flipmap.maps.dynamics import Thresholds

    return args.call(verb, thresholds=Thresholds(**args.given(*Thresholds.__annotations__)))


@command("map", flags.DATA, _MAP, "--save-model FOLDER  copy the last checkpoint there")
def _map(args: Args, workspace: Workspace) -> None:
    """Find the rows that are easy, ambiguous or hard for a model."""
    if args.save_model and Path(args.save_model).expanduser().exists():
        raise UsageError(f"{args.save_model} is already there. Name a new folder for --save-model.")
    table = _mapped(args, workspace.map)
    logger.info("%s\n%s", table.attrs["description"], table.attrs["summary"])
    emit(table, args, show=_SHOWN)
    if args.save_model:
        workspace.save_checkpoint(table.attrs["map"], args.save_model)
        logger.info("The last checkpoint is in %s. Use it with --model.", args.save_model)
    elif args.full:
        logger.info("The last checkpoint serves as --model %s", workspace.last_checkpoint(table.attrs["map"]))


@command(
    "dcc",
    flags.DATA,
    _MAP,
    """
    neighbours:
    --agreement X          a DCC needs this share of its annotators' votes (default: 0.75)
    --neighbors-from DATA  take them from another split
    --k N                  how many of a row's nearest count [default: 5]
    --look-alike {model,text,both}  rows that the model treats alike (the default), that read alike, or both
    --encoder NAME         the sentence encoder; alone, it implies text
    """,
)
def _dcc(args: Args, workspace: Workspace) -> None:
    """Find hard rows that have look-alikes with another label."""
    table = _mapped(args, workspace.dcc)
    logger.info(
        "%s It has %s.\n%s", table.attrs["description"], counted(len(table), "DCC"), table.attrs["summary"]
    )
    emit(table, args, show=[*_SHOWN, "agreement", "neighbor_row", "neighbor_label", "similarity"])
