"""What a map is made of, and the id, the name and the facts of each kind."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from flipmap.data.dataset import Dataset
from flipmap.errors import Unavailable
from flipmap.maps.dynamics import Ints
from flipmap.maps.stored_vectors import own_source
from flipmap.models.abilities import Refittable, Trainable
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.kinds import reference
from flipmap.store.files import digest
from flipmap.store.maps import Kind, MapRecord, rows_key
from flipmap.store.snapshots import fingerprint
from flipmap.training.settings import TrainingSettings
from flipmap.training.vectors import classifier_source
from flipmap.wording import counted

_AVERAGED = 2
"""The version of the maps whose checkpoints are averaged with the user's model."""


@dataclass(frozen=True, eq=False)
class MappedRows:
    """The `positions` of a dataset's labelled rows, and each one's `gold` position in the `labels`."""

    dataset: Dataset
    positions: Ints
    gold: Ints
    labels: tuple[str, ...]

    @property
    def labelled(self) -> Dataset:
        return replace(self.dataset, frame=self.dataset.frame.iloc[self.positions])


def trained_records(
    rows: MappedRows, model: Classifier, recipe: TrainingSettings, full: bool, refits: bool = True
) -> list[MapRecord]:
    """The maps that could answer a request, the best first."""
    usual, with_model = TrainingSettings(), not model.can(Trainable)

    def of_kind(kind: Kind) -> MapRecord:
        base = None if kind == "refit" else own_source(model)
        key = [base and base.identity, full, recipe.epochs, recipe.seed] + [_AVERAGED] * with_model
        record = _record(key, rows, model, kind)
        name = record.name
        if recipe.epochs != usual.epochs:
            name += f", {counted(recipe.epochs, 'epoch' if base else 'refit')}"
        if recipe.seed != usual.seed:
            name += f", seed {recipe.seed}"
        return replace(
            record,
            name=name,
            base=base,
            full=full,
            epochs=recipe.epochs,
            seed=recipe.seed,
            with_model=with_model,
        )

    if not with_model:
        return [of_kind("full" if full else "quick")]
    if full or not refits or not model.can(Refittable):
        return [of_kind("proxy")]
    records = [of_kind("refit")]
    with suppress(Unavailable):  # Only the proxy needs the sentence encoder.
        records.append(of_kind("proxy"))
    return records


def imported_record(
    rows: MappedRows, model: Classifier | None, probabilities: Floats, epochs: list[int]
) -> MapRecord:
    content = hashlib.sha256(b"".join(a.tobytes() for a in (rows.positions, rows.gold, probabilities)))
    has_gaps = epochs[0] > 1 or len(epochs) <= epochs[-1] - epochs[0]
    record = _record([content.hexdigest()], rows, model, "imported")
    return replace(record, epochs=len(epochs), recorded_epochs=tuple(epochs) if has_gaps else ())


def _record(key: Sequence[object], rows: MappedRows, model: Classifier | None, kind: Kind) -> MapRecord:
    dataset, identity = rows.dataset, model.identity if model else None
    base = classifier_source(model) if model and model.can(Trainable) else None
    model_labels = model.labels if model and not (base and base.kind == "base") else ()
    return MapRecord(
        id=digest([fingerprint(dataset), *key], kind, rows.labels, identity, model_labels),
        name=f"{kind} map of {dataset.name}",
        version=dataset.version,
        selection=rows_key(dataset.frame.index.to_numpy()),
        kind=kind,
        full=False,
        epochs=0,
        seed=0,
        rows=len(rows.positions),
        labels=rows.labels,
        base=base,
        model=reference(model) if model else None,
        identity=identity,
        model_labels=model_labels,
    )
