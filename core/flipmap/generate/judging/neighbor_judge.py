"""A judge that needs no second classifier: the vote of the labelled rows that read most alike."""

from collections.abc import Callable, Sequence

import numpy as np

from flipmap.data.dataset import Dataset
from flipmap.language import distance, tokens
from flipmap.maps.neighbors import NOBODY, NeighborIndex
from flipmap.models.classifier import Floats
from flipmap.records import Example

NEIGHBORS = "neighbors:"

_VOTERS = 15
# A voter counts 1/e as much for each such drop in cosine similarity.
_TEMPERATURE = 0.05
_EDIT_TOKENS, _EDIT_SHARE = 2, 0.3


class NeighborVote:
    """A row within a few edits of the text has no vote.

    Otherwise each original would vote on itself, which flatters the check, and on its own counterfactual.
    """

    is_fingerprinted = True

    def __init__(
        self, rows: Dataset, vectors: Floats, embed: Callable[[Sequence[Example]], Floats], identity: str
    ) -> None:
        self.labels, self.identity = rows.labels, identity
        self._index, self._embed = NeighborIndex(vectors), embed
        self._texts = [example.joined.casefold() for example in rows.examples()]
        self._gold = np.array([self.labels.index(x) if x in self.labels else -1 for x in rows.frame["label"]])

    def probabilities(self, examples: Sequence[Example]) -> Floats:
        found = self._index.search(
            self._embed(examples), _VOTERS, self._gold >= 0, np.full(len(examples), NOBODY)
        )
        votes = np.full((len(examples), len(self.labels)), 1e-20)
        for own, example, rows, similarities in zip(
            votes, examples, found.positions, found.similarities, strict=True
        ):
            text = example.joined.casefold()
            an_edit = max(_EDIT_TOKENS, _EDIT_SHARE * len(tokens(text)))
            for row, similarity in zip(rows, similarities, strict=True):
                if row != NOBODY and distance(text, self._texts[row]) > an_edit:
                    own[self._gold[row]] += np.exp((similarity - 1) / _TEMPERATURE)
        return np.asarray(votes / votes.sum(1, keepdims=True), np.float32)
