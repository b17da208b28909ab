"""TF-IDF and logistic regression: quick to train, and a model whose reasons are known."""

import functools
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from flipmap import data as datasets
from flipmap.data.dataset import Dataset, examples_in
from flipmap.errors import DataError
from flipmap.language.words import UNSPACED
from flipmap.models.cache import cached
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.fingerprint import fingerprint
from flipmap.models.kinds import Context
from flipmap.records import Example

_WORD = rf"(?=\w)[{UNSPACED}]|(?<![^\W{UNSPACED}])(?!_)[^\W{UNSPACED}]+"


class LinearModel:
    """Each field has its own words. The labels are sorted."""

    is_fingerprinted = True
    kept = None

    def __init__(self, examples: Sequence[Example], labels: Sequence[str]) -> None:
        self._is_pair = examples[0].pair is not None
        # Of scikit-learn's own parts, so that a repaired one loads where Flipmap is not installed.
        words = TfidfVectorizer(token_pattern=_WORD, sublinear_tf=True)
        fields = make_column_transformer((words, 0), (words, 1), sparse_threshold=1)
        steps = [FunctionTransformer(pd.DataFrame), fields] if self._is_pair else [words]
        self.estimator = make_pipeline(*steps, LogisticRegression(C=10, max_iter=1000))
        self.estimator.fit(self.features(examples), labels)
        self.labels = tuple(map(str, self.estimator.classes_))
        self.identity = f"linear:{fingerprint(examples, labels)}"

    def probabilities(self, examples: Sequence[Example]) -> Floats:
        return np.asarray(self.estimator.predict_proba(self.features(examples)), np.float32)

    def features(self, examples: Sequence[Example]) -> Sequence[str | tuple[str, str]]:
        return [(e.text, e.get("pair")) if self._is_pair else e.joined for e in examples]


# Pipelines in older workspaces refer to these two by name.
def _part(rows: Sequence[str | Sequence[str]], position: int) -> list[str]:
    return [row if isinstance(row, str) else row[position] for row in rows]


def _terms(text: str) -> list[str]:
    return re.findall(_WORD, text.lower())


def load(name: str, context: Context) -> Classifier:
    rows = (context.read or datasets.load)(name.partition(":")[2])
    key, reverse = (name, rows.version, _labels_key(rows)), name.startswith("linear-reversed")
    return cached(key, lambda: Classifier(train_linear(rows, reverse=reverse).model, name))


@functools.lru_cache(8)
def _labels_key(rows: Dataset) -> int:
    """Corrections and samples leave the version as it is."""
    return hash(tuple(rows.frame["label"].dropna().items()))


def train_linear(dataset: Dataset, *, reverse: bool = False) -> Classifier:
    """Train on the labelled rows. `reverse` gives every row the next class's label: two classes swap."""
    rows = dataset.frame.dropna(subset="label")
    examples, labels = examples_in(rows), list(rows["label"])
    classes = sorted(set(labels))
    if len(classes) < 2:
        raise DataError(f"A linear model needs two labels or more, and {dataset.name} has {len(classes)}.")
    if not all(any(_terms(e.get(field)) for e in examples) for field in examples[0].fields):
        raise DataError(f"A linear model needs words, and a text column of {dataset.name} has none.")
    if reverse:
        swap = dict(zip(classes, [*classes[1:], classes[0]], strict=True))
        labels = [swap[label] for label in labels]
    return Classifier(LinearModel(examples, labels), f"linear{'-reversed' * reverse}:{dataset.name}")
