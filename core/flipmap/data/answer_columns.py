"""Columns that were made from a model's answers or from the labels, such as `prediction` and `correct`.

Rows that are wrong by definition are no weak slice. Such columns have any name, so their values decide too.
"""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flipmap.data.classes import label_key
from flipmap.records import Predictions

_ANSWER = re.compile(
    r"pred(s|icted|ictions?)?|yhat|prob(s|a|ability|abilities)?|conf(idence)?|logits?|loss|entropy|"
    r"(in)?correct|wrong|misclassified|truncated"
)
# Any other word makes the name one of another thing, such as `ocr_confidence` or `predicted_language`.
_BESIDE = re.compile(
    r"is|was|y|v|top|max|old|new|model|baseline|label|class|score|band|bin|bucket|level|file"
)
_OUTCOME = re.compile(
    r"true|false|yes|no|[yntfx01]|-1|ok|(in)?correct|right|wrong|error|hit|miss|(mis|no )?match|pass(ed)?|"
    r"fail(ed)?|[tf][pn]|(true|false) (positive|negative)|\W*"
)
# Adjusted Rand indices: of a second opinion on the labels, and of the same answers but for a few.
_ECHOES, _SAME = 0.15, 0.8
_LEAST_CORRELATION = 0.8
_FEW = 0.05


def answer_columns(
    cells: pd.DataFrame,
    labels: Collection[str],
    gold: NDArray[np.intp],
    answers: Predictions,
) -> set[str]:
    """Among the other columns of labelled rows. The answers are those of the model at hand."""
    from sklearn.metrics import adjusted_rand_score as alike

    predicted, probabilities = answers.chosen, answers.probabilities
    classes = {"", *map(label_key, labels)}
    columns = {str(name): values.map(label_key).reset_index(drop=True) for name, values in cells.items()}
    codes = {
        name: values.factorize()[0] for name, values in columns.items() if values.nunique() <= len(classes)
    }
    found = {name for name in columns if _is_answer_name(name, classes)}
    # Another annotator's labels count too: they would only show that disputed rows are hard.
    found |= {
        name
        for name, code in codes.items()
        if alike(predicted, code) > _SAME or (set(columns[name]) <= classes and alike(gold, code) > _ECHOES)
    }
    saved = [codes[name] for name in found.intersection(codes)]
    of_gold = probabilities[np.arange(len(gold)), gold]
    scores = pd.DataFrame(np.c_[probabilities, probabilities.max(axis=1), of_gold])
    for name, values in columns.items():
        numbers = pd.to_numeric(values.str.replace(",", ".").str.rstrip("% "), errors="coerce")
        is_outcome = all(map(_OUTCOME.fullmatch, set(values)))
        if (
            (numbers.nunique() > len(classes) and _is_score(numbers, scores, saved))
            or any(_follows_from(values, gold, earlier, 0) for earlier in saved)
            or (is_outcome and _follows_from(values, gold, predicted, _FEW))
        ):
            found.add(name)
    return found


def _is_answer_name(name: str, classes: Collection[str]) -> bool:
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][a-z]*", name)]
    rest = " ".join(word for word in words if not (_ANSWER.fullmatch(word) or _BESIDE.fullmatch(word)))
    return any(map(_ANSWER.fullmatch, words)) and rest in classes


def _is_score(numbers: pd.Series, scores: pd.DataFrame, saved: Sequence[NDArray[np.intp]]) -> bool:
    """It rises or falls with a score of this model, or fits the saved answers of another."""
    varied = scores.loc[:, scores.nunique() > 2]
    if (varied.rank().corrwith(numbers.rank()).abs() > _LEAST_CORRELATION).any():
        return True
    if not (saved and numbers.dropna().between(0, 1).all()):
        return False
    # The highest probability is at least an even share, and one above a half makes its class the answer.
    is_highest = numbers.min() >= 1 / (scores.shape[1] - 2)
    return bool(is_highest) or any(len(set(answers[numbers > 0.5])) == 1 for answers in saved)


def _follows_from(values: pd.Series, gold: NDArray[np.intp], answers: NDArray[np.intp], but: float) -> bool:
    """Whether the label and the answer tell each row's value, `but` for that share of them."""
    repeats = pd.DataFrame({"gold": gold, "answer": answers, "value": values}).value_counts()
    commonest = repeats.groupby(["gold", "answer"]).max()
    # A pair that comes once tells its row's value by chance, and any guess is right for the commonest value.
    unexplained = len(values) - commonest.sum()
    explained = commonest.sum() - max(values.value_counts().max(), len(commonest))
    return bool(explained > 0 and unexplained <= but * explained)
