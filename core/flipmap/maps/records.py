"""The id, the name and the facts of each kind of map."""

import hashlib
from dataclasses import replace

from flipmap.maps.refits import can_refit
from flipmap.maps.training import MappedRows
from flipmap.models.abilities import Trainable
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.kinds import reference
from flipmap.store.files import digest
from flipmap.store.maps import Kind, MapRecord, rows_key
from flipmap.store.snapshots import fingerprint
from flipmap.training.fine_tuning import TrainingSettings
from flipmap.training.vectors import classifier_source, encoder_source
from flipmap.wording import counted

_AVERAGED = 2
"""The version of the maps whose checkpoints are averaged with the user's model."""


def trained_records(
    rows: MappedRows, model: Classifier, recipe: TrainingSettings, full: bool
) -> list[MapRecord]:
    """The maps that could answer a request, the best first."""
    if model.can(Trainable):
        return [_trained(rows, model, recipe, "full" if full else "quick", full)]
    kinds: list[Kind] = ["refit", "proxy"] if can_refit(model) and not full else ["proxy"]
    return [replace(_trained(rows, model, recipe, k, full, _AVERAGED), with_model=True) for k in kinds]


def imported_record(
    rows: MappedRows, model: Classifier | None, probabilities: Floats, recorded_epochs: tuple[int, ...]
) -> MapRecord:
    content = hashlib.sha256(b"".join(a.tobytes() for a in (rows.positions, rows.gold, probabilities)))
    record = _record((fingerprint(rows.dataset), content.hexdigest()), rows, model, "imported")
    return replace(record, epochs=len(probabilities), recorded_epochs=recorded_epochs)


def _trained(
    rows: MappedRows, model: Classifier, recipe: TrainingSettings, kind: Kind, full: bool, *version: int
) -> MapRecord:
    base = None if kind == "refit" else encoder_source() if kind == "proxy" else classifier_source(model)
    key = fingerprint(rows.dataset), base and base.identity, full, recipe.epochs, recipe.seed, *version
    record, usual = _record(key, rows, model, kind), TrainingSettings()
    name = record.name
    if recipe.epochs != usual.epochs:
        name += f", {counted(recipe.epochs, 'refit' if kind == 'refit' else 'epoch')}"
    if recipe.seed != usual.seed:
        name += f", seed {recipe.seed}"
    return replace(record, name=name, base=base, full=full, epochs=recipe.epochs, seed=recipe.seed)


def _record(key: tuple[object, ...], rows: MappedRows, model: Classifier | None, kind: Kind) -> MapRecord:
    base = classifier_source(model) if model and model.can(Trainable) else None
    predicts = model is not None and (base is None or base.kind == "classifier")
    identity = model.identity if model else None
    model_labels = model.labels if model and predicts else ()
    return MapRecord(
        id=digest(key, kind, rows.labels, identity, model_labels),
        name=f"{kind} map of {rows.dataset.name}",
        version=rows.dataset.version,
        selection=rows_key(rows.dataset.frame.index.to_numpy()),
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
