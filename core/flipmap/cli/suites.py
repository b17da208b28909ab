"""`suite build`, `suite split` and `suite run`."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flipmap.cli import options
from flipmap.cli.options import Args, Commands, command
from flipmap.cli.output import emit, print_table
from flipmap.errors import UsageError
from flipmap.records import Progress

if TYPE_CHECKING:
    import pandas as pd

    from flipmap.workspace import Workspace

_SUITE_HELP = "a JSON Lines file, or the name of a suite in the workspace"
_EXAMPLES = 10


def register(commands: Commands) -> None:
    parent = command(commands, "suite", "Build, split and run test suites; alone, list them.", _list)
    actions = parent.add_subparsers(title="actions", metavar="ACTION")

    parser = command(actions, "build", "Make a suite of judged flips and submitted examples.", _build)
    parser.add_argument("--run", dest="runs", action="append", default=[], metavar="RUN", help="a judged run")
    parser.add_argument("--collection", action="append", default=[], metavar="NAME", help="of submissions")
    parser.add_argument("--name", help="keep the suite in the workspace, where the app finds it")
    parser.add_argument("--out", type=_jsonl, metavar="FILE", help="write it as .jsonl")

    parser = command(actions, "split", "Split a suite by source row, to train on one part.", _split)
    parser.add_argument("data", metavar="FILE", help=_SUITE_HELP)
    parser.add_argument("--train", type=_jsonl, metavar="FILE", help="default: NAME-train.jsonl")
    parser.add_argument("--held-out", type=_jsonl, metavar="FILE", help="default: NAME-held-out.jsonl")
    parser.add_argument("--share", type=_share, default=0.5, metavar="X", help="to hold out (default: 0.5)")
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="default: 0")

    parser = command(actions, "run", "Score a model on a suite. Exits 1 below --min-accuracy.", _run)
    parser.add_argument("data", metavar="FILE", help=_SUITE_HELP)
    options.add_model(parser)
    parser.add_argument("--against", metavar="M", help="a second model: show what it fixes and breaks")
    parser.add_argument(
        "--min-accuracy", type=_share, metavar="X", help="that --model must reach, from 0 to 1"
    )
    parser.add_argument(
        "--label-source", choices=("person", "dataset", "model"), help="score these cases alone"
    )
    parser.add_argument("--label-names", type=options.names, metavar="A,B,C", help="names for integer labels")
    parser.add_argument("--json", action="store_true", help="print one object: accuracy and the rest")
    options.add_out(parser)


def _list(args: Args, workspace: Workspace, progress: Progress) -> None:
    print("\n".join(workspace.suites()) or "The workspace has no suites. `flipmap suite build` makes one.")


def _build(args: Args, workspace: Workspace, progress: Progress) -> None:
    cases = workspace.build_suite(runs=args.runs, collections=args.collection, name=args.name)
    emit(cases, args, show=["text", "pair", "label", "category", "label_source"])


def _split(args: Args, workspace: Workspace, progress: Progress) -> None:
    from flipmap.store.exports import write_table

    source = Path(args.data).expanduser()
    parts = workspace.split_suite(args.data, share=args.share, seed=args.seed)
    given = {"train": args.train, "held-out": args.held_out}
    paths = [path or source.with_name(f"{source.stem}-{part}.jsonl") for part, path in given.items()]
    if len({path.resolve() for path in [source, *paths]}) < 3:
        raise UsageError("The suite, --train and --held-out must be three different files.")
    for cases, path in zip(parts, paths, strict=True):
        write_table(cases, path)
        print(f"Wrote {len(cases):,} cases to {path}.", file=sys.stderr)


def _run(args: Args, workspace: Workspace, progress: Progress) -> int:
    scores = workspace.run_suite(
        args.data,
        options.read_model(args, workspace),
        against=args.against,
        label_source=args.label_source,
        label_names=args.label_names,
        progress=progress,
    )
    cases, accuracy = workspace.evaluation(scores.attrs["evaluation"], "rows"), scores["accuracy"].iloc[0]
    passed = args.min_accuracy is None or bool(accuracy >= args.min_accuracy)
    if args.out:
        emit(cases, args)
    if args.json:
        print(json.dumps(_plain(scores) | {"min_accuracy": args.min_accuracy, "passed": passed}, indent=2))
    else:
        print_table(scores, len(scores))
        for change in ("fixed", "broken") if args.against else ():
            print(f"\n{change.capitalize()} by {args.against}:")
            shown = ["text", "pair", "label", "prediction", "second_prediction"]
            print_table(cases.loc[cases[change], shown], _EXAMPLES)
    if not passed:
        print(f"flipmap: The accuracy, {accuracy:.4f}, is below {args.min_accuracy}.", file=sys.stderr)
    return 0 if passed else 1


def _plain(scores: pd.DataFrame) -> dict[str, Any]:
    """The overall figures, with those of each group under `by_label_source` and `by_category`."""
    found: dict[str, Any] = {}
    for line in scores.to_dict("records"):
        figures = {
            "accuracy": line["accuracy"],
            "accuracy_n": line["n"],
            "accuracy_ci": [line["low"], line["high"]],
        }
        if "fixed" in line:
            figures |= {name: line[name] for name in ("second_accuracy", "fixed", "broken")}
            figures["second_accuracy_ci"] = [line["second_low"], line["second_high"]]
        if line["by"] == "overall":
            found |= figures
        else:
            found.setdefault(f"by_{line['by']}", {})[line["group"]] = figures
    return found


def _jsonl(value: str) -> Path:
    if not value.lower().endswith(".jsonl"):
        raise argparse.ArgumentTypeError(f"a suite is JSON Lines, so {value} must end in .jsonl")
    return options.table_path(value)


def _share(value: str) -> float:
    try:
        if 0 <= float(value) <= 1:
            return float(value)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{value!r} is not a number from 0 to 1, such as 0.9")
