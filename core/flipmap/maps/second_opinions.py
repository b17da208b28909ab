"""Each row's score for each label, from the other rows alone. `given` marks each row's own label with a 1."""

from collections.abc import Sequence

import numpy as np

from flipmap.language import tokens
from flipmap.maps.label_noise import Scores
from flipmap.maps.neighbors import unit
from flipmap.models.classifier import Floats
from flipmap.records import Example

_ROWS_PER_BLOCK = 2500
# A row counts 1/e as much for each such drop in cosine similarity.
_TEMPERATURE = 0.1
_LEAST_DENSITY = 1e-5


def word_scores(examples: Sequence[Example], given: Floats) -> Scores:
    """By ridge regression on the words.

    Leaving one row out has a closed form. Its cost is cubic, so rows are read in blocks: shuffle them first.
    """
    from scipy.linalg import inv
    from sklearn.feature_extraction.text import TfidfVectorizer

    def terms(example: Example) -> list[tuple[str, str]]:
        return [(field, token) for field in example.fields for token in tokens(example.get(field).lower())]

    features = TfidfVectorizer(analyzer=terms, sublinear_tf=True, dtype=np.float32).fit_transform(examples)
    scores: Scores = given - given.mean(axis=0)
    for block in np.array_split(np.arange(len(given)), 1 + len(given) // _ROWS_PER_BLOCK):
        inverse = inv((features[block] @ features[block].T).toarray() + np.eye(len(block), dtype=np.float32))
        scores[block] -= inverse @ scores[block] / inverse.diagonal()[:, None]
    return scores


def vector_scores(vectors: Floats, given: Floats) -> Scores:
    """By the density of each label's rows around the row, which tells a near miss from a far one."""
    units = unit(vectors)
    blocks = np.array_split(units, 1 + len(given) // _ROWS_PER_BLOCK)
    sums = np.vstack([np.exp((block @ units.T - 1) / _TEMPERATURE) @ given for block in blocks]) - given
    return np.asarray(np.log(sums.clip(_LEAST_DENSITY) / (given.sum(axis=0) + 1)))
