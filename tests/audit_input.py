"""What a check is given, built without a workspace."""

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer

from flipmap.audit.audit_input import AuditInput
from flipmap.data import Dataset, load
from flipmap.models.classifier import Classifier
from flipmap.models.linear import train_linear
from flipmap.models.loading import load_classifier


def dataset(data):
    """From a Dataset, a name or path, a DataFrame, or a dict of columns."""
    if isinstance(data, Dataset):
        return data
    return load(pd.DataFrame(data) if isinstance(data, dict) else data)


class _Function:
    identity = "function"

    def __init__(self, function, labels):
        self.function, self.labels = function, tuple(labels)

    def probabilities(self, examples):
        return np.array([self.function(example) for example in examples], np.float32)


def classifier(function, labels=("negative", "positive")):
    """A model from a function of one Example that gives a probability for each label."""
    return Classifier(_Function(function, labels), "function")


def hashed_words(examples):
    """Vectors that need no encoder."""
    vectorizer = HashingVectorizer(n_features=256, alternate_sign=False)
    return vectorizer.transform([example.joined for example in examples]).toarray().astype(np.float32)


def audit_input(data, model=None, *, train=None, embed=hashed_words, **settings):
    """The model's labels must be the data's. With no model, a linear one is fitted to `train` or the data.

    `audit.classifier.calls` starts at 0, and counts the texts that checks ask about.
    """
    data, train = dataset(data), None if train is None else dataset(train)
    model = train_linear(train or data) if model is None else load_classifier(model)
    predictions, counted = model.classify(data.examples()), model.counted()
    settings.setdefault("encode", lambda rows: embed(rows.examples()))
    return AuditInput(data, counted, predictions, counted.classify, embed, train=train, **settings)
