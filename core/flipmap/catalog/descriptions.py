"""Stored descriptions of the models that are fingerprinted from their files, which spare loading them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from flipmap.data.dataset import Dataset
from flipmap.models import hub, kinds
from flipmap.models.classifier import Classifier
from flipmap.models.deferred import DeferredClassifier, description
from flipmap.models.fingerprint import code_version, file_digest, fingerprint
from flipmap.models.one_class import split_class
from flipmap.store import evaluations, snapshots
from flipmap.store.database import Store

_MEASURE = "model description"


@dataclass(eq=False)
class Descriptions:
    _store: Store
    _loaded: set[str] = field(default_factory=set, init=False)

    def deferring(
        self, load: Callable[[], Classifier], name: str, read: Callable[[str], Dataset], *given: object
    ) -> Classifier:
        """What `load` gives, not loaded yet if it was described with the same files and all else `given`."""
        if not (files := _files_version(split_class(name)[0], read)):
            return load()
        if (key := fingerprint(name, files, code_version(), given)) in self._loaded:
            return load()
        if stored := evaluations.measured(self._store, _MEASURE, [key]):
            return DeferredClassifier(stored[key], load)
        if (classifier := load()).is_fingerprinted:
            evaluations.save_measures(self._store, _MEASURE, {key: description(classifier)})
        self._loaded.add(key)
        return classifier


def _files_version(name: str, read: Callable[[str], Dataset]) -> object:
    """Nothing where the name does not lead to all of the model's files."""
    kind, rest = kinds.kind_of(name), name.partition(":")[2]
    if kind is kinds.CHECKPOINT:
        return hub.identity(name)
    if kind.follows == "DATA":
        return snapshots.fingerprint(read(rest))
    digests = [file_digest(Path(p).expanduser()) for p in kinds.paths_in(rest) if kind.follows == "FILE"]
    return all(digests) and digests
