"""Finding the parts of a user's scikit-learn model, and adding features beside its own."""

import functools
import re
from collections.abc import Callable
from typing import Any

import pandas as pd
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from flipmap.models.abilities import Refittable
from flipmap.models.refitting import unfitted
from flipmap.repair.problem import NoRemedy, Problem

NOISE = re.compile(r"</?[A-Za-z][^<>]*>|&#?\w+;|\*\*|https?://\S+")
"""Markup and links. A model that counts words passes over them, and so must the features that it gains."""

_PROBED_ROWS = 200
_MOST_CHARACTERS = 12_000_000


def parts_of(estimator: Any) -> list[Any]:
    """It, and every estimator inside it, the outer ones first."""
    return [part for part in (estimator, *estimator.get_params().values()) if hasattr(part, "get_params")]


def pipeline_in(estimator: Any) -> Any:
    """The steps that lead to its classifier, inside any threshold or calibration."""
    for part in parts_of(estimator):
        if isinstance(part, Pipeline) and len(part) > 1 and is_classifier(part):
            return part
    raise NoRemedy("It needs a scikit-learn Pipeline, from the texts to a classifier.")


def adding(name: str, problem: Problem, *steps: Any) -> Callable[[Any], None]:
    """What gives a pipeline these steps' features of each text that it reads. Its input stays the same."""
    own = pipeline_in(unfitted(problem.estimator))
    if any(key.endswith(f"__{name}") for key in own.get_params()):
        raise NoRemedy("The model has them already.")
    if sum(len(row.example.joined) for row in problem.rows) > _MOST_CHARACTERS:
        raise NoRemedy("So much text would take too much time and memory.")
    plain = functools.partial(map, functools.partial(NOISE.sub, " "))
    step = make_pipeline(FunctionTransformer(plain), FunctionTransformer(list), *steps)
    examples = [row.example for row in problem.rows[:_PROBED_ROWS]]
    given = problem.own.classifier.ability(Refittable).features(examples)
    if isinstance(given, pd.DataFrame) or not isinstance(given[0], str):
        texts = [
            (step, column)
            for column, cells in pd.DataFrame(given).items()
            if all(isinstance(c, str) and c in e.joined for c, e in zip(cells, examples, strict=True))
        ]
        step = make_column_transformer(*texts, sparse_threshold=1)
        if not isinstance(given, pd.DataFrame):  # Pairs come as tuples.
            step = make_pipeline(FunctionTransformer(pd.DataFrame), step)

    def add(estimator: Any) -> None:
        pipeline = pipeline_in(estimator)
        if len(pipeline) > 2 or not isinstance(pipeline[0], FeatureUnion):
            pipeline.steps[:-1] = [("text_features", FeatureUnion([("own", pipeline[:-1])]))]
        pipeline[0].transformer_list.append((name, step))

    return add
