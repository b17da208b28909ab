"""`runs` and `export`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from flipmap.cli import flags
from flipmap.cli.options import (
    Args,
)
from flipmap.cli.output import emit, print_text
from flipmap.cli.usage import command
from flipmap.errors import logger

if TYPE_CHECKING:
    import pandas as pd

    from flipmap.workspace import Workspace

_SHOWN = ["row", "original", "counterfactual", "original_label", "target_label", "flipped", "distance"]


def emit_rows(rows: pd.DataFrame, args: Args) -> None:
    """A run's rows, and on standard error what they come to."""
    emit_results(rows, args, [*_SHOWN, "kinds", "verdict", "status"])
    if "run" in rows.attrs:
        for line in _summary(rows):
            print_text(line, sys.stderr)


def emit_results(rows: pd.DataFrame, args: Args, show: list[str]) -> None:
    """In a terminal, a garbled text bears its mark, and `original` is the field that was edited."""
    if not args.out:
        texts = rows["counterfactual"].astype(object)
        rows = rows.assign(
            original=rows["text"].where(rows["edited_field"] == "text", rows["pair"]),
            counterfactual=texts.mask(rows["garbled"], "[garbled] " + texts.fillna("")),
        )
    emit(rows, args, show)


def _summary(rows: pd.DataFrame) -> Iterator[str]:
    from flipmap.generate.metrics.run_summary import RunSummary

    summary = RunSummary.of(rows)
    verdicts = "".join(f"; {n:,} {name}" for name, n in rows["verdict"].value_counts().items())
    yield f"{rows.attrs['run']}: {summary.outcome}{verdicts}."
    yield from summary.notes
    if summary.kinds:
        yield summary.kinds_sentence
    if summary.changes:
        yield f"{summary.changes_caption}:"
    for change in summary.changes:
        yield f"{change.flips:5,}  {change.description}  ({change.original_label} to {change.new_label})"


@command("runs", "run_id [RUN]  a run's id or name", flags.OUT)
def _runs(args: Args, workspace: Workspace) -> None:
    """List the runs, or show all the settings of one."""
    runs = workspace.runs()
    if args.run_id:
        run = workspace.run(args.run_id)
        if not args.out:
            print(json.dumps(asdict(run), indent=2, default=str))
            return
        runs = runs[runs["id"] == run.id]
    emit(
        runs,
        args,
        show=["id", "name", "status", "model", "rows", "flip_rate", "distance", "bytes", "stale"],
        rows=None,
    )


@command("export", flags.RUN, "--candidates  every try, and not only the winners", flags.OUT)
def _export(args: Args, workspace: Workspace) -> None:
    """Write out a run's counterfactuals."""
    run = workspace.run(args.run_id)
    if not run.finished:
        logger.warning(
            f"{run.id} has {run.done:,} of its {run.total:,} rows. `flipmap resume {run.id}` finishes it."
        )
    emit_rows(workspace.export(run, candidates=args.candidates), args)
