"""The "before" of a proof: the user's own model on rows that are new to it, or a refit that equals it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from flipmap.audit.audit_input import Mask
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, DataError
from flipmap.models.classifier import Classifier
from flipmap.records import Progress
from flipmap.repair.experiment import without
from flipmap.training.retraining import Base
from flipmap.training.rows import Row, rows_in
from flipmap.wording import counted

_ENOUGH_TEST_ROWS = 100
_PROBES = 1000
# A solver stops a hair away from where it did, when the rows come in another order.
_MOST_OTHER_ANSWERS, _MOST_SHIFT = 0.01, 0.01


@dataclass(frozen=True, eq=False)
class Baseline:
    """The `test` rows of the proof. A `stand_in` takes the place of a model that was trained on them."""

    test: Dataset
    stand_in: Classifier | None = None
    notes: tuple[str, ...] = ()
    doubt: str = ""
    """Why these rows cannot show that the new model is safe."""
    is_other_data: bool = False
    """Whether a refit on the training rows gives another model than the user's."""
    withheld: Sequence[Row] = ()
    """The rows that the user's model has learnt and its stand-in has not."""


def choose_baseline(
    given: Dataset, train: Dataset, test: Dataset, known: Mask, base: Base | None, progress: Progress
) -> Baseline:
    """`given` is all of TRAIN, and `train` that without the test rows.

    `known` marks the test rows that Flipmap knows the model was trained on.
    """
    refit = base if base and not base.is_fine_tuned else None
    mismatch = _mismatch(refit, given, progress) if refit else ()
    unknown = replace(test, frame=test.frame[~known])
    new = without(unknown, [given])
    if len(new) >= min(len(test) / 2, _ENOUGH_TEST_ROWS):
        seen = counted(len(test) - len(new), "test row")
        notes = [f"The proof leaves out {seen} that your model was trained on."] * (len(new) < len(test))
        return Baseline(new, notes=(*mismatch, *notes), is_other_data=bool(mismatch))
    if refit and not mismatch:
        note = (
            f"Your model was trained on the test rows. A refit on all of {given.name} gives its answers, so "
            '"before" is a refit without them. A model that passes is then fitted on them too, as yours was.'
        )
        stand_in = refit.train(rows_in(train.frame, refit.classifier.columns), progress).classifier
        withheld = rows_in(given.frame.drop(train.frame.index), refit.classifier.columns)
        return Baseline(test, stand_in, (note,), withheld=withheld)
    cure = f"Name rows that are new to it with {OPTION.test}."
    if not len(unknown):
        raise DataError(" ".join([*mismatch, "Your model was trained on all of the test rows.", cure]))
    note = f'If your model was trained on the test rows, "before" flatters it. {cure}'
    # A fine-tuned model starts from the old one, and so remembers whatever that was trained on.
    doubt = "Your model may have been trained on the test rows, which would hide a loss."
    return Baseline(unknown, notes=(*mismatch, note), doubt="" if refit else doubt)


def _mismatch(base: Base, given: Dataset, progress: Progress) -> tuple[str, ...]:
    """A sentence, unless a refit on these rows gives the model's answers.

    Any two models agree on rows that both have learnt. So they are also asked about mixes of two rows.
    """
    own, rng = base.classifier, Random(0)
    rows = rows_in(given.frame, own.columns)
    probes = [row.example for row in rng.sample(rows, min(len(rows), _PROBES))]
    for first, second in zip(probes[:], rng.sample(probes, len(probes)), strict=True):
        probes.append(
            first.with_field(
                "text", first.text[: len(first.text) // 2] + second.text[len(second.text) // 2 :]
            )
        )
    old, refit = own.classify(probes), base.train(rows, progress).classifier.classify(probes)
    other, shift = (
        np.mean(old.chosen != refit.chosen),
        abs(old.probabilities - refit.probabilities).max(1).mean(),
    )
    if other <= _MOST_OTHER_ANSWERS and shift <= _MOST_SHIFT:
        return ()
    return (
        f"{given.name} is not what your model was trained on, or its training is random: a refit on it gives "
        f"{other:.0%} of texts another answer, and moves a probability by {shift:.2f} on average. "
        "The new model learns from these rows alone.",
    )
