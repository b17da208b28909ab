"""Matches the data's labels to a model's. The functions take names and predictions, never a model."""

import math
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from flipmap.data.classes import by_key, label_key, label_number, listing
from flipmap.data.dataset import Dataset
from flipmap.data.label_sets import score
from flipmap.data.selection import select
from flipmap.data.table import Names
from flipmap.errors import OPTION, DataError
from flipmap.wording import counted

Predict = Callable[[Dataset], Sequence[int]]
"""The position of the model's answer for each row."""

Confusion = Counter[tuple[str, int]]
"""How often each label meets each of the model's outputs."""

_PROBE_ROWS = 100  # These predictions are not stored, so no more than a kill may cost.
_FAR_WORSE = 0.2
_MOST_MERGED = 12


class LabelMismatch(DataError):
    """The labels need names.

    `cause` says what is wrong, and `advice` how to give names, which a page with a form for them leaves out.
    `suggestion` is the value of `label_names` that fits the predictions best.
    """

    kind = "labels"

    def __init__(self, cause: str, suggestion: Names = (), advice: str = "") -> None:
        super().__init__(f"{cause} {advice}".rstrip(), option="label_names")
        self.cause, self.suggestion, self.advice = cause, suggestion, advice


def match_labels(dataset: Dataset, model_labels: Names) -> tuple[str, ...] | None:
    """A name for each of the model's outputs, spelt as in the data. None if the model lacks a label.

    Names match whatever their case and spacing. A model whose outputs are only numbered takes the data's
    names, if their order is known: from `label_names`, or because they are numbers too.
    """
    names = _outputs(dataset, model_labels)
    return names if set(dataset.labels) <= set(names) else None


def mismatch(dataset: Dataset, model_labels: Names, predict: Predict | None, model: str) -> LabelMismatch:
    """What to tell the user whose labels do not match, with the names that fit the predictions best."""
    outputs, labels = _outputs(dataset, model_labels), dataset.labels
    lacking = [label for label in labels if label not in outputs]
    cause = (
        f"The labels of {dataset.name} ({listing(labels)}) do not match "
        f"the model's ({listing(model_labels)})."
    )
    give = f"Give names with {OPTION.label_names}"
    if None not in (shares := set(map(score, labels))) and shares - {0, 1}:
        return LabelMismatch(
            f"The labels of {dataset.name} are scores ({listing(labels, 3)}), not the model's classes.",
            advice=f'Add {OPTION.class_name} NAME: a row is then NAME from 0.5 on, and else "not NAME".',
        )
    if len(lacking) < len(labels):
        count = counted(len(lacking), "label")
        cause = f"The model {model} lacks {count} of {dataset.name}: {listing(lacking)}."
        unknown = f"If such rows fit no class, name their label with {OPTION.unknown}."
        if len(labels) > len(outputs) and len(lacking) <= _MOST_MERGED:
            names: Names = [f"{dataset.file_labels.get(label, label)}=-" for label in lacking]
            advice = f"merge each into another, as old=new, or leave its rows unlabelled with {_typed(names)}"
            return LabelMismatch(cause, names, f"{unknown} Or {advice}")
        cause += f" The names do not match its own ({listing(model_labels)})."
        give = f"{unknown} {give}"
    if len(labels) > max(_MOST_MERGED, len(outputs)):
        return LabelMismatch(
            cause,
            advice=f"{give}, each as old=new, to merge its {len(labels):,} classes into "
            f"{len(outputs):,}. More likely the model is for another task: choose another.",
        )
    if predict is None or not (confusion := probe(dataset, predict)):
        return LabelMismatch(cause, advice=f"{give}: one for each integer from 0, or each as old=new.")
    best, right = best_mapping(confusion, labels, len(outputs))
    names, rows = _as_label_names(dataset, best, model_labels), confusion.total()
    fit = f"The best fit, with {right / rows:.0%} of {rows} rows predicted right, is {_typed(names)}"
    return LabelMismatch(cause, names, f"{give}. {fit}")


def lacks_only_names(dataset: Dataset, model_labels: Names) -> bool:
    """Whether labels that do not match may well be the model's classes, which one side merely numbers."""
    numbered = are_numbered(dataset.labels) or are_numbered(model_labels)
    return numbered and len(dataset.labels) <= len(model_labels)


@lru_cache(4)  # The same object each time, so that what is cached on it holds.
def with_minus_one(dataset: Dataset) -> Dataset:
    """For a model that has the class -1: the rows so labelled are then not unlabelled."""
    labels = dataset.frame["label"]
    labels = labels.mask(labels.index.isin(dataset.minus_one_rows) & labels.isna(), "-1")
    frame, classes = dataset.frame.assign(label=labels), ("-1", *dataset.labels)
    return replace(dataset, frame=frame, labels=classes, minus_one_rows=())


def probe(dataset: Dataset, predict: Predict) -> Confusion:
    """On enough labelled rows to judge a mapping by."""
    labelled = replace(dataset, frame=dataset.frame[dataset.frame["label"].notna()])
    rows = select(labelled, sample=max(_PROBE_ROWS, 3 * len(dataset.labels)))
    return Counter(zip(rows.frame["label"], map(int, predict(rows)), strict=True) if len(rows) else ())


def better_mapping(dataset: Dataset, model_labels: Names, predict: Predict) -> LabelMismatch | None:
    """Advice if labels that match fit far better in another way. The model's own names are trusted."""
    if not (dataset.label_names or are_numbered(model_labels)):
        return None
    outputs, confusion = _outputs(dataset, model_labels), probe(dataset, predict)
    rows = confusion.total()
    chosen = sum(confusion[label, output] for output, label in enumerate(outputs))
    best, right = best_mapping(confusion, dataset.labels, len(outputs))
    # On a few rows some other mapping often wins by chance.
    if len(dict(confusion.keys())) < 2 or right - chosen < max(_FAR_WORSE * rows, 2 * math.sqrt(rows)):
        return None
    names = _as_label_names(dataset, best, model_labels)
    return LabelMismatch(
        f"The labels may be mapped wrongly: the model gets {chosen / rows:.0%} of {rows:,} rows right, "
        f"but would get {right / rows:.0%} with another mapping.",
        names,
        f"That is {_typed(names)}",
    )


def _typed(names: Names) -> str:
    """The option with its value. After a space, a value that starts with a minus would pass for a flag."""
    value = shlex.quote(",".join(names))
    return f"{OPTION.label_names}{'=' if value.startswith('-') else ' '}{value}"


def are_numbered(labels: Iterable[str]) -> bool:
    return None not in map(label_number, labels)


def _outputs(dataset: Dataset, model_labels: Names) -> tuple[str, ...]:
    """Of what the model's outputs may be called, the first that has the most of the data's labels."""
    namings = [model_labels]
    if are_numbered(model_labels):
        namings.append([str(label_number(label)) for label in model_labels])
        if len(dataset.label_names) == len(model_labels) and not are_numbered(dataset.label_names):
            namings.insert(0, dataset.label_names)
    spelt = by_key(dataset.labels)
    respelt = (tuple(spelt.get(label_key(name), name) for name in names) for names in namings)
    return max(respelt, key=lambda names: len(set(names).intersection(dataset.labels)))


def best_mapping(confusion: Confusion, labels: Names, outputs: int) -> tuple[dict[str, int], int]:
    """The output for each label, and the rows then right. Labels share outputs only if there are too few."""
    from scipy.optimize import linear_sum_assignment

    counts = [[confusion[label, output] for output in range(outputs)] for label in labels]
    if len(labels) > outputs:
        columns = [row.index(max(row)) for row in counts]
    else:
        columns = linear_sum_assignment(counts, maximize=True)[1].tolist()
    best = dict(zip(labels, columns, strict=True))
    return best, sum(confusion[pair] for pair in best.items())


def _as_label_names(dataset: Dataset, best: Mapping[str, int], outputs: Names) -> Names:
    """The simplest value of `label_names` that gives this mapping."""
    written = {dataset.file_labels.get(label, label): output for label, output in best.items()}
    at = {output: old for old, output in written.items()}
    if len(at) == len(best):
        if are_numbered(outputs) and not are_numbered(written):
            spare = (name for name in outputs if name not in written)
            return [at.get(output) or next(spare) for output in range(len(outputs))]
        by_number = {label_number(old): outputs[output] for output, old in at.items()}
        if set(by_number) == set(range(len(best))):
            return [by_number[number] for number in range(len(best))]
    return [f"{old}={outputs[output]}" for old, output in written.items()]
