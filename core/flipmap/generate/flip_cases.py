"""A run's flips as labelled cases, for a suite or for training, less those that cannot be trusted."""

from dataclasses import dataclass, replace

import pandas as pd

from flipmap.errors import OPTION
from flipmap.generate.metrics.summary import edited
from flipmap.wording import counted


@dataclass(frozen=True)
class Trust:
    """What the user asked to keep, of the flips that are left out by default."""

    keep_garbled: bool = False
    trust_judge: bool = False


@dataclass(frozen=True, eq=False)
class FlipCases:
    """`left_out` counts the other flips by the first reason that applies to each."""

    cases: pd.DataFrame
    left_out: dict[str, int]

    def notes(self, name: str) -> list[str]:
        """A sentence on the flips that were left out, if any were."""
        if not (count := sum(self.left_out.values())):
            return []
        reasons = "; ".join(f"{n:,} {reason}" for reason, n in self.left_out.items() if n)
        return [f"{name}: left out {count:,} of {counted(count + len(self.cases), 'flip')}: {reasons}."]


def all_flips(results: pd.DataFrame, trust: Trust) -> FlipCases:
    """Labelled with their target, whatever their verdict."""
    return _trusted(results[results["flipped"]], replace(trust, trust_judge=True), {})


def meaning_changed(results: pd.DataFrame, trust: Trust) -> FlipCases:
    """The flips that really have their target label."""
    return _trusted(results[results["flipped"] & results["verdict"].eq("meaning_changed")], trust, {})


def settled(results: pd.DataFrame, trust: Trust) -> FlipCases:
    """The flips whose true label a verdict settles.

    A fooled model's edit kept its row's meaning, which is known only where the model had the gold label.
    """
    flips = results[results["flipped"]]
    fooled = flips["verdict"].eq("model_fooled")
    is_wrong = flips["original_correct"].isin([False]) & flips["verdict"].ne("meaning_changed")
    reasons = {
        "with no verdict": flips["verdict"].isna(),
        "whose original the model had wrong": is_wrong,
        "unclear": flips["verdict"].eq("unclear"),
        "that fooled the model on a text with no gold label": fooled & flips["original_correct"].isna(),
    }
    return _trusted(flips, trust, reasons, fooled)


def _trusted(
    flips: pd.DataFrame, trust: Trust, reasons: dict[str, pd.Series], keeps_gold: pd.Series | bool = False
) -> FlipCases:
    """The flips to which no reason applies. Their label is the target, except where one `keeps_gold`."""
    examples, has_gold = edited(flips), pd.Series(keeps_gold, flips.index, bool)
    confirmed = flips["verdict_source"].eq("person") & (flips["verdict"].eq("meaning_changed") | has_gold)
    columns = {
        "text": [example.text for example in examples],
        "pair": [example.pair for example in examples],
        "label": flips["target_label"].mask(has_gold, flips["label"]),
        "category": flips["verdict"],
        "label_source": confirmed.map({True: "person", False: "model"}),
        "source_row": flips["row"],
        "source_text": flips["text"],
        "source_pair": flips["pair"],
    }
    if not trust.keep_garbled:
        reasons[f"garbled ({OPTION.keep_garbled} keeps them)"] = flips["garbled"]
    if not trust.trust_judge:
        weak = f"with the verdict of a judge that failed its check ({OPTION.trust_judge} keeps them)"
        reasons[weak] = flips["weak_judge"]
    cases, left_out = pd.DataFrame(columns, flips.index, dtype=object), {}
    for reason, applies in reasons.items():
        left_out[reason] = int(applies[cases.index].sum())
        cases = cases[~applies[cases.index]]
    return FlipCases(cases, left_out)
