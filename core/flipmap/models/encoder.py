"""A sentence encoder: vectors for any classifier."""

import os
import shutil
from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np

from flipmap.models import hub
from flipmap.models.cache import cached
from flipmap.models.classifier import Floats
from flipmap.models.defaults import DEFAULT_MODELS, default_model
from flipmap.models.lock import FairLock
from flipmap.models.memory import shrinking
from flipmap.models.onnx_encoder import EXPORT, OnnxEncoder
from flipmap.records import Example, Progress, no_progress

_ROWS_PER_TURN = 256
_BATCH_ROWS = 32
_REMEMBERED_TEXTS = 40_000


class Encoder:
    """It remembers the latest texts, so that callers need not."""

    def __init__(self, name: str) -> None:
        folder = hub.fetch(name, is_encoder=True)
        # To ask torch about a GPU would cost its import.
        is_on_cpu = (os.environ.get("FLIPMAP_DEVICE") or shutil.which("nvidia-smi") or "cpu") == "cpu"
        export = name == DEFAULT_MODELS["encoder"] and is_on_cpu and hub.optional_file(*EXPORT)
        self._encode = OnnxEncoder(export, folder) if export else _sentence_transformer(name)
        self.identity = hub.identity(name)
        self.width = len(self._encode(["width"])[0])
        self._lock = FairLock()
        self._known: dict[str, Floats] = {}

    def embed(self, examples: Sequence[Example], progress: Progress = no_progress) -> Floats:
        """Shape (examples, width). A pair is read as one text."""
        vectors = np.empty((len(examples), self.width), np.float32)
        order = np.argsort([len(example.joined) for example in examples], kind="stable")
        for first in range(0, len(order), _ROWS_PER_TURN):
            rows = order[first : first + _ROWS_PER_TURN]
            texts = [examples[row].joined for row in rows]
            with self._lock:
                if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
                    self._known.update(zip(new, self._encode(new), strict=True))
                vectors[rows] = [self._known[text] for text in texts]
                if len(self._known) > _REMEMBERED_TEXTS:
                    self._known = dict(islice(self._known.items(), _REMEMBERED_TEXTS // 2, None))
            progress("Encoding", first + len(rows), len(examples))
        return vectors


def _sentence_transformer(name: str) -> Callable[[Sequence[str]], Floats]:
    from sentence_transformers import SentenceTransformer

    from flipmap.models import pretrained
    from flipmap.models.device import device

    with pretrained.opening(name) as folder:
        network = SentenceTransformer(str(folder), device=str(device()), trust_remote_code=False)
    if body := network.transformers_model:  # A plain RoBERTa is taken to read two tokens more than it does.
        network.max_seq_length = min(network.max_seq_length, pretrained.max_tokens(body, network.tokenizer))
    return lambda texts: shrinking(
        lambda size: network.encode(texts, batch_size=size, show_progress_bar=False),
        _BATCH_ROWS,
        "The sentence encoder",
    )


def load_encoder(name: str | None = None) -> Encoder:
    chosen = name or default_model("encoder")
    return cached(("encoder", hub.identity(chosen)), lambda: Encoder(chosen))
