"""`suite build`, `suite split` and `suite run`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flipmap.audit.gate import Gate
from flipmap.cli import flags
from flipmap.cli.gate import PASSED, JUnitCase, status_of, write_junit
from flipmap.cli.options import (
    Args,
    read_baseline,
)
from flipmap.cli.output import emit, print_table
from flipmap.cli.usage import command
from flipmap.errors import FlipmapError, UsageError
from flipmap.wording import counted

if TYPE_CHECKING:
    import pandas as pd

    from flipmap.workspace import Workspace

_SUITE = "data FILE  a file of labelled rows, or the name of a suite in the workspace"
_EXAMPLES, _JUNIT_CASES = 10, 50
_SHOWN = [
    "category",
    "text",
    "pair",
    "label",
    "prediction",
    "source_text",
    "source_pair",
    "source_prediction",
]


@command("suite")
def _list(args: Args, workspace: Workspace) -> None:
    """Build, split and run test suites; alone, list them."""
    print("\n".join(workspace.suites()) or "The workspace has no suites. `flipmap suite build` makes one.")


@command(
    "suite build",
    """
    --run RUN...          a judged run
    --collection NAME...  of submissions
    --name NAME           keep the suite in the workspace, where the app finds it
    --out FILE.jsonl      write it there
    """,
    flags.TRUST,
)
def _build(args: Args, workspace: Workspace) -> None:
    """Make a suite of judged flips and submitted examples."""
    cases = args.call(workspace.build_suite, collections=args.collection)
    emit(cases, args, show=["text", "pair", "label", "category", "label_source"])


@command(
    "suite split",
    _SUITE,
    """
    --train FILE.jsonl     default: NAME-train.jsonl
    --held-out FILE.jsonl  default: NAME-held-out.jsonl
    --share P              to hold out [default: 0.5]
    """,
    flags.SEED,
)
def _split(args: Args, workspace: Workspace) -> None:
    """Split a suite by source row, to train on one part."""
    from flipmap.audit.suites.split import moved
    from flipmap.store.exports import write_table

    source = Path(args.data).expanduser()
    given = {"train": args.train, "held-out": args.held_out}
    paths = [path or source.with_name(f"{source.stem}-{part}.jsonl") for part, path in given.items()]
    if len({path.resolve() for path in [source, *paths]}) < 3:
        raise UsageError("The suite, --train and --held-out must be three different files.")
    parts = workspace.split_suite(args.data, share=args.share, seed=args.seed)
    with suppress(FlipmapError):  # Mostly there is no earlier file.
        for warning in set(moved(workspace.suite(paths[0]), parts[1])) - set(parts[1].attrs["notes"]):
            print(f"Warning: {warning}", file=sys.stderr)
    for cases, path in zip(parts, paths, strict=True):
        write_table(cases, path)
        print(f"Wrote {counted(len(cases), 'case')} to {path}.", file=sys.stderr)


@command(
    "suite run",
    _SUITE,
    flags.READING,
    flags.MODEL,
    """
    --against M                 a second model: show what it fixes and breaks
    --fail-on {regression}      exit 1 on such a fault, and 3 if the data cannot rule one out
    --min-accuracy P            that --model must reach, from 0 to 1
    --min-category [NAME=]P...  the accuracy that each category must reach, or the named one; can be repeated
    --label-source {person,dataset,model}  score these cases alone
    --json                      print one object: accuracy and the rest
    """,
    flags.POLICY,
    flags.GATE,
    flags.OUT,
)
def _run(args: Args, workspace: Workspace) -> int:
    """Score a model on a suite. Exits 1 if a gate fails."""
    from flipmap.audit.suites.runs import missed_floors

    if args.fail_on and not args.baseline:
        raise UsageError("--fail-on regression needs the old model. Name it with --baseline.")
    if args.against and (args.min_accuracy is not None or args.min_category):
        print(
            f"Warning: Floors hold for --model alone, so {args.against} cannot fail this command. "
            "To gate it, make it --model, and add --baseline OLD_MODEL --fail-on regression.",
            file=sys.stderr,
        )
    scores = args.call(workspace.run_suite, suite=args.data, baseline=read_baseline(args, workspace))
    cases = workspace.evaluation(scores.attrs["evaluation"], "rows")
    failed = missed_floors(scores, args.min_accuracy, dict(args.min_category))
    gate = scores.attrs["gate"] if args.fail_on else Gate(faults=scores.attrs["scorecard"].missed_floors)
    gate = replace(gate, faults=(*gate.faults, *failed.values()))
    if args.fail_on:
        for by, name in scores.loc[scores["regression"], ["by", "group"]].to_numpy():
            failed.setdefault((by, name), "It is worse than the baseline.")
    # What made the gate fail comes first.
    to_blame = cases["category"].isin([name for by, name in failed if by == "category"])
    ranked = cases.loc[
        (to_blame * 2 + cases.get("broken", 0)).sort_values(ascending=False, kind="stable").index
    ]
    if args.out:
        emit(cases, args)
    if args.junit:
        write_junit(args.junit, scores.attrs["title"], list(_junit_cases(scores, ranked, failed, gate)))
    if args.json:
        verdict = {
            "min_accuracy": args.min_accuracy,
            "passed": gate.passed,
            "failures": [*(gate.faults or gate.doubts)],
        }
        print(json.dumps(_plain(scores) | verdict, indent=2))
    else:
        _print(scores, ranked, args)
    if args.fail_on or gate.faults:
        print(f"flipmap: {gate}", file=sys.stderr)
    return gate.exit_code


def _junit_cases(
    scores: pd.DataFrame, cases: pd.DataFrame, failed: Mapping[tuple[str, str], str], gate: Gate
) -> Iterator[JUnitCase]:
    """A test for the whole suite and one for each category. Each lists its failing cases."""
    failing = _shown(cases[~cases["correct"]])
    for by, name, accuracy, count in scores.loc[
        scores["by"] != "label_source", ["by", "group", "accuracy", "n"]
    ].to_numpy():
        own = failing if by == "overall" else failing[failing["category"] == name]
        listed = [
            json.dumps(case.dropna().to_dict(), ensure_ascii=False)
            for _, case in own.head(_JUNIT_CASES).iterrows()
        ]
        more = [f"... and {len(own) - _JUNIT_CASES:,} more."] * (len(own) > _JUNIT_CASES)
        is_verdict = by == "overall" and not failed
        yield JUnitCase(
            group=by,
            name=name,
            status="failure" if (by, name) in failed else status_of(gate) if is_verdict else PASSED,
            message=failed.get((by, name), str(gate)),
            details="\n".join([f"Accuracy {accuracy:.4f} on {counted(count, 'case')}.", *listed, *more]),
        )


def _print(scores: pd.DataFrame, cases: pd.DataFrame, args: Args) -> None:
    if scores.attrs["trained_on"]:
        print(scores.attrs["trained_on"])
    if (
        scores.attrs["settings"].keys() & {"metric", "min_confidence", "unknown"}
        or "coverage" in scores.attrs["scorecard"].scores
    ):
        from flipmap.views.audit_text import scorecard_text

        print(scorecard_text(scores.attrs["scorecard"]))
    if args.baseline:
        scores = scores.drop(columns=["baseline_low", "baseline_high"])
        scores["regression"] = scores["regression"].map({True: "yes", False: "no"}).where(scores["p"].notna())
    print_table(scores, len(scores))
    if args.against:
        lists = {f"{change.capitalize()} by {args.against}": cases[change] for change in ("fixed", "broken")}
    elif args.baseline:
        lists = {"Broken since the baseline": cases["broken"]}
    else:
        lists = {"Failing cases": ~cases["correct"]}
    for title, chosen in lists.items():
        if args.against or chosen.any():
            print(f"\n{title}:")
            print_table(_shown(cases[chosen]), _EXAMPLES)


def _shown(cases: pd.DataFrame) -> pd.DataFrame:
    """A source matters only to a case that must keep its answer."""
    shown = cases.filter([*_SHOWN, "second_prediction", "baseline_prediction"]).astype(object)
    shown.loc[cases["label"].notna(), ["source_text", "source_pair"]] = None
    return shown


def _plain(scores: pd.DataFrame) -> dict[str, Any]:
    """The overall figures, with those of each group under `by_label_source` and `by_category`."""
    found: dict[str, Any] = {}
    for line in scores.to_dict("records"):
        figures = {
            "accuracy": line["accuracy"],
            "accuracy_n": line["n"],
            "accuracy_ci": [line["low"], line["high"]],
        }
        figures |= {name: line[name] for name in ("fixed", "broken") if name in line}
        if "p" in line and line["by"] != "label_source":
            figures |= {name: line[name] for name in ("p", "regression")}
        for other in ("second", "baseline"):
            if f"{other}_accuracy" in line:
                figures[f"{other}_accuracy"] = line[f"{other}_accuracy"]
                figures[f"{other}_accuracy_ci"] = [line[f"{other}_low"], line[f"{other}_high"]]
        if line["by"] == "overall":
            found |= figures
        else:
            found.setdefault(f"by_{line['by']}", {})[line["group"]] = figures
    return found
