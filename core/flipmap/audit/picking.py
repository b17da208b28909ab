"""The rows most worth labelling: those that the model is unsure of or that are new, unlike each other."""

from dataclasses import replace

import numpy as np
import pandas as pd

from flipmap.audit.audit_input import AuditInput, Mask
from flipmap.audit.checks.drift.timeline import timeline_of
from flipmap.audit.checks.drift.topics import new_topics

_CANDIDATES_PER_PICK = 5


def picks(audit: AuditInput, among: Mask, is_disputed: Mask, count: int) -> pd.DataFrame:
    """`text, pair, prediction, probability, reason`, by row number. No two rows have the same text.

    Disputed rows come first. Candidates are those with the smallest margins, and some of each new topic.
    """
    # A threshold can choose the less probable label. The margin is then negative, most of all at its edge.
    second, first = np.sort(audit.probabilities)[:, -2:].T
    rows = audit.dataset.frame[["text", "pair"]].assign(
        prediction=np.array(audit.predictions.names(audit.labels), object),
        probability=audit.confidence,
        reason="unsure" if audit.has_probabilities else "unlike the other picks",
        margin=audit.confidence - np.where(audit.confidence < first, first, second),
        source=audit.sources,
    )
    for name, rise in (
        new_topics(timeline_of(audit.dataset, audit.train, audit.encode)) if audit.train else ()
    ):
        rows.loc[rise.rows.index, "reason"] = name
        rows.loc[rise.rows.dropna(subset="vector").index[: count // 2 + 1], "margin"] = -1
    rows.loc[is_disputed, "reason"] = "the models disagree"
    chosen = rows[:0]
    for part in (rows[among & is_disputed], rows[among & ~is_disputed]):
        # Shuffled, since a model with bare labels has one margin for all.
        ranked = part.sample(frac=1, random_state=0).sort_values("margin").drop_duplicates("source")
        chosen = pd.concat([chosen, _spread(audit, ranked, count - len(chosen))])
    return chosen.drop(columns=["margin", "source"])


def _spread(audit: AuditInput, ranked: pd.DataFrame, count: int) -> pd.DataFrame:
    """Of the first rows, the one at the centre of each of `count` clusters."""
    from sklearn.cluster import KMeans

    if not 0 < count < len(ranked):
        return ranked[:count]
    candidates = audit.dataset.frame.loc[ranked.index[: count * _CANDIDATES_PER_PICK]]
    distances = KMeans(count, random_state=0).fit_transform(
        audit.encode(replace(audit.dataset, frame=candidates))
    )
    # Where two clusters have one nearest row, the first rows fill up.
    return ranked.iloc[np.sort(pd.unique(np.append(distances.argmin(axis=0), range(count)))[:count])]
