"""Character n-grams beside the model's own features. They see through typos, capitals and word forms."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from flipmap.models.refitting import unfitted
from flipmap.repair.problem import NoRemedy, Problem, Remedy
from flipmap.repair.remedies.pipelines import NOISE, adding, parts_of
from flipmap.training.remembered import Remembered

# A linear model has a weight for each feature and label, and its time to fit goes with their number.
_MOST_FEATURES, _MOST_WEIGHTS = 30_000, 1_000_000
_BYTES_PER_CHARACTER = 120


def changes(problem: Problem) -> Iterator[Remedy]:
    if any(
        getattr(part, "analyzer", "") in ("char", "char_wb") for part in parts_of(unfitted(problem.estimator))
    ):
        raise NoRemedy("The model has them already.")
    vectorizer = TfidfVectorizer(
        analyzer="char_wb",
        ngram_range=(2, 5),
        min_df=2,
        max_features=min(_MOST_FEATURES, _MOST_WEIGHTS // len(problem.own.labels)),
        sublinear_tf=True,
        dtype=np.float32,
    )
    step = Remembered(vectorizer.transform, sparse.vstack, saved_as=vectorizer)
    add = adding("ngrams", problem, step)
    texts = [NOISE.sub(" ", row.example.joined) for row in problem.fit_rows]
    step.known_.update(zip(texts, vectorizer.fit_transform(texts), strict=True))
    yield Remedy(
        "ngrams", of_estimator=add, memory=lambda row: _BYTES_PER_CHARACTER * len(row.example.joined)
    )
