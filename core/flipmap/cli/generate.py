"""`generate`, `resume`, `judge` and `verdict`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flipmap.cli import flags
from flipmap.cli.options import (
    Args,
)
from flipmap.cli.runs import emit_rows
from flipmap.cli.settings import add_settings
from flipmap.cli.usage import command
from flipmap.models.caps import describe_cost
from flipmap.run_settings import SETTINGS

if TYPE_CHECKING:
    from flipmap.workspace import Workspace

_JUDGE = """
    --judge [M]  an NLI model, another classifier, neighbors:DATA, `llm` or `llm:NAME`; alone, the default
    --hypothesis LABEL=SENTENCE...  what a text with this label entails, for an NLI judge; one for each label
    """
_RUN_FLAGS = ("edit", "target", "target_column", "rows", "shots_from", "earlier_flips", *SETTINGS)


@command(
    "generate",
    flags.DATA,
    flags.MODEL,
    flags.SCOPE,
    """
    --target-column COL  take each row's target from a column
    --rows ROW,ROW       only these rows
    --shots-from FILE    your own examples: text, counterfactual
    --earlier-flips      take examples from earlier runs, too
    --name NAME          a name for the run
    --fresh              start a new run, even if this one exists
    """,
    add_settings,
    _JUDGE,
    flags.CLUSTER,
    flags.OUT,
    estimates_itself=True,
)
def _generate(args: Args, workspace: Workspace) -> None:
    """Find small edits that change the model's prediction."""
    from flipmap.generate.execution import DRAFTING_CAVEAT

    if args.estimate:
        print(describe_cost(args.call(workspace.estimate, *_RUN_FLAGS), DRAFTING_CAVEAT))
    else:
        emit_rows(args.call(workspace.generate, *_RUN_FLAGS, hypotheses=dict(args.hypothesis) or None), args)


@command("resume", flags.RUN, flags.CAPS, flags.CLUSTER, flags.OUT)
def _resume(args: Args, workspace: Workspace) -> None:
    """Finish a run that was stopped."""
    emit_rows(args.call(workspace.resume, run=args.run_id), args)


@command(
    "judge",
    flags.RUN,
    _JUDGE,
    """
    --llm-url URL  the server of an LLM judge (default: the run's)
    --check        only measure the judge's accuracy
    """,
    flags.CAPS,
    flags.ESTIMATE,
    flags.OUT,
    estimates_itself=True,
)
def _judge(args: Args, workspace: Workspace) -> None:
    """Say of each flip whether the meaning changed."""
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


@command(
    "verdict",
    flags.RUN,
    """
    item ITEM  from the column item of the run's export
    verdict {meaning_changed,model_fooled,unclear,none}  none takes yours back
    """,
)
def _verdict(args: Args, workspace: Workspace) -> None:
    """Override the judge's verdict on one flip."""
    workspace.set_verdict(args.run_id, args.item, None if args.verdict == "none" else args.verdict)
