"""The gold labels that look wrong: a map's `looks_mislabelled`, and the list of the `labels` check."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flipmap.data.classes import label_positions
from flipmap.data.dataset import Dataset
from flipmap.errors import Unavailable, logger
from flipmap.maps.dcc import agreement
from flipmap.maps.label_noise import MODEL, Noise, Scores, fit_noise
from flipmap.maps.second_opinions import vector_scores, word_scores
from flipmap.models.classifier import Floats

FEWEST_ROWS, _MOST_ROWS = 50, 10_000
# Encoding more would take minutes, and vectors add little to the words of long texts.
_MOST_ENCODED_CHARACTERS = 1_000_000
# Few labels have many rows each, so vectors help only in small data whose words predict poorly.
_FEW_LABELS, _MOST_ENCODED_OF_FEW_LABELS = 3, 50_000
# The least chance that a listed label is wrong.
_DOUBT = 0.75
# Of the list, this share may be expected to be right labels, over the number of labels up to ten. The more
# labels there are, the more of the hard rows pass for wrong ones.
_MISTAKES, _MANY_LABELS = 0.1, 10
_FEWEST_WRONG = _FEWEST_OF_A_LABEL = 3
# A likelihood ratio statistic, which chance passes about once in 80 times.
_EVIDENCE = 5
_HINT = 1  # Below this by the words, vectors have not been seen to bring it up to `_EVIDENCE`.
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


@functools.lru_cache(4)
def plain_texts(dataset: Dataset) -> pd.Series:
    """Each row without its case, spacing and last full stop. Other marks can carry the meaning."""
    texts = [
        "\n".join(" ".join(example.get(field).casefold().split()).rstrip(".! ") for field in example.fields)
        for example in dataset.examples()
    ]
    return pd.Series(texts, dtype=object)


def review_labels(
    dataset: Dataset,
    labels: Sequence[str],
    probabilities: Floats | None,
    encode: Callable[[Dataset], Floats],
    seed: int = 0,
) -> LabelReview | None:
    """Compare the gold labels with a model's probabilities, and with the other rows' words and vectors.

    None where there are too few rows, or nothing predicts the labels well enough to judge them.
    """
    from sklearn.metrics import cohen_kappa_score

    codes = label_positions(labels, dataset.frame["label"])
    # One row of each text. Copies with different labels are a conflict, which is reported apart.
    table = pd.DataFrame({"text": plain_texts(dataset), "gold": codes})[codes >= 0].drop_duplicates()
    table = table.drop_duplicates("text", keep=False).sample(frac=1, random_state=seed)[:_MOST_ROWS]
    # The other rows cannot speak for a label that hardly any of them has.
    table = table[table["gold"].map(table["gold"].value_counts()) >= _FEWEST_OF_A_LABEL]
    rows, gold = table.index.to_numpy(), table["gold"].to_numpy()
    if len(rows) < FEWEST_ROWS or not np.ptp(gold):
        return None
    reviewed, given = replace(dataset, frame=dataset.frame.iloc[rows]), np.eye(len(labels), dtype="f4")[gold]
    of_rows = {"the other rows' words": word_scores(reviewed.examples(), given)}

    def review(predictors: dict[str, Scores]) -> LabelReview | None:
        able = {
            name: scores
            for name, scores in predictors.items()
            if cohen_kappa_score(gold, scores.argmax(axis=1)) >= _LEAST_KAPPA
        }
        noise = fit_noise(able, gold) if able else None
        if not noise or noise.consensus.max(axis=1).mean() < _LEAST_CONFIDENCE:
            return None
        order = np.argsort(-noise.doubt)
        doubts = noise.doubt[order]
        is_affordable = (1 - doubts - _MISTAKES / min(len(labels), _MANY_LABELS)).cumsum() <= 0
        is_affordable[:_FEWEST_WRONG] = True
        doubted = order[(doubts >= _DOUBT) & is_affordable]
        unanimous = np.all([scores.argmax(axis=1) != gold for scores in able.values()], axis=0)
        wrong = doubted[(unanimous & ~(agreement(reviewed).to_numpy() > 0.5))[doubted]]
        fewest = max(_FEWEST_WRONG, _LEAST_UNANIMOUS * len(doubted))
        is_shown = noise.evidence >= _EVIDENCE and len(wrong) >= fewest
        return LabelReview(rows, gold, noise, wrong if is_shown else wrong[:0], tuple(able))

    def with_model() -> LabelReview | None:
        if probabilities is None:
            return review(of_rows)
        scores = np.log(probabilities[rows].clip(1e-9))
        both = review({MODEL: scores} | of_rows)
        # A model agrees with the labels that it was trained on, wrong or not.
        if (scores.argmax(axis=1) == gold).mean() >= _MEMORISED and not (both and both.wrong.size):
            alone = review(of_rows)
            return max(both, alone, key=lambda one: (one.wrong.size, one.noise.evidence) if one else (-1, 0))
        return both

    by_words = with_model()
    has_few_labels = len(labels) <= _FEW_LABELS
    is_settled = by_words and (has_few_labels or by_words.noise.evidence < _HINT)
    most = _MOST_ENCODED_OF_FEW_LABELS if has_few_labels else _MOST_ENCODED_CHARACTERS
    # One vector of two texts says little of how they relate.
    if is_settled or dataset.is_pair or table["text"].str.len().sum() > most:
        return by_words
    try:
        of_rows["their sentence vectors"] = vector_scores(encode(reviewed), given)
    except Unavailable as error:
        logger.warning(f"With no sentence encoder, fewer wrong labels are found. {error.template}")
        return by_words
    return with_model()
