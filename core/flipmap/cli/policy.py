"""The flags of the user's decision, and `threshold`, which chooses one of them."""

from __future__ import annotations

import argparse
import re
import sys
from typing import TYPE_CHECKING

from flipmap.cli.gate import share
from flipmap.cli.options import Args, Commands, Parser, add_data, add_model, add_out, command, names
from flipmap.cli.output import emit

if TYPE_CHECKING:
    from flipmap.workspace import Workspace


def add_policy(parser: Parser) -> None:
    parser.set_defaults(has_policy=True)
    add = parser.add_argument_group("the decision that you ship").add_argument
    add(
        "--policy",
        metavar="FILE",
        help="a TOML file with these settings, floors, tests and accepted findings",
    )
    add(
        "--metric",
        metavar="NAME",
        help="accuracy, macro_f1, or f1, precision, recall or average_precision:LABEL",
    )
    add(
        "--threshold",
        type=_thresholds,
        action="extend",
        metavar="LABEL=P",
        help="answer LABEL from this probability on",
    )
    add("--min-confidence", type=share, metavar="P", help="below it, the model hands the text to a person")
    add("--unknown", metavar="LABEL", help="rows with this gold label fit no class, and should be handed off")
    add(
        "--groups", type=names, metavar="COL,COL", help="compare false alarms and misses between their values"
    )
    add("--suite", dest="suites", action="append", metavar="FILE", help="a suite to run as a check")
    add("--tolerance", type=share, metavar="X", help="the largest fall that a gate may miss (default: 0.05)")


def _thresholds(value: str) -> list[tuple[str, float]]:
    if not re.fullmatch(r"(.+?=[^,=]+,?)+", value):
        raise argparse.ArgumentTypeError(f"{value!r} is not LABEL=P, such as spam=0.3")
    return [(label.strip(), share(least)) for label, least in re.findall(r"(.+?)=([^,=]+)(?:,|$)", value)]


def register(commands: Commands) -> None:
    summary = "Choose a label's threshold, or the confidence below which to hand a text off."
    parser = command(commands, "threshold", summary, _threshold, add_data, add_model, add_policy, add_out)
    parser.add_argument(
        "--min-precision", type=share, metavar="P", help="how often the answered rows must be right"
    )


def _threshold(args: Args, workspace: Workspace) -> int:
    from flipmap.views.cutoffs import cutoff_text

    table = args.call(workspace.threshold)
    print(cutoff_text(table), file=sys.stdout if table["chosen"].any() else sys.stderr)
    if args.out:
        emit(table, args)
    return 0 if table["chosen"].any() else 1
