"""Labels that the model gets wrong far more often than the others, and what it takes them for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from shlex import quote

import numpy as np
from numpy.typing import NDArray

from flipmap.audit.audit_input import AuditInput, Positions
from flipmap.audit.checks.advice import THRESHOLD, teach
from flipmap.audit.checks.gaps import Mistakes
from flipmap.audit.checks.whole_model import (
    GUESSING,
    ONE_ANSWER,
    SWAPPED,
    confusion_matrix,
    whole_model_fault,
)
from flipmap.audit.finding import Case, Finding
from flipmap.audit.row_checks import CASES, RowCheck, sampled, side_by_side, too_few_labels
from flipmap.language import tokens
from flipmap.wording import percent

_FEWEST_ROWS = 20
_ALPHA = 0.02
_LEAST_GAP = 0.1
_MOST_FINDINGS = 5
_HIGH_GAP, _MEDIUM_GAP = 0.3, 0.15
_FEW_LABELS = 3
_COMPARED_ROWS = 500
_ALIKE_COSINE = 0.3


class ConfusionCheck(RowCheck):
    name = "confusion"
    asks = "Which labels are mixed up or never predicted?"

    def why_not(self, audit: AuditInput) -> str | None:
        if whole_model_fault(audit):
            return None
        if len(self.subjects(audit)) == 1:
            return f'It compares labels, and every row has the label "{self.subjects(audit)[0]}".'
        return too_few_labels(audit, _FEWEST_ROWS)

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        if fault := whole_model_fault(audit):
            yield fault
            return
        counts = confusion_matrix(audit, audit.predicted)
        # A threshold trades one mistake for another on purpose, so a label must be weak without it too.
        untuned = _weak_labels(confusion_matrix(audit, audit.probabilities.argmax(axis=1)))
        weak = [label for label in _weak_labels(counts) if label in untuned or not counts[:, label].any()]
        found = []
        while weak:
            label = weak.pop(0)
            rival = _rival(counts, label)
            if mutual := rival in weak and _rival(counts, rival) == label:
                weak.remove(rival)
            found.append(_finding(audit, counts, label, rival, mutual))
        for finding in sorted(found, key=lambda finding: finding.rank)[:_MOST_FINDINGS]:
            yield replace(finding, cases=_with_look_alikes(audit, finding))

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        return [audit.labels[label] for label in np.unique(audit.gold[audit.labelled])]

    def describe(self, subject: str) -> str:
        return f'"{subject}" rows'

    def rows(self, audit: AuditInput, subject: str) -> Positions:
        if subject in (ONE_ANSWER, SWAPPED, GUESSING):
            return audit.labelled
        labels = audit.labels
        names = [subject] if subject in labels else subject.split(" → ")[0].split(" ↔ ")
        codes = [code for code, name in enumerate(labels) if name in names]
        return audit.labelled[np.isin(audit.gold[audit.labelled], codes)]


def _weak_labels(counts: NDArray[np.intp]) -> list[int]:
    """Labels that are never answered, fail more than other rows, or of many keep getting one wrong answer.

    The tests are Fisher's, with Bonferroni's correction.
    """
    from scipy.stats import hypergeom

    sizes, total, labels = counts.sum(axis=1), counts.sum(), np.arange(len(counts))
    wrong = sizes - counts.diagonal()
    rate, others = wrong / sizes.clip(1), (wrong.sum() - wrong) / (total - sizes).clip(1)
    p = hypergeom.sf(wrong - 1, total, wrong.sum(), sizes) * np.count_nonzero(sizes)
    weak = (p <= _ALPHA) & (rate >= np.maximum(others + _LEAST_GAP, 1.5 * others))
    weak |= (counts.sum(axis=0) == 0) & (sizes >= 5)
    if len(counts) > _FEW_LABELS:
        rivals = [_rival(counts, label) for label in labels.tolist()]
        taken, gained = counts[labels, rivals], (counts.sum(axis=0) - counts.diagonal())[rivals]
        p = hypergeom.sf(taken - 1, total - sizes[rivals], gained, sizes) * len(counts) * (len(counts) - 1)
        weak |= (p <= _ALPHA) & (taken >= np.maximum(4, 0.2 * sizes))
    return sorted(labels[weak].tolist(), key=lambda label: -wrong[label])


def _rival(counts: NDArray[np.intp], label: int) -> int:
    """The wrong answer that a label's rows get most often."""
    return int(np.where(np.arange(len(counts)) == label, -1, counts[label]).argmax())


def _finding(audit: AuditInput, counts: NDArray[np.intp], label: int, rival: int, mutual: bool) -> Finding:
    name, other = audit.labels[label], audit.labels[rival]
    gap = Mistakes.of(audit).gap(np.flatnonzero(np.isin(audit.gold, [label, rival] if mutual else [label])))
    taken = replace(gap, failed=gap.failed[np.isin(audit.predicted[gap.failed], [label, rival])])
    rate = f"{percent(taken.rate.mean)} of the {gap.size:,}"
    subject, title = f"{name} → {other}", f'The model takes {rate} "{name}" rows for "{other}".'
    advice = "Read the cases, and sharpen the labelling guide where people would disagree. "
    advice += teach(audit, f'rows that show what sets "{name}" apart from "{other}"')
    if never := not counts[:, label].any():
        subject, title = name, f'The model never answers "{name}", and most often gives "{other}" for it.'
        advice = f'Check that the model knows "{name}" under this name. {teach(audit, "rows of it")}'
    elif len(taken.failed) < len(gap.failed) / 2:
        subject = name
        title = f'The model misses {percent(gap.rate.mean)} of the {gap.size:,} "{name}" rows.'
        advice = f'They go to several labels, most often "{other}". {teach(audit, "varied rows of it")}'
    else:
        gap = taken
        if mutual:
            subject = " ↔ ".join(sorted([name, other]))
            title = f'"{name}" and "{other}" are taken for each other in {rate} rows of the two.'
        if mutual and gap.rate.mean > 2 / 3:
            advice = "It gives each the other's name more often than its own. Check whether they are swapped."
    if len(counts) <= _FEW_LABELS and audit.has_probabilities and not audit.policy.threshold:
        advice += f" `{THRESHOLD} --metric f1:{quote(name)}` finds a threshold that catches more of them."
    severity = gap.severity(_HIGH_GAP, _MEDIUM_GAP) if gap.cost else "low"
    finding = gap.finding(ConfusionCheck.name, subject, "", "high" if never else severity, advice)
    return replace(finding, title=title)


def _with_look_alikes(audit: AuditInput, finding: Finding) -> tuple[Case, ...]:
    """Its mistakes that share most words with a row that has the model's answer as its label, and others."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    is_own = audit.dataset.frame.index.isin(finding.rows) & audit.mistaken
    is_rival = np.isin(audit.gold, audit.predicted[is_own]) & ~audit.mistaken
    own, rivals = (sampled(np.flatnonzero(rows), _COMPARED_ROWS, audit.seed) for rows in (is_own, is_rival))
    if not len(rivals):
        return finding.cases
    texts = [tokens(audit.examples[at].joined.lower()) or [""] for at in (*own, *rivals)]
    words = TfidfVectorizer(analyzer=list, sublinear_tf=True).fit_transform(texts)
    cosines = (words[: len(own)] @ words[len(own) :].T).toarray()
    cosines *= audit.predicted[own, None] == audit.gold[rivals]
    note = "A row with much the same words has the label that the model gave."
    cases = [
        side_by_side(audit, int(own[at]), int(rivals[cosines[at].argmax()]), note)
        for at in np.argsort(-cosines.max(1))[: CASES // 2]
        if cosines[at].max() >= _ALIKE_COSINE
    ]
    shown = {case.row for case in cases}
    return (*cases, *(case for case in finding.cases if case.row not in shown))[:CASES]
