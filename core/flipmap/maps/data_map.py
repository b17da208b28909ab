"""A finished map, together with the data as it is now."""

import functools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flipmap.catalog.tables import with_data_columns
from flipmap.data.classes import label_positions
from flipmap.data.dataset import Dataset, examples_in
from flipmap.errors import UsageError
from flipmap.maps import wording as map_wording
from flipmap.maps.dcc import agreement, conflicts
from flipmap.maps.dynamics import Thresholds, coordinates, regions
from flipmap.maps.refits import Refit, Refitter
from flipmap.maps.stand_in import averaged
from flipmap.maps.summary import summary
from flipmap.models.classifier import Classifier, Floats
from flipmap.records import Example
from flipmap.store.maps import Dynamics, MapRecord
from flipmap.training.fine_tuning import model_checkpoints
from flipmap.training.vectors import LookAlike, Space, VectorSource, checked_look_alike, encoder_source

DYNAMICS_FILE = "dynamics.npz"


@dataclass(frozen=True)
class DataMap:
    """Equal maps share whatever was computed for them. `stamp` tells a map from one that was made afresh."""

    record: MapRecord
    dataset: Dataset
    folder: Path
    stamp: int
    corrected_rows: tuple[int, ...] = ()
    _model: Callable[[], Classifier] | None = field(default=None, compare=False, repr=False)

    @property
    def attrs(self) -> dict[Hashable, str]:
        return {"map": self.record.id, "kind": self.record.kind, "description": self.description}

    @property
    def relabelled(self) -> NDArray[np.bool_]:
        """For each row on the map, whether its label has changed since the map was made."""
        dynamics = self.dynamics
        recorded = np.array(self.record.labels)[dynamics.gold]
        then = np.where(dynamics.made_with == "", recorded, dynamics.made_with)
        return np.asarray(self.labelled.frame.loc[dynamics.rows, "label"].astype("str") != then)

    @property
    def description(self) -> str:
        return map_wording.description(self.record)

    @property
    def notes(self) -> list[str]:
        """What a reader of the regions must know."""
        return map_wording.notes(self.record, int(self.relabelled.sum()))

    @property
    def can_place(self) -> bool:
        return self.record.kind != "imported"

    @property
    def dynamics(self) -> Dynamics:
        return _dynamics(self.folder, self.stamp)

    @property
    def labelled(self) -> Dataset:
        """The data, where an imported map's gold labels stand in for any that it lacks."""
        return _labelled(self)

    @property
    def vectors(self) -> VectorSource:
        """From before our training, which memorises the rows; a base with no head needs one epoch first."""
        from flipmap.models import hub

        base = self.record.base
        if base and base.kind == "base" and self.record.full:
            first = str(model_checkpoints(self.folder, 1)[0])
            return VectorSource("classifier", first, hub.identity(first))
        return base or encoder_source()

    def space(self, look_alike: LookAlike | None, encoder: str | None) -> Space:
        """For a model with no vectors of its own, every choice comes to the sentence encoder's."""
        look_alike, own = checked_look_alike(look_alike, encoder), self.vectors
        if look_alike == "model":
            return Space((own,))
        text = own if own.kind == "encoder" and not encoder else encoder_source(encoder)
        return Space((text, own) if look_alike == "both" and own.kind != "encoder" else (text,))

    def regions(self, thresholds: Thresholds) -> pd.DataFrame:
        """Each row on the map with its place, region and the unchanged model's prediction, indexed by row."""
        places = _places(self)
        table = places.drop(columns="lowest")
        table.insert(list(table).index("correctness") + 1, "region", regions(places, thresholds))
        return table

    def every_row(self, thresholds: Thresholds) -> pd.DataFrame:
        """`regions` with a line for each row of the data, so that a join on `row` loses none."""
        frame, table = self.labelled.frame.rename_axis(None), self.regions(thresholds)
        off = frame.loc[frame.index.difference(table.index), ["text", "pair", "label"]].astype("str")
        off = off.assign(row=off.index, conflict=False, corrected=False)
        return pd.concat([table, off]).loc[frame.index] if len(off) else table

    def export(self, rows: pd.DataFrame, thresholds: Thresholds | None = None) -> pd.DataFrame:
        """Some of the map's rows, followed by the data's other columns, such as ids."""
        table = with_data_columns(rows.reset_index(drop=True), self.dataset)
        table.attrs = self.attrs | {"summary": summary(self.regions(thresholds or Thresholds()))}
        return table

    def classifier(self) -> Classifier:
        """The user's model, as it was when the map was made."""
        if self._model is None or not self.record.model_labels:
            raise UsageError("This map was made without a classifier. Make one with your model.")
        return self._model()

    @property
    def columns(self) -> tuple[str, ...]:
        """Those of a row's other cells that `score` reads."""
        return self.classifier().columns if self.record.with_model else ()

    def score(self, examples: Sequence[Example]) -> Floats:
        """Each checkpoint's probabilities, of shape (epochs, examples, labels)."""
        if not self.can_place:
            raise UsageError(
                "An imported map has no checkpoints, so it cannot place new examples. Make a quick map."
            )
        trained, dynamics = self._trained_score(examples), self.dynamics
        if not self.record.with_model:
            return trained
        return averaged(trained, self.classifier().probabilities(examples), dynamics.predicted, dynamics.gold)

    def _trained_score(self, examples: Sequence[Example]) -> Floats:
        if self.record.kind == "refit":
            return np.stack([refit(examples) for refit in _refits(self)])
        if not self.record.full:
            from flipmap.training.quick import head_probabilities

            return head_probabilities(self.folder, self.record.epochs, self.vectors.vectors(examples))
        from flipmap.models.loading import load_classifier

        folders = model_checkpoints(self.folder, self.record.epochs)
        return np.stack([load_classifier(str(folder)).probabilities(examples) for folder in folders])


@functools.lru_cache(1)
def _refits(data_map: DataMap) -> list[Refit]:
    """They are not stored, but the same rows and seed give them again."""
    dataset, dynamics, record = data_map.dataset, data_map.dynamics, data_map.record
    classifier = data_map.classifier()
    examples = examples_in(dataset.frame.loc[dynamics.rows], classifier.columns)
    refitter = Refitter(classifier, examples, dynamics.gold, record.seed)
    return [refitter.refit(number) for number in range(record.epochs)]


@functools.lru_cache(4)
def _dynamics(folder: Path, stamp: int) -> Dynamics:
    return Dynamics.load(folder / DYNAMICS_FILE)


@functools.lru_cache(4)
def _labelled(data_map: DataMap) -> Dataset:
    dataset, dynamics = data_map.dataset, data_map.dynamics
    if (dynamics.made_with != "").all():
        return dataset
    recorded = pd.Series(np.array(data_map.record.labels, object)[dynamics.gold], dynamics.rows)
    labels = dataset.frame["label"].astype(object).fillna(recorded)
    frame = dataset.frame.assign(label=labels.where(labels.notna(), None))
    return replace(
        dataset, frame=frame, labels=tuple(dict.fromkeys([*dataset.labels, *sorted(set(recorded))]))
    )


@functools.lru_cache(4)
def _places(data_map: DataMap) -> pd.DataFrame:
    record, dataset, dynamics = data_map.record, data_map.labelled, data_map.dynamics
    table = dataset.frame.loc[dynamics.rows, ["text", "pair", "label"]].astype("str").rename_axis(None)
    table.insert(0, "row", dynamics.rows)
    # A corrected label moves its row at once, since the probabilities of every label were kept.
    now = label_positions(record.labels, table["label"])
    corrected = np.isin(dynamics.rows, data_map.corrected_rows)
    gold = np.where((corrected | data_map.relabelled) & (now >= 0), now, dynamics.gold)
    table = table.join(coordinates(dynamics.probabilities, gold).set_axis(table.index))
    if record.model_labels:
        table["prediction"] = pd.Series(dynamics.answers.names(record.model_labels), table.index, "str")
        table["probability"] = dynamics.answers.probability.astype(float)
    else:
        table["prediction"], table["probability"] = pd.Series(dtype="str"), np.nan
    return table.assign(agreement=agreement(dataset), conflict=conflicts(dataset), corrected=corrected)
