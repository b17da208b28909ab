"""The default sentence encoder in ONNX Runtime, with the float32 vectors of sentence-transformers.

It is the quickest on a CPU, and needs no torch, whose import outlasts the whole audit of a small model.
"""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from flipmap.models.classifier import Floats, length_batches

EXPORT = "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"
"""The hub's copy of the default encoder's network."""

_MAX_TOKENS = 256
_BATCH_TOKENS = 256


class OnnxEncoder:
    def __init__(self, network: Path, folder: Path) -> None:
        """`folder` holds the encoder itself."""
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Or the import starts to send usage data to its maker.
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or 0)
        self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)

    def __call__(self, texts: Sequence[str]) -> list[Floats]:
        """The mean of each text's last hidden states, at unit length."""
        tokens, vectors = self._tokenizer.encode_batch_fast(texts), dict[int, Floats]()
        for batch in length_batches(list(map(len, tokens)), _BATCH_TOKENS):
            for at in batch:
                tokens[at].pad(len(tokens[batch[-1]]))
            ids = np.array([tokens[at].ids for at in batch])
            mask = np.array([tokens[at].attention_mask for at in batch])
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
            sums = self._session.run(None, inputs)[0].sum(1, where=mask[:, :, None] > 0)
            vectors.update(zip(batch, sums / np.linalg.norm(sums, axis=1, keepdims=True), strict=True))
        return [vectors[at] for at in range(len(texts))]
