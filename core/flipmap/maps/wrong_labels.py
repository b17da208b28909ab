"""The gold labels that look wrong: a map's `looks_mislabelled`, and the list of the `labels` check."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flipmap.data.dataset import Dataset
from flipmap.maps.data_map import DataMap
from flipmap.maps.dcc import agreement
from flipmap.maps.label_noise import Noise, Scores, fit_noise, word_scores
from flipmap.models.classifier import Floats

FEWEST_ROWS, _MOST_ROWS = 50, 10_000
# Each listed label is more likely wrong than right, and this share of the list is expected to be.
_DOUBT, _PRECISION = 0.5, 0.85
_FEWEST_WRONG = 3
# Likelihood ratio statistics by the number of predictors: p = 0.025 for two, and 0.005 for one alone.
_EVIDENCE = {2: 3.84, 1: 6.63}
# Predictors with a lower kappa, or seldom confident, cannot show where disagreement levels off.
_LEAST_KAPPA, _LEAST_CONFIDENCE = 0.3, 0.75
# Where fewer of the doubts are shared by the predictors, they are one predictor's own errors.
_LEAST_UNANIMOUS = 0.6
_MEMORISED = 0.97


@dataclass(frozen=True, eq=False)
class LabelReview:
    """`rows` are the positions in the dataset that were reviewed. The other arrays follow them."""

    rows: NDArray[np.intp]
    gold: NDArray[np.intp]
    noise: Noise
    wrong: NDArray[np.intp]
    """Positions in `rows`, the surest first."""
    predictors: tuple[str, ...]


def plain_texts(dataset: Dataset) -> pd.Series:
    """Each row without its case, spacing and last full stop. Other marks can carry the meaning."""
    texts = [
        "\n".join(" ".join(example.get(field).casefold().split()).rstrip(".! ") for field in example.fields)
        for example in dataset.examples()
    ]
    return pd.Series(texts, dtype=object)


def review_labels(
    dataset: Dataset, labels: Sequence[str], probabilities: Floats | None, seed: int = 0
) -> LabelReview | None:
    """Compare the gold labels with a model's probabilities, and with word counts from the other rows.

    None where there are too few rows, or neither predicts the labels well enough to judge them.
    """
    codes = pd.Index(labels).get_indexer(pd.Index(dataset.frame["label"]))
    # One row of each text. Copies with different labels are a conflict, which is reported apart.
    table = pd.DataFrame({"text": plain_texts(dataset), "gold": codes})[codes >= 0].drop_duplicates()
    distinct = table.drop_duplicates("text", keep=False).index.to_numpy()
    rows = np.random.default_rng(seed).permutation(distinct)[:_MOST_ROWS]
    if len(rows) < FEWEST_ROWS or not np.ptp(gold := codes[rows]):
        return None
    examples = dataset.examples()
    words = word_scores([examples[row] for row in rows], gold, len(labels))
    vouched = (agreement(dataset) > 0.5).to_numpy()[rows]

    def review(predictors: dict[str, Scores]) -> LabelReview | None:
        from sklearn.metrics import cohen_kappa_score

        able = {
            name: scores
            for name, scores in (predictors | {"word counts from the other rows": words}).items()
            if cohen_kappa_score(gold, scores.argmax(axis=1)) >= _LEAST_KAPPA
        }
        noise = fit_noise(list(able.values()), gold, words) if able else None
        if not noise or noise.consensus.max(axis=1).mean() < _LEAST_CONFIDENCE:
            return None
        order = np.argsort(-noise.doubt)
        doubts = noise.doubt[order]
        doubted = order[(doubts >= _DOUBT) & (doubts.cumsum() >= _PRECISION * np.arange(1, len(rows) + 1))]
        unanimous = np.all([scores.argmax(axis=1) != gold for scores in able.values()], axis=0)
        wrong = doubted[(unanimous & ~vouched)[doubted]]
        fewest = max(_FEWEST_WRONG, _LEAST_UNANIMOUS * len(doubted))
        is_shown = noise.evidence >= _EVIDENCE[len(able)] and len(wrong) >= fewest
        return LabelReview(rows, gold, noise, wrong if is_shown else wrong[:0], tuple(able))

    if probabilities is None:
        return review({})
    scores = np.log(probabilities[rows].astype(np.float64).clip(1e-9))
    both = review({"the model": scores})
    # A model agrees with the labels that it was trained on, wrong or not.
    if (scores.argmax(axis=1) == gold).mean() >= _MEMORISED and not (both and both.wrong.size):
        alone = review({})
        return alone if alone and alone.wrong.size else both
    return both


@functools.lru_cache(4)
def mislabelled_rows(data_map: DataMap) -> list[int]:
    record, dataset, dynamics = data_map.record, data_map.labelled, data_map.dynamics
    # A map with no model has only its checkpoints' opinion.
    probabilities = dynamics.predicted if record.model_labels else dynamics.probabilities.mean(axis=0)
    mapped = replace(dataset, frame=dataset.frame.loc[dynamics.rows])
    review = review_labels(mapped, record.model_labels or record.labels, probabilities)
    return dynamics.rows[review.rows[review.wrong]].tolist() if review else []
