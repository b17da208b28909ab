"""TF-IDF and logistic regression: quick to train, and a model whose reasons are known."""

import functools
from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

from flipmap import data as datasets
from flipmap.data.dataset import Dataset, examples_in
from flipmap.errors import DataError
from flipmap.language import tokens
from flipmap.models.cache import cached
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.fingerprint import fingerprint
from flipmap.models.kinds import Context
from flipmap.records import Example


class LinearModel:
    """Each field has its own words. The labels are sorted."""

    is_fingerprinted = True
    kept = None

    def __init__(self, examples: Sequence[Example], labels: Sequence[str]) -> None:
        self._is_pair = examples[0].pair is not None
        fields = [
            make_pipeline(
                FunctionTransformer(_part, kw_args={"position": position}),
                TfidfVectorizer(analyzer=_terms, sublinear_tf=True),
            )
            for position in range(len(examples[0].fields))
        ]
        self.estimator = make_pipeline(make_union(*fields), LogisticRegression(C=10, max_iter=1000))
        self.estimator.fit(self.features(examples), labels)
        self.labels = tuple(map(str, self.estimator.classes_))
        self.identity = f"linear:{fingerprint(examples, labels)}"

    def probabilities(self, examples: Sequence[Example]) -> Floats:
        return np.asarray(self.estimator.predict_proba(self.features(examples)), np.float32)

    def features(self, examples: Sequence[Example]) -> Sequence[str | tuple[str, str]]:
        return [(e.text, e.get("pair")) if self._is_pair else e.joined for e in examples]


# Saved pipelines refer to these two by name.
def _part(rows: Sequence[str | Sequence[str]], position: int) -> list[str]:
    return [row if isinstance(row, str) else row[position] for row in rows]


def _terms(text: str) -> list[str]:
    return [token for token in tokens(text.lower()) if token[0].isalnum()]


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
