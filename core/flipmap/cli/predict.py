"""`predict` and `explain`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from flipmap.cli import flags
from flipmap.cli.options import (
    Args,
)
from flipmap.cli.output import emit, print_table
from flipmap.cli.usage import command
from flipmap.run_settings import ATTRIBUTIONS
from flipmap.wording import counted

if TYPE_CHECKING:
    import pandas as pd

    from flipmap.workspace import Workspace

_PAIRS_SHOWN = 5


@command(
    "predict",
    flags.DATA,
    flags.MODEL,
    flags.POLICY,
    "--fresh  do not reuse stored predictions",
    flags.CLUSTER,
    flags.OUT,
)
def _predict(args: Args, workspace: Workspace) -> None:
    """Classify every row."""
    table = args.call(workspace.predict)
    emit(table, args, show=["row", "text", "pair", "label", "prediction", "probability", "truncated"])
    if handed_off := table["prediction"].isna().sum():
        print(f"\nThe model hands off {handed_off:,} of {counted(len(table), 'row')}: it gives no answer.")
    _print_scores(table)


def _print_scores(table: pd.DataFrame) -> None:
    """Nothing where the labels are missing, or are those of another task."""
    from flipmap.stats.confusion import confusion
    from flipmap.views.audit_text import scorecard_text

    rows, card = table[table["label"].notna()], table.attrs.get("scorecard")
    if card is None or "accuracy" not in card.scores:
        return
    which = " that it answered" * bool(rows["prediction"].isna().any())
    rows = rows[rows["prediction"].notna()]
    unseen = rows[~rows["row"].isin(table.attrs["trained_on"])]
    if unseen.empty:
        scored = f"{counted(len(rows), 'row')} that the model was trained on: expect less on new rows"
    else:
        scored = counted(len(unseen), "labelled row") + which
        if len(unseen) < len(rows):
            scored += f", without the {len(rows) - len(unseen):,} that the model was trained on"
        rows = unseen
    found = confusion(rows["label"], rows["prediction"], [])
    others = dict(card.scores)
    accuracy, macro_f1 = others.pop("accuracy").mean, others.pop("macro_f1").mean
    print(f"\nAccuracy {accuracy:.1%} and macro F1 {macro_f1:.1%}, on {scored}.")
    print(scorecard_text(replace(card, scores=others)).lstrip("\n"))
    if len(pairs := found.pairs.head(_PAIRS_SHOWN)):
        print("Most confused:")
        shares = pairs["share"].map("{:.0%}".format)
        print_table(pairs.drop(columns="share").assign(**{"of the label's rows": shares}))


@command(
    "explain",
    flags.DATA,
    flags.MODEL,
    f"--by {{{','.join(ATTRIBUTIONS)}}}  [default: saliency]",
    flags.SEED,
    flags.OUT,
)
def _explain(args: Args, workspace: Workspace) -> None:
    """Score each word's importance to the prediction."""
    emit(args.call(workspace.explain), args, show=["row", "field", "start", "end", "word", "score"])
