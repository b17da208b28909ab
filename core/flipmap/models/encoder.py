"""A sentence-transformers encoder: vectors for any classifier."""

from collections.abc import Sequence

import numpy as np

from flipmap.models import hub
from flipmap.models.cache import cached
from flipmap.models.classifier import Floats
from flipmap.models.defaults import default_model
from flipmap.models.lock import FairLock
from flipmap.models.memory import shrinking
from flipmap.records import Example, Progress, no_progress

_ROWS_PER_TURN = 256
_BATCH_ROWS = 32


class Encoder:
    def __init__(self, name: str, quick: bool = False) -> None:
        from sentence_transformers import SentenceTransformer

        from flipmap.models import int8, pretrained
        from flipmap.models.device import device

        hub.fetch(name, is_encoder=True)
        with pretrained.opening(name) as folder:
            self._network = SentenceTransformer(str(folder), device=str(device()), trust_remote_code=False)
        if quick:
            self._network = int8.quantized(
                self._network, lambda network: network.encode([int8.SAMPLE], show_progress_bar=False)
            )
        self.identity = hub.identity(name) + " int8" * quick
        self._lock = FairLock()
        self.width = int(self._encode(["width"]).shape[1])

    def embed(self, examples: Sequence[Example], progress: Progress = no_progress) -> Floats:
        """Shape (examples, width). A pair is read as one text."""
        vectors = np.empty((len(examples), self.width), np.float32)
        order = np.argsort([len(example.joined) for example in examples], kind="stable")
        for first in range(0, len(order), _ROWS_PER_TURN):
            rows = order[first : first + _ROWS_PER_TURN]
            vectors[rows] = self._encode([examples[i].joined for i in rows])
            progress("Encoding", first + len(rows), len(examples))
        return vectors

    def _encode(self, texts: list[str]) -> Floats:
        def encode(size: int) -> Floats:
            with self._lock:
                vectors = self._network.encode(texts, batch_size=size, show_progress_bar=False)
            return np.asarray(vectors, np.float32)

        return shrinking(encode, _BATCH_ROWS, "The sentence encoder")


def load_encoder(name: str | None = None, *, quick: bool = False) -> Encoder:
    """A `quick` one may work in 8 bits: its vectors serve to rank candidates, and are never stored."""
    chosen = name or default_model("encoder")
    return cached(("encoder", hub.identity(chosen), quick), lambda: Encoder(chosen, quick))
