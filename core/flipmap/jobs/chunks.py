"""Model work cut into pieces that are small enough to lose."""

from collections.abc import Sequence

from flipmap.models.classifier import Classifier
from flipmap.records import Example

CHUNK_ROWS = 100
_CHUNK_TOKENS = 8192
_MEASURED_AT_ONCE = 2048


def chunks_by_length(classifier: Classifier, examples: Sequence[Example]) -> list[list[int]]:
    """Positions in chunks of a few seconds' work. Rows of one length go together, to save padding."""
    lengths = _lengths(classifier, examples)
    chunks: list[list[int]] = []
    for position in sorted(range(len(examples)), key=lengths.__getitem__):
        if chunks and len(chunks[-1]) < min(CHUNK_ROWS, _CHUNK_TOKENS // max(lengths[position], 1)):
            chunks[-1].append(position)
        else:
            chunks.append([position])
    return chunks


def _lengths(classifier: Classifier, examples: Sequence[Example]) -> list[int]:
    if not classifier.is_neural:
        return [1] * len(examples)
    lengths = []
    for first in range(0, len(examples), _MEASURED_AT_ONCE):
        with classifier.lock:
            lengths += classifier.neural.lengths(examples[first : first + _MEASURED_AT_ONCE])
    return [min(length, classifier.neural.max_tokens) for length in lengths]
