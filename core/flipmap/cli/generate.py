"""`generate`, `resume`, `judge` and `verdict`."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, get_args

from flipmap.cli.options import (
    Args,
    Commands,
    Parser,
    add_caps,
    add_cluster,
    add_data,
    add_model,
    add_out,
    add_own_estimate,
    command,
)
from flipmap.cli.runs import add_run, emit_rows
from flipmap.cli.settings import add_scope, add_settings
from flipmap.models.caps import describe_cost
from flipmap.records import Verdict
from flipmap.run_settings import SETTINGS

if TYPE_CHECKING:
    from flipmap.workspace import Workspace

_JUDGE_HELP = "an NLI model, another classifier, neighbors:DATA, `llm` or `llm:NAME`; alone, the default"
_RUN_FLAGS = ("edit", "target", "target_column", "rows", "shots_from", "earlier_flips", *SETTINGS)


def register(commands: Commands) -> None:
    parser = command(
        commands,
        "generate",
        "Find small edits that change the model's prediction.",
        _generate,
        add_data,
        add_model,
        add_scope,
        add_settings,
        _add_judge,
        add_own_estimate,
        add_cluster,
        add_out,
    )
    parser.add_argument("--target-column", metavar="COL", help="take each row's target from a column")
    parser.add_argument("--rows", type=_numbers, metavar="N,N", help="only these rows")
    parser.add_argument("--shots-from", metavar="FILE", help="your own examples: text, counterfactual")
    parser.add_argument("--earlier-flips", action="store_true", help="take examples from earlier runs, too")
    parser.add_argument("--name", help="a name for the run")
    parser.add_argument("--fresh", action="store_true", help="start a new run, even if this one exists")

    command(
        commands, "resume", "Finish a run that was stopped.", _resume, add_run, add_caps, add_cluster, add_out
    )

    parser = command(
        commands,
        "judge",
        "Say of each flip whether the meaning changed.",
        _judge,
        add_run,
        _add_judge,
        add_caps,
        add_own_estimate,
        add_out,
    )
    parser.add_argument("--llm-url", metavar="URL", help="the server of an LLM judge (default: the run's)")
    parser.add_argument("--check", action="store_true", help="only measure the judge's accuracy")

    parser = command(commands, "verdict", "Override the judge's verdict on one flip.", _verdict, add_run)
    parser.add_argument("item", type=int, metavar="ITEM", help="from the column item of the run's export")
    parser.add_argument("verdict", choices=(*get_args(Verdict), "none"), help="none takes yours back")


def _add_judge(parser: Parser) -> None:
    parser.add_argument("--judge", nargs="?", const="default", metavar="M", help=_JUDGE_HELP)
    parser.add_argument(
        "--hypothesis",
        type=_hypothesis,
        action="append",
        default=[],
        metavar="LABEL=SENTENCE",
        help="what a text with this label entails, for an NLI judge; give one for each label",
    )


def _generate(args: Args, workspace: Workspace) -> None:
    from flipmap.generate.execution import DRAFTING_CAVEAT

    if args.estimate:
        print(describe_cost(args.call(workspace.estimate, *_RUN_FLAGS), DRAFTING_CAVEAT))
    else:
        emit_rows(args.call(workspace.generate, *_RUN_FLAGS, hypotheses=dict(args.hypothesis) or None), args)


def _resume(args: Args, workspace: Workspace) -> None:
    emit_rows(args.call(workspace.resume, run=args.run_id), args)


def _judge(args: Args, workspace: Workspace) -> None:
    asked = {"run": args.run_id, "hypotheses": dict(args.hypothesis) or None}
    if args.estimate:
        usage = args.call(
            workspace.estimate_judging, run=args.run_id, judge=args.judge, check_only=args.check
        )
        print(describe_cost(usage))
    elif args.check:
        args.call(workspace.check_judge, **asked)
    else:
        emit_rows(args.call(workspace.judge, **asked), args)


def _verdict(args: Args, workspace: Workspace) -> None:
    workspace.set_verdict(args.run_id, args.item, None if args.verdict == "none" else args.verdict)


def _numbers(value: str) -> list[int]:
    if not all(part.strip().isdecimal() for part in value.split(",")):
        raise argparse.ArgumentTypeError(f"{value!r} is not a list of row numbers, such as 0,5,12")
    return [int(part) for part in value.split(",")]


def _hypothesis(value: str) -> tuple[str, str]:
    label, _, sentence = value.partition("=")
    if not label.strip() or not sentence.strip():
        raise argparse.ArgumentTypeError(f"{value!r} does not have the form LABEL=SENTENCE")
    return label.strip(), sentence.strip()
