"""`generate`, `resume`, `judge` and `verdict`."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING, Any, get_args

from flipmap.cli import options
from flipmap.cli.options import Args, Commands, Parser, command
from flipmap.cli.runs import add_run, emit_rows
from flipmap.cli.settings import add_scope, add_settings, given, settings_options
from flipmap.models.caps import describe_cost
from flipmap.records import Progress, Verdict

if TYPE_CHECKING:
    from flipmap.workspace import Workspace

_JUDGE_HELP = "an NLI model, another classifier, neighbors:DATA, `llm` or `llm:NAME`; alone, the default"


def register(commands: Commands) -> None:
    parser = command(commands, "generate", "Find small edits that change the model's prediction.", _generate)
    options.add_data(parser)
    options.add_model(parser)
    add_scope(parser)
    parser.add_argument("--target-column", metavar="COL", help="take each row's target from a column")
    parser.add_argument("--rows", type=_numbers, metavar="N,N", help="only these rows")
    add_settings(parser)
    parser.add_argument("--shots-from", metavar="FILE", help="your own examples: text, counterfactual")
    parser.add_argument("--earlier-flips", action="store_true", help="take examples from earlier runs, too")
    _add_judge(parser)
    parser.add_argument("--name", help="a name for the run")
    parser.add_argument("--fresh", action="store_true", help="start a new run, even if this one exists")
    _add_running(parser, estimate=True)

    parser = command(commands, "resume", "Finish a run that was stopped.", _resume)
    add_run(parser)
    _add_running(parser, estimate=False)

    parser = command(commands, "judge", "Say of each flip whether the meaning changed.", _judge)
    add_run(parser)
    _add_judge(parser)
    parser.add_argument("--llm-url", metavar="URL", help="the server of an LLM judge (default: the run's)")
    parser.add_argument("--check", action="store_true", help="only measure the judge's accuracy")
    options.add_caps(parser, estimate=True)
    options.add_out(parser)

    parser = command(commands, "verdict", "Override the judge's verdict on one flip.", _verdict)
    add_run(parser)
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


def _add_running(parser: Parser, estimate: bool) -> None:
    options.add_caps(parser, estimate)
    options.add_cluster(parser)
    options.add_out(parser)


def _generate(args: Args, workspace: Workspace, progress: Progress) -> None:
    from flipmap.generate.execution import DRAFTING_CAVEAT

    dataset, model = options.read_data(args, workspace, progress), options.read_model(args, workspace)
    asked = settings_options(args) | given(
        args, "edit", "target", "target_column", "rows", "shots_from", "earlier_flips", "judge"
    )
    if args.estimate:
        print(describe_cost(workspace.estimate(dataset, model, **asked), DRAFTING_CAVEAT))
        return
    asked |= given(args, "name", "fresh") | options.caps(args)
    rows = workspace.generate(
        dataset, model, hypotheses=dict(args.hypothesis) or None, progress=progress, **asked
    )
    emit_rows(rows, args)


def _resume(args: Args, workspace: Workspace, progress: Progress) -> None:
    emit_rows(workspace.resume(args.run_id, progress=progress, **options.caps(args)), args)


def _judge(args: Args, workspace: Workspace, progress: Progress) -> None:
    asked: dict[str, Any] = options.caps(args) | {
        "hypotheses": dict(args.hypothesis) or None,
        "llm_url": args.llm_url,
    }
    if args.estimate:
        usage = workspace.estimate_judging(
            args.run_id, args.judge, llm_url=args.llm_url, check_only=args.check
        )
        print(describe_cost(usage))
    elif args.check:
        workspace.check_judge(args.run_id, args.judge, progress=progress, **asked)
    else:
        emit_rows(workspace.judge(args.run_id, args.judge, progress=progress, **asked), args)


def _verdict(args: Args, workspace: Workspace, progress: Progress) -> None:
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
