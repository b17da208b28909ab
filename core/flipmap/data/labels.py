"""Matches the data's labels to a model's. The functions take names and predictions, never a model."""

import math
import shlex
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import pandas as pd

from flipmap.data.classes import label_key, label_number, listing
from flipmap.data.dataset import Dataset
from flipmap.data.selection import select
from flipmap.errors import OPTION, DataError, worded
from flipmap.records import Example

Predict = Callable[[Sequence[Example]], Sequence[int]]
"""The position of the model's top output for each example."""

_PROBE_ROWS = 100  # These predictions are not stored, so no more than a kill may cost.
_FAR_WORSE = 0.2
_MOST_MERGED = 12


@dataclass(frozen=True)
class Matched:
    """The data with the model's spelling of its labels, and a name for each of the model's outputs."""

    dataset: Dataset
    labels: tuple[str, ...]
    model_labels: tuple[str, ...]
    """What the model itself calls its outputs."""


class LabelMismatch(DataError):
    """The labels need names.

    `cause` says what is wrong, and `advice` how to give names, which a page with a form for them leaves out.
    `suggestion` is the value of `label_names` that fits the predictions best.
    """

    kind = "labels"

    def __init__(self, cause: str, suggestion: tuple[str, ...] = (), advice: str = "") -> None:
        super().__init__(f"{cause} {advice}".rstrip(), option="label_names")
        self.cause, self.suggestion, self.advice = cause, suggestion, advice


class LabelWarning(str):
    """A warning about labels, worded for the command line. `cause` is the same without a value to type."""

    cause: str

    @classmethod
    def of(cls, template: str, cause: str) -> "LabelWarning":
        warning = cls(worded(template))
        warning.cause = cause
        return warning


def match_labels(dataset: Dataset, model_labels: Sequence[str], predict: Predict | None = None) -> Matched:
    """Matches by name, whatever the case and spacing. The model may have more classes than the data.

    A model whose outputs are only numbered takes the data's names, if their order is known: from
    `label_names`, or because they are numbers too. `predict` is called only to suggest names after a failure.
    """
    for outputs in _namings(dataset, tuple(model_labels)):
        spelt = {label_key(name): name for name in outputs}
        if all(label_key(label) in spelt for label in dataset.labels):
            return Matched(_renamed(dataset, spelt), outputs, tuple(model_labels))
    raise mismatch(dataset, model_labels, predict)


def mismatch(dataset: Dataset, model_labels: Sequence[str], predict: Predict | None) -> LabelMismatch:
    """What to tell the user whose labels do not match, with the names that fit the predictions best."""
    cause = (
        f"The labels of {dataset.name} ({listing(dataset.labels)}) do not match "
        f"the model's ({listing(model_labels)})."
    )
    give = f"Give names with {OPTION.label_names}"
    if len(dataset.labels) > max(_MOST_MERGED, len(model_labels)):
        return LabelMismatch(
            cause,
            advice=f"{give}, each as old=new, to merge its {len(dataset.labels):,} classes into "
            f"{len(model_labels):,}. More likely the model is for another task: choose another.",
        )
    probe = probe_rows(dataset)
    if predict is None or not len(probe):
        return LabelMismatch(cause, advice=f"{give}: one for each integer from 0, or each as old=new.")
    confusion = Counter(zip(probe.frame["label"], map(int, predict(probe.examples())), strict=True))
    best, right = best_mapping(confusion, dataset.labels, len(model_labels))
    names = _as_label_names(dataset, best, model_labels)
    return LabelMismatch(
        cause,
        names,
        f"{give}. The best fit, with {right / len(probe):.0%} of {len(probe)} rows predicted right, is "
        f"{_typed(names)}",
    )


def lacks_only_names(dataset: Dataset, model_labels: Sequence[str]) -> bool:
    """Whether labels that do not match may well be the model's classes, which one side merely numbers."""
    numbered = _are_numbered(dataset.labels) or _are_numbered(model_labels)
    return numbered and len(dataset.labels) <= len(model_labels)


def probe_rows(dataset: Dataset) -> Dataset:
    """Enough labelled rows to judge a mapping by."""
    labelled = replace(dataset, frame=dataset.frame[dataset.frame["label"].notna()])
    return select(labelled, sample=max(_PROBE_ROWS, 3 * len(dataset.labels)))


def check_mapping(matched: Matched, predict: Predict) -> LabelWarning | None:
    """`mapping_warning` on a sample, for a caller without predictions. The model's own names are trusted."""
    probe = probe_rows(matched.dataset)
    if not len(probe) or not (probe.label_names or _are_numbered(matched.model_labels)):
        return None
    return mapping_warning(replace(matched, dataset=probe), predict(probe.examples()))


def mapping_warning(matched: Matched, predicted: Sequence[int]) -> LabelWarning | None:
    """Advice if another mapping fits far better. `predicted` is the top output's position for each row."""
    dataset, labels = matched.dataset, matched.labels
    pairs = zip(dataset.frame["label"], map(int, predicted), strict=True)
    confusion = Counter(pair for pair in pairs if pair[0] in labels)
    rows = confusion.total()
    chosen = sum(count for (label, output), count in confusion.items() if labels[output] == label)
    # On a few rows some other mapping often wins by chance.
    margin = max(_FAR_WORSE * rows, 2 * math.sqrt(rows))
    if rows - chosen < margin or len({label for label, _ in confusion}) < 2:
        return None
    best, right = best_mapping(confusion, dataset.labels, len(labels))
    if right - chosen < margin:
        return None
    names = _as_label_names(dataset, best, matched.model_labels)
    found = (
        f"The labels may be mapped wrongly: the model gets {chosen / rows:.0%} of {rows:,} rows right, "
        f"but would get {right / rows:.0%} with"
    )
    return LabelWarning.of(f"{found} {_typed(names)}", f"{found} another mapping.")


def _typed(names: Sequence[str]) -> str:
    """The option with its value. After a space, a value that starts with a minus would pass for a flag."""
    value = shlex.quote(",".join(names))
    return f"{OPTION.label_names}{'=' if value.startswith('-') else ' '}{value}"


def _are_numbered(labels: Sequence[str]) -> bool:
    return all(label_number(label) is not None for label in labels)


def _namings(dataset: Dataset, model_labels: tuple[str, ...]) -> list[tuple[str, ...]]:
    """What the model's outputs may be called, best first."""
    if not _are_numbered(model_labels):
        return [model_labels]
    namings = [model_labels, tuple(str(label_number(label)) for label in model_labels)]
    if len(dataset.label_names) == len(model_labels) and not _are_numbered(dataset.label_names):
        namings.insert(0, dataset.label_names)
    return namings


def _renamed(dataset: Dataset, spelt: Mapping[str, str]) -> Dataset:
    rename = cache(lambda label: label and spelt.get(label_key(label), label))
    if all(rename(label) == label for label in dataset.labels):
        return dataset
    frame = dataset.frame
    labels = [rename(label) if isinstance(label, str) else None for label in frame["label"]]
    votes = [None if cast is None else [rename(vote) for vote in cast] for cast in frame["votes"]]
    return replace(
        dataset,
        frame=frame.assign(
            label=pd.Series(labels, frame.index, object), votes=pd.Series(votes, frame.index, object)
        ),
        labels=tuple(map(rename, dataset.labels)),
        file_labels={rename(label): dataset.file_labels.get(label, label) for label in dataset.labels},
    )


def best_mapping(
    confusion: Counter[tuple[str, int]], labels: Sequence[str], outputs: int
) -> tuple[dict[str, int], int]:
    """The output for each label, and the rows then right. Labels share outputs only if there are too few."""
    from scipy.optimize import linear_sum_assignment

    counts = [[confusion[label, output] for output in range(outputs)] for label in labels]
    if len(labels) > outputs:
        columns = [row.index(max(row)) for row in counts]
    else:
        columns = linear_sum_assignment(counts, maximize=True)[1].tolist()
    best = dict(zip(labels, columns, strict=True))
    return best, sum(confusion[pair] for pair in best.items())


def _in_output_order(best: Mapping[str, int], outputs: Sequence[str]) -> tuple[str, ...]:
    at = {output: label for label, output in best.items()}
    spare = iter(name for name in outputs if name not in best)
    return tuple(at[i] if i in at else next(spare) for i in range(len(outputs)))


def _as_label_names(dataset: Dataset, best: Mapping[str, int], outputs: Sequence[str]) -> tuple[str, ...]:
    """The simplest value of `label_names` that gives this mapping."""
    written = {dataset.file_labels.get(label, label): output for label, output in best.items()}
    distinct = len(set(best.values())) == len(best)
    if distinct and _are_numbered(outputs) and not _are_numbered(list(written)):
        return _in_output_order(written, outputs)
    by_number = {label_number(old): outputs[output] for old, output in written.items()}
    if distinct and by_number.keys() == set(range(len(best))):
        return tuple(by_number[number] for number in range(len(best)))
    return tuple(f"{old}={outputs[output]}" for old, output in written.items())
