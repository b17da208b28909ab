"""A sentence encoder's vectors beside the model's own features. They know words that no training row has."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from flipmap.models import hub
from flipmap.models.defaults import default_model
from flipmap.models.refitting import unfitted
from flipmap.records import Example
from flipmap.repair.problem import Problem, Remedy
from flipmap.repair.remedies.pipelines import NOISE, adding, parts_of, pipeline_in
from flipmap.training.remembered import Remembered

_BYTES_PER_ROW = 14_000


def changes(problem: Problem) -> Iterator[Remedy]:
    step = Remembered(lambda texts: problem.own.embed(list(map(Example, texts))), np.vstack)
    # A union of sparse parts is joined in half the memory.
    head = pipeline_in(unfitted(problem.estimator))[-1]
    form = sparse.csr_matrix if get_tags(head).input_tags.sparse else None
    add = adding("vectors", problem, step, FunctionTransformer(form))
    step.saved_as = _encoder_step()
    # The workspace keeps the vectors of rows, for a repair that is stopped and for other commands.
    rows = problem.train.frame[
        problem.train.frame["pair"].isna() & ~problem.train.frame["text"].str.contains(NOISE)
    ]
    if len(rows):
        step.known_.update(
            zip(rows["text"], problem.own.encode(replace(problem.train, frame=rows)), strict=True)
        )

    def add_to_able_head(estimator: Any) -> None:
        add(estimator)
        pipeline = pipeline_in(estimator)
        if any(get_tags(part).input_tags.positive_only for part in parts_of(pipeline[-1])):
            problem.notes.append(
                "Its classifier takes no negative numbers, so with vectors a logistic regression replaces it."
            )
            pipeline.steps[-1] = ("logistic", LogisticRegression(C=10, max_iter=1000))

    yield Remedy(
        "vectors", default_model("encoder"), of_estimator=add_to_able_head, memory=lambda _: _BYTES_PER_ROW
    )


def _encoder_step() -> Any:
    """Its weights are pickled with it, so the saved model needs no network, no cache and no GPU."""
    name = default_model("encoder")
    hub.fetch(name, is_encoder=True)
    from sentence_transformers import SentenceTransformer

    from flipmap.models import pretrained

    with pretrained.opening(name) as folder:
        encoder = SentenceTransformer(str(folder), device="cpu", trust_remote_code=False)
    return FunctionTransformer(encoder.encode, kw_args={"show_progress_bar": False})
