"""What `repair` and `augment` share: setting test rows aside, so that no training sees them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from flipmap.data.classes import by_key, label_key, listing
from flipmap.data.dataset import Dataset
from flipmap.data.selection import select
from flipmap.errors import OPTION, DataError
from flipmap.models.abilities import Refittable
from flipmap.models.classifier import Classifier
from flipmap.training.copies import without_test_rows
from flipmap.training.rows import rows_in
from flipmap.wording import counted

_PARTS = 5
# Not that of --sample, or the rows held out would be the very ones that a run has edited.
_HELD_OUT_SEED = 1


@dataclass(frozen=True, eq=False)
class Split:
    """`train` has no row of the `tests`, and no copy or source of one."""

    train: Dataset
    tests: Sequence[Dataset]
    notes: Sequence[str]


def split(dataset: Dataset, tests: Sequence[Dataset], classifier: Classifier) -> Split:
    """With no `tests`, a fifth of the labelled rows is held out."""
    held = tests or [held_out(dataset)]
    train, notes = without(dataset, held), []
    if not len(train):
        raise DataError(f"{dataset.name} has no labelled rows that are not test rows. Test on other data.")
    if not tests:
        count = counted(len(held[0]), f"row of {dataset.name} is", f"rows of {dataset.name} are")
        notes.append(f"No test set was named with {OPTION.test}, so {count} held out for the test.")
    elif shared := dataset.frame["label"].count() - len(train):
        notes.append(f"Training leaves out {counted(shared, 'test row')} that {dataset.name} also has.")
    if classifier.can(Refittable) and (lacking := {*classifier.labels} - {*train.frame["label"]}):
        raise DataError(
            f'No training row has the label "{min(lacking)}", so the new model could never give it. '
            "Use all the rows that the model was trained on."
        )
    return Split(train, held, notes)


def held_out(dataset: Dataset) -> Dataset:
    """A fifth of the labelled rows, in the shares of their classes. Each class keeps a row to train on."""
    labels = dataset.frame["label"]
    spare = dataset.frame[labels.notna() & labels.duplicated()]
    return select(replace(dataset, frame=spare), sample=max(labels.count() // _PARTS, 1), seed=_HELD_OUT_SEED)


@dataclass(frozen=True, eq=False)
class Fold:
    """`fit` has no row of `held`, and no copy or source of one."""

    held: Dataset
    fit: Dataset


def folds(train: Dataset, count: int, most_held: int, seed: int) -> list[Fold]:
    """Up to five fifths of the rows, in the shares of their classes. Each class keeps a row to train on."""
    rows = train.frame.sample(frac=1, random_state=seed).sort_values("label", kind="stable")
    spare, parts = rows[rows["label"].duplicated()], max(_PARTS, len(rows) // most_held)
    held = [replace(train, frame=spare[first::parts].sort_index()) for first in range(min(count, _PARTS))]
    return [Fold(held=each, fit=without(train, [each])) for each in held if len(each)]


def without(dataset: Dataset, others: Iterable[Dataset]) -> Dataset:
    """The labelled rows that are not among the others, nor copies, sources or edits of them."""
    kept = without_test_rows(rows_in(dataset.frame), [row for each in others for row in rows_in(each.frame)])
    return replace(dataset, frame=dataset.frame.loc[[row.source_row for row in kept]])


def of_task(rows: Dataset, like: Dataset, labels: Sequence[str]) -> Dataset:
    """The labelled rows, with their labels spelt as the model's `labels` are."""
    frame = rows.frame[rows.frame["label"].notna()]
    if frame.empty:
        raise DataError(f"{rows.name} has no labels. Give it a label column like that of {like.name}.")
    if frame["pair"].notna().any() != like.is_pair:
        raise DataError(f"Of {like.name} and {rows.name}, only one has pairs. Use data of the same task.")
    spelt = by_key(labels)
    if strange := [label for label in frame["label"].unique() if label_key(label) not in spelt]:
        raise DataError(
            f"{rows.name} has labels ({listing(strange)}) that are not among {listing(labels)}. Rename them."
        )
    named = frame["label"].map(label_key).map(spelt).astype(object)
    return replace(rows, frame=frame.assign(label=named), labels=tuple(labels))
