"""`evaluate`, `compare`, `grid` and `faithfulness`."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from flipmap.cli.options import (
    Args,
    Commands,
    Parser,
    Result,
    add_caps,
    add_data,
    add_llm,
    add_model,
    add_out,
    add_own_estimate,
    command,
    names,
    positive,
)
from flipmap.cli.output import emit
from flipmap.cli.runs import emit_results
from flipmap.cli.settings import add_scope, add_settings
from flipmap.models.caps import describe_cost
from flipmap.records import Usage
from flipmap.run_settings import ATTRIBUTIONS, SETTINGS

if TYPE_CHECKING:
    import pandas as pd

    from flipmap.workspace import Workspace

_SOURCE_HELP = "a run's id or name, or a file of counterfactuals"
_MEASURES = ("ceval", "quality", "judge", "llm", "llm_url")
_EXPERIMENT = ("edit", "target", "max_requests", "max_tokens", *SETTINGS)
_FILE_COLUMNS = {
    "text": "text",
    "pair": "pair",
    "counterfactual": "counterfactual",
    "target_label": "target_column",
}


def register(commands: Commands) -> None:
    parser = command(commands, "evaluate", "Measure a run's counterfactuals, or another tool's.", _evaluate)
    parser.add_argument("data", metavar="RUN|FILE", help=_SOURCE_HELP)
    add_model(parser, required=False)
    for name in _FILE_COLUMNS.values():
        parser.add_argument(
            f"--{name.replace('_', '-')}", metavar="COL", help="where the file has an unusual name"
        )
    parser.add_argument("--json", action="store_true", help="print one object: NAME, NAME_n and NAME_ci")
    parser.add_argument(
        "--each-row", action="store_true", help="give every row's measures, and not the means"
    )
    _add_metrics(parser, llm=True)

    parser = command(commands, "compare", "Compare runs, with paired differences from the first.", _compare)
    parser.add_argument("sources", nargs="+", metavar="RUN|FILE", help=_SOURCE_HELP)
    add_model(parser, required=False)
    parser.add_argument("--row", type=int, metavar="N", help="show what each made of this row of the first")
    _add_metrics(parser, llm=True)

    parser = command(
        commands, "grid", "Run and compare methods, shots and attribution methods.", _grid, add_model
    )
    _add_experiment(parser, "vanilla,cgg,cgv,cggv", without=("method", "shots", "attribution"))
    parser.add_argument(
        "--shots", dest="shot_counts", type=_counts, default=[1], metavar="K,K", help="default: 1"
    )
    parser.add_argument(
        "--attributions", type=names, default="saliency", metavar="A,B", help=f"of {', '.join(ATTRIBUTIONS)}"
    )

    summary = "Run methods on a normal classifier and on one trained with swapped labels."
    parser = command(commands, "faithfulness", summary, _faithfulness)
    _add_experiment(parser, "search", without=("method",))
    parser.add_argument(
        "--train", metavar="DATA", help="what both learn from (default: the rows outside --sample)"
    )


def _add_experiment(parser: Parser, methods: str, without: tuple[str, ...]) -> None:
    add_data(parser)
    parser.add_argument(
        "--methods", "--method", type=names, default=methods, metavar="X,Y", help=f"default: {methods}"
    )
    add_scope(parser)
    add_settings(parser, without)
    _add_metrics(parser, llm=False)


def _add_metrics(parser: Parser, llm: bool) -> None:
    group = parser.add_argument_group("what to measure")
    group.add_argument("--ceval", action="store_true", help="follow the conventions of the CEval benchmark")
    group.add_argument("--no-perplexity", action="store_true", help="do not run GPT-2")
    group.add_argument("--no-modification", action="store_true", help="do not look for important words")
    group.add_argument(
        "--quality", action="store_true", help="have the LLM mark grammar, fluency and cohesiveness"
    )
    group.add_argument(
        "--judge", nargs="?", const="default", metavar="M", help="give each flip a verdict first"
    )
    if llm:
        add_llm(group, "for --quality and --judge llm")
        add_own_estimate(parser)
    add_caps(parser)
    add_out(parser)


def _measured(args: Args, verb: Callable[..., Result], *flags: str, **own: Any) -> Result:
    slow = {"perplexity": not args.no_perplexity, "modification": not args.no_modification}
    return args.call(verb, *_MEASURES, *flags, **slow, **own)


def _evaluate(args: Args, workspace: Workspace) -> None:
    from flipmap.stats.estimates import Estimate

    columns = {role: getattr(args, flag) for role, flag in _FILE_COLUMNS.items()}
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


def _compare(args: Args, workspace: Workspace) -> None:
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


def _grid(args: Args, workspace: Workspace) -> None:
    _emit_comparison(_measured(args, workspace.grid, *_EXPERIMENT), args)


def _faithfulness(args: Args, workspace: Workspace) -> None:
    from flipmap.views.evaluation_tables import readable

    table = _measured(args, workspace.faithfulness, *_EXPERIMENT)
    [shown] = readable(table).values()
    emit(table if args.out else shown, args, rows=None)


def _emit_comparison(table: pd.DataFrame, args: Args) -> None:
    from flipmap.views.evaluation_tables import comparison_lines

    shown = table[table["n"] > 0].sort_values("metric", key=lambda names: names.factorize()[0], kind="stable")
    emit(table if args.out else comparison_lines(shown), args, rows=None)


def _counts(value: str) -> list[int]:
    return [positive(part) for part in names(value)]
