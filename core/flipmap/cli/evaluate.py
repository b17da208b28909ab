"""`evaluate`, `compare`, `grid` and `faithfulness`."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from flipmap.cli import flags
from flipmap.cli.options import (
    Args,
    Result,
)
from flipmap.cli.output import emit
from flipmap.cli.runs import emit_results
from flipmap.cli.settings import add_settings
from flipmap.cli.usage import command
from flipmap.models.caps import describe_cost
from flipmap.records import Usage
from flipmap.run_settings import ATTRIBUTIONS, SETTINGS, WINDOWS

if TYPE_CHECKING:
    import pandas as pd

    from flipmap.workspace import Workspace

_MEASURING = """
    what to measure:
    --ceval            follow the conventions of the CEval benchmark
    --no-perplexity    do not run GPT-2
    --no-modification  do not look for important words
    --quality          have the LLM mark grammar, fluency and cohesiveness
    --judge [M]        give each flip a verdict first
    """
_LLM = "--llm NAME  the LLM for --quality and --judge llm"
_OF_RESULTS = (flags.OPTIONAL_MODEL, _MEASURING, _LLM, flags.LLM_URL, flags.OUT)
_MEASURES = ("ceval", "quality", "judge", "llm", "llm_url")
_EXPERIMENT = ("edit", "target", "max_requests", "max_tokens", *SETTINGS)


def _measured(args: Args, verb: Callable[..., Result], *flags: str, **own: Any) -> Result:
    slow = {"perplexity": not args.no_perplexity, "modification": not args.no_modification}
    return args.call(verb, *_MEASURES, *flags, **slow, **own)


@command(
    "evaluate",
    """
    data RUN|FILE  a run's id or name, or a file of counterfactuals
    --json         print one object: NAME, NAME_n and NAME_ci
    --each-row     give every row's measures, and not the means
    where the file's columns have unusual names:
    --text COL
    --pair COL
    --counterfactual COL
    --target-column COL
    """,
    *_OF_RESULTS,
    estimates_itself=True,
)
def _evaluate(args: Args, workspace: Workspace) -> None:
    """Measure a run's counterfactuals, or another tool's."""
    from flipmap.stats.estimates import Estimate

    columns = {
        "text": args.text,
        "pair": args.pair,
        "counterfactual": args.counterfactual,
        "target_label": args.target_column,
    }
    if args.estimate:
        print(describe_cost(_measured(args, workspace.estimate_measures, source=args.data, columns=columns)))
        return
    summary = _measured(args, workspace.evaluate, source=args.data, columns=columns)
    table = workspace.evaluation(summary.attrs["evaluation"], "rows") if args.each_row else summary
    if args.json:
        parts = (Estimate(*figures).plain(name) for name, *figures in summary.itertuples(index=False))
        print(json.dumps({key: value for part in parts for key, value in part.items()}, indent=2))
    if args.out or not args.json:
        shown = ["row", "counterfactual", "flipped", "distance", "perplexity", "modification_rate", "verdict"]
        if args.each_row:
            emit_results(table, args, shown)
        else:
            emit(table if args.out else table[table["n"] > 0], args)


@command(
    "compare",
    """
    sources RUN|FILE...  a run's id or name, or a file of counterfactuals
    --row ROW            show what each made of this row of the first
    """,
    *_OF_RESULTS,
    estimates_itself=True,
)
def _compare(args: Args, workspace: Workspace) -> None:
    """Compare runs, with paired differences from the first."""
    if args.row is not None:
        table = workspace.side_by_side(args.sources, args.row)
        emit_results(
            table, args, ["source", "counterfactual", "original_label", "new_label", "distance", "status"]
        )
    elif args.estimate:
        costs = [_measured(args, workspace.estimate_measures, source=source) for source in args.sources]
        print(describe_cost(sum(costs, Usage())))
    else:
        _emit_comparison(_measured(args, workspace.compare), args)


@command(
    "grid",
    flags.DATA,
    flags.MODEL,
    flags.SCOPE,
    partial(add_settings, without=("method", "shots", "attribution", "window")),
    f"""
    --methods --method A,B  [default: vanilla,cgg,cgv,cggv]
    --shots K,K             [default: 1]
    --attributions A,B      of {", ".join(ATTRIBUTIONS)} [default: saliency]
    --windows --window A,B  of {", ".join(WINDOWS)} [default: auto]
    """,
    _MEASURING,
    flags.OUT,
)
def _grid(args: Args, workspace: Workspace) -> None:
    """Run and compare methods, shots, attribution methods and windows."""
    _emit_comparison(_measured(args, workspace.grid, *_EXPERIMENT), args)


@command(
    "faithfulness",
    flags.DATA,
    flags.SCOPE,
    partial(add_settings, without=("method",)),
    """
    --methods --method A,B  [default: search]
    --train DATA            what both learn from (default: the rows outside --sample)
    """,
    _MEASURING,
    flags.CAPS,
    flags.OUT,
)
def _faithfulness(args: Args, workspace: Workspace) -> None:
    """Run methods on a normal classifier and on one trained with swapped labels."""
    from flipmap.views.evaluation_tables import readable

    table = _measured(args, workspace.faithfulness, *_EXPERIMENT)
    [shown] = readable(table).values()
    emit(table if args.out else shown, args, rows=None)


def _emit_comparison(table: pd.DataFrame, args: Args) -> None:
    from flipmap.views.evaluation_tables import comparison_lines

    shown = table[table["n"] > 0].sort_values("metric", key=lambda names: names.factorize()[0], kind="stable")
    emit(table if args.out else comparison_lines(shown), args, rows=None)
