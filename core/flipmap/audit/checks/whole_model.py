"""Faults of the whole model, which explain every other mistake: one answer, swapped labels, or guessing."""

import numpy as np
from numpy.typing import NDArray

from flipmap.audit.audit_input import AuditInput, Positions
from flipmap.audit.checks.advice import is_prompt
from flipmap.audit.finding import Finding
from flipmap.audit.row_checks import once_per_audit, telling_rows
from flipmap.errors import OPTION, worded
from flipmap.stats.confusion import confusion_counts
from flipmap.stats.estimates import proportion
from flipmap.wording import percent

ONE_ANSWER, SWAPPED, GUESSING = "always one answer", "swapped labels", "no better than guessing"
_FEWEST_ROWS = 8
_FEWEST_UNLABELLED = 20
# Cohen's kappa, which is 0 for guessing and 1 for no mistakes.
_USEFUL_KAPPA = 0.3


def confusion_matrix(audit: AuditInput, answers: Positions) -> NDArray[np.intp]:
    """Counts of rows, with gold labels down and answers across."""
    return confusion_counts(audit.gold[audit.labelled], answers[audit.labelled], len(audit.labels))


def explained_already(audit: AuditInput) -> str | None:
    """Why a check of the model's mistakes would only repeat a fault of the whole model."""
    fault = whole_model_fault(audit)
    return f'It would only repeat the finding "{fault.subject}". Mend that first.' if fault else None


@once_per_audit
def whole_model_fault(audit: AuditInput) -> Finding | None:
    counts = confusion_matrix(audit, audit.predicted)
    if not audit.has_labels:
        if len(audit.dataset) < _FEWEST_UNLABELLED or np.ptp(audit.predicted):
            return None
        return _one_answer(audit)
    if counts.sum() < _FEWEST_ROWS or not audit.mistaken.any():
        return None
    if not np.ptp(audit.predicted) and np.count_nonzero(counts.sum(axis=1)) > 1:
        return _one_answer(audit)
    # A threshold that gives up accuracy for recall is no fault, so the top labels must be as bad.
    top = confusion_matrix(audit, audit.probabilities.argmax(axis=1))
    return _swapped(audit, top) or (_guessing(audit, top) and _guessing(audit, counts))


def _one_answer(audit: AuditInput) -> Finding:
    title = f'The model answers "{audit.name(audit.predicted[0])}" for all {len(audit.dataset):,} rows'
    if audit.has_labels:
        title += f", and is wrong on {audit.mistaken.sum():,} of them"
    advice = "Check that the right column is read as the text"
    if is_prompt(audit):
        advice += ", and that the prompt says when to give each label."
    else:
        advice += (
            ", that a threshold is within reach, and that the trained weights were saved. Otherwise training "
            "collapsed (weight the classes), or the model leans on a shortcut that these rows lack, which an "
            "audit with the training rows can find."
        )
    return _finding(audit, ONE_ANSWER, f"{title}.", advice)


def _swapped(audit: AuditInput, counts: NDArray[np.intp]) -> Finding | None:
    """Whether renaming the model's outputs would mend most of its mistakes."""
    from scipy.optimize import linear_sum_assignment

    labels, total, right = np.array(audit.labels), counts.sum(), counts.trace()
    # Among equally good namings, the half keeps the names that the outputs have.
    outputs, names = linear_sum_assignment(counts.T + np.eye(len(labels)) / (2 * len(labels)), maximize=True)
    renamed = counts[names, outputs].sum()
    moved = names != outputs
    among = counts[moved].sum()
    before, after = proportion(counts.diagonal()[moved].sum(), among), counts[names, outputs][moved].sum()
    if renamed - right < total / 4 or proportion(after, among).low <= before.high or after < 0.6 * among:
        return None
    title = (
        f"The model gets only {right:,} of {total:,} rows right, and would get {renamed:,} if its labels "
        "were swapped."
    )
    meanings = ", ".join(
        f'"{a}" where the data says "{b}"' for a, b in zip(labels[moved], labels[names[moved]], strict=True)
    )
    advice = (
        f"It answers {meanings}. Check the order of the model's outputs against the data's labels, and "
        f"correct it in the model or with {OPTION.label_names}. Then audit again."
    )
    return _finding(audit, SWAPPED, title, worded(advice))


def _guessing(audit: AuditInput, counts: NDArray[np.intp]) -> Finding | None:
    total, right = counts.sum(), counts.trace()
    one_class = np.count_nonzero(counts.sum(axis=1)) == 1
    chance = 1 / len(counts) if one_class else counts.sum(axis=0) @ counts.sum(axis=1) / total**2
    accuracy = proportion(right, total)
    if accuracy.low > chance or accuracy.high > chance + _USEFUL_KAPPA * (1 - chance):
        return None
    title = f"The model gets {right:,} of {total:,} rows right, where guessing would get {percent(chance)}."
    advice = (
        "Check that it was made for this task and language, that the right columns are read, and that the "
        "labels were not shuffled against the texts."
    )
    return _finding(audit, GUESSING, title, advice)


def _finding(audit: AuditInput, subject: str, title: str, advice: str) -> Finding:
    failed = np.flatnonzero(audit.mistaken) if audit.has_labels else np.arange(len(audit.dataset))
    return Finding(
        check="confusion",
        subject=subject,
        severity="high",
        title=title,
        advice=advice,
        tested=len(audit.labelled) or len(failed),
        failed=len(failed),
        harm=1.0,  # No answer of such a model can be trusted, so this ranks first.
        rows=audit.row_numbers(failed),
        cases=telling_rows(audit, failed),
    )
