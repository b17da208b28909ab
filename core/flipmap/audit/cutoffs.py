"""Choosing a cut-off: a label's threshold for the best F1, or a least confidence with a guarantee."""

from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any, Unpack

import numpy as np
import pandas as pd

from flipmap.audit.audit_input import UNLABELLED, AuditInput
from flipmap.audit.inputs import AuditInputs
from flipmap.catalog.policies import Policies, refuse_slips
from flipmap.catalog.policy_options import DataAndPolicy
from flipmap.catalog.sources import Data
from flipmap.errors import OPTION, DataError, UsageError, logger
from flipmap.models.kinds import ModelSpec
from flipmap.records import HANDED_OFF, Progress, no_progress
from flipmap.wording import counted

CONFIDENCE = 0.9
# Fresh rows are a sample too. For as many of them as there are here, the margin is wider by the root of 2.
_TAIL = NormalDist().cdf(-NormalDist().inv_cdf(CONFIDENCE) * 2**0.5)
_MOST_CUTOFFS = 500
_FEWEST_ROWS = 20


@dataclass(eq=False)
class Cutoffs:
    _policies: Policies
    _inputs: AuditInputs

    def threshold(
        self,
        data: Data,
        model: ModelSpec,
        *,
        min_precision: float | None = None,
        progress: Progress = no_progress,
        **options: Unpack[DataAndPolicy],
    ) -> pd.DataFrame:
        """A row for each cut-off tried: `threshold, coverage, precision, precision_low, recall, f1, chosen`.

        With `metric="f1:LABEL"` it is that label's threshold with the best F1. With `min_precision` it is the
        lowest confidence at which the answered rows are right that often, with 90% confidence, on fresh rows.
        `attrs["setting"]` has the keyword that applies it, and is empty where no cut-off will do.
        """
        dataset, policy = self._policies.read(data, options, progress)
        by_f1 = min_precision is None
        if (by_f1 and not (policy.metric or "").startswith("f1:")) or (not by_f1 and options.get("metric")):
            raise UsageError(f"Give either {OPTION.metric} f1:LABEL or {OPTION.min_precision}.")
        if min_precision is not None and not 0 < min_precision < 1:
            raise UsageError(f"{OPTION.min_precision} is a share such as 0.95, and not {min_precision}.")
        (classifier,), policy = self._inputs.models(dataset, policy, model)
        refuse_slips(policy, dataset, [classifier])
        if not classifier.gives_probabilities:
            raise UsageError(f"A cut-off needs probabilities, and {classifier.name} gives bare labels.")
        policy = policy if by_f1 else replace(policy, min_confidence=None)
        audit = self._inputs.make(dataset, classifier, policy, progress=progress)
        rows = _fresh_rows(audit)
        gold = audit.scored_gold[rows]
        if min_precision is None:
            label = audit.labels.index(policy.named_label)
            table = curve(audit.probabilities[rows, label], gold == label, (gold == label).sum()).assign(
                coverage=1.0
            )
            best = int(table["f1"].argmax()) if label in gold else None
        else:
            confidence = np.where(audit.predicted == HANDED_OFF, -1, audit.confidence)[rows]
            table = curve(confidence, gold == audit.predicted[rows], (gold < len(audit.labels)).sum())
            best = lowest_safe(table, min_precision)
        table["chosen"] = table.index == best
        cutoff = None if best is None else float(table["threshold"][best])
        setting = {"threshold": {policy.named_label: cutoff}} if by_f1 else {"min_confidence": cutoff}
        table.attrs = {"setting": {} if best is None else setting, "rows": len(rows)}
        return table


def _fresh_rows(audit: AuditInput) -> Any:
    """One labelled row for each text. On its training rows a model is too sure, so those are left out."""
    usable = (audit.scored_gold != UNLABELLED) & ~audit.trained_on
    rows = np.flatnonzero(usable)[np.unique(audit.sources[usable], return_index=True)[1]]
    if len(rows) < _FEWEST_ROWS:
        raise DataError(
            f"A cut-off needs {_FEWEST_ROWS} different labelled rows that the model was not trained on, and "
            f"{audit.dataset.name} has {len(rows)}."
        )
    if audit.trained_on.any():
        seen = counted(audit.trained_on.sum(), "row")
        logger.warning(f"This leaves out {seen} that the model was trained on.")
    return rows


def curve(scores: Any, is_right: Any, wanted: int) -> pd.DataFrame:
    """A row counts from its score on, and `wanted` is how many right ones there could be. Lowest first."""
    from scipy.stats import beta

    scores = scores.astype(float)
    ranked = np.unique(scores[scores >= 0])
    tried = ranked[np.linspace(0, len(ranked) - 1, min(len(ranked), _MOST_CUTOFFS)).astype(int)]
    # Short enough to type, but a transformer's scores crowd near 0 and 1.
    scale = 10.0 ** (3 - np.floor(np.log10(np.minimum(tried, 1 - tried).clip(1e-6))) - 1)
    cutoffs = np.unique(np.floor(tried * scale) / scale)
    taken, right = (
        len(some) - np.searchsorted(np.sort(some), cutoffs.astype(np.float32))
        for some in (scores, scores[is_right])
    )
    return pd.DataFrame(
        {
            "threshold": cutoffs,
            "coverage": taken / len(scores),
            "precision": right / taken,
            "precision_low": np.nan_to_num(beta.ppf(_TAIL, right, taken - right + 1)),
            "recall": right / max(wanted, 1),
            "f1": 2 * right / (taken + wanted),
        }
    )


def lowest_safe(table: pd.DataFrame, least: float) -> int | None:
    """From the surest cut-off downwards, the last one before the bound first fails."""
    holds = table["precision_low"].to_numpy() >= least
    if not holds.any():
        return None
    return int(np.flatnonzero(~holds[: table["precision_low"].argmax()]).max(initial=-1)) + 1
