"""A run's flips as labelled cases, for a suite or for training, less those that cannot be trusted."""

from dataclasses import dataclass

import pandas as pd

from flipmap.errors import OPTION
from flipmap.generate.metrics.summary import edited
from flipmap.wording import counted

_GARBLED = f"garbled ({OPTION.keep_garbled} keeps them)"
_WEAK_JUDGE = f"with the verdict of a judge that failed its check ({OPTION.trust_judge} keeps them)"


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
    flips = results[results["flipped"]]
    return _without(_cases(flips), {_GARBLED: flips["garbled"] & (not trust.keep_garbled)})


def meaning_changed(results: pd.DataFrame, trust: Trust) -> FlipCases:
    """The flips that really have their target label."""
    flips = results[results["flipped"] & results["verdict"].eq("meaning_changed")]
    return _without(_cases(flips), _untrusted(flips, trust))


def settled(results: pd.DataFrame, trust: Trust) -> FlipCases:
    """The flips whose true label a verdict settles.

    A fooled model's edit kept its row's meaning, which is known only where the model had the gold label.
    """
    flips = results[results["flipped"]]
    fooled, cases = flips["verdict"].eq("model_fooled"), _cases(flips)
    is_wrong = flips["original_correct"].isin([False]) & flips["verdict"].ne("meaning_changed")
    reasons = {
        "with no verdict": flips["verdict"].isna(),
        "whose original the model had wrong": is_wrong,
        "unclear": flips["verdict"].eq("unclear"),
        "that fooled the model on a text with no gold label": fooled & flips["original_correct"].isna(),
    }
    cases.loc[fooled, "label"] = flips["label"][fooled]
    cases.loc[fooled & flips["verdict_source"].eq("person"), "label_source"] = "person"
    return _without(cases, reasons | _untrusted(flips, trust))


def _untrusted(flips: pd.DataFrame, trust: Trust) -> dict[str, pd.Series]:
    return {
        _GARBLED: flips["garbled"] & (not trust.keep_garbled),
        _WEAK_JUDGE: flips["weak_judge"] & (not trust.trust_judge),
    }


def _without(cases: pd.DataFrame, reasons: dict[str, pd.Series]) -> FlipCases:
    kept, left_out = pd.Series(True, cases.index), {}
    for reason, applies in reasons.items():
        left_out[reason] = int((kept & applies).sum())
        kept &= ~applies
    return FlipCases(cases[kept], left_out)


def _cases(flips: pd.DataFrame) -> pd.DataFrame:
    """Labelled with their target, which a person has confirmed only if they said that the meaning changed."""
    examples = edited(flips)
    confirmed = flips["verdict_source"].eq("person") & flips["verdict"].eq("meaning_changed")
    columns = {
        "text": [example.text for example in examples],
        "pair": [example.pair for example in examples],
        "label": flips["target_label"],
        "category": flips["verdict"],
        "label_source": confirmed.map({True: "person", False: "model"}),
        "source_row": flips["row"],
        "source_text": flips["text"],
        "source_pair": flips["pair"],
    }
    return pd.DataFrame(columns, flips.index, dtype=object)
