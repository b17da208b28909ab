"""Gold labels that look wrong, with the label that each should have."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from flipmap.audit.audit_input import AuditInput, Mask
from flipmap.audit.checks.whole_model import explained_already
from flipmap.audit.finding import Case, Chart, Finding, bar
from flipmap.audit.row_checks import RowCheck, case_of, once_per_audit, too_few_labels
from flipmap.data.dataset import Dataset, examples_in
from flipmap.maps.wrong_labels import FEWEST_ROWS, LabelReview, plain_texts, review_labels
from flipmap.wording import percent

_MOST_CASES = 100
_HIGH_LISTED, _MEDIUM_ESTIMATED = 0.08, 0.025
_WORTH_AN_ESTIMATE = 1.3
_FIFTHS = ("Hardest fifth", "Second", "Third", "Fourth", "Plainest fifth")
_PLAIN = slice(3, None)
_MOST_DISPUTED_IF_PLAIN = 0.08


class LabelsCheck(RowCheck):
    name = "labels"
    is_about_data = True
    asks = "Which gold labels look wrong?"

    def why_not(self, audit: AuditInput) -> str | None:
        if reason := too_few_labels(audit, FEWEST_ROWS):
            return reason
        if not np.ptp(audit.gold[audit.labelled]):
            return "It needs rows of two labels or more."
        if reason := explained_already(audit):
            return reason
        own, training = _reviews(audit)
        if any(review and review.wrong.size for review in (own, training)):
            return None
        if own is None:
            return (
                "Judging a label takes a good second opinion. The model is too often wrong or was "
                "trained on these rows, and the other rows predict each row's label poorly."
            )
        if (disputed := np.concatenate(_disputed_by_fifth(own)[_PLAIN]).mean()) > _MOST_DISPUTED_IF_PLAIN:
            return (
                f"It cannot tell wrong labels from hard rows here: {percent(disputed)} of even the "
                "plainest-looking rows are disputed."
            )
        return None

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        own, training = _reviews(audit)
        if own and own.wrong.size:
            cases = (
                replace(case_of(audit, row, f'It should be "{better}".'), expected=better)
                for row, better in _corrections(audit, own)
            )
            advice = "Read them and correct those that are wrong: until then the measured accuracy is off."
            finding = _finding("wrong labels", "gold labels", own, advice)
            yield replace(finding, rows=audit.row_numbers(own.rows[own.wrong]), cases=tuple(cases))
        if audit.train is not None and training and training.wrong.size:
            advice = "Read them, correct or drop those that are wrong, and train again."
            finding = _finding("wrong training labels", "training labels", training, advice)
            yield replace(finding, cases=tuple(_training_cases(audit, audit.train, training)))


@once_per_audit
def _reviews(audit: AuditInput) -> tuple[LabelReview | None, LabelReview | None]:
    """Of the audited labels, and of the training labels where those are other rows."""
    # A model agrees with the labels that it was trained on, wrong or not.
    probabilities = None if audit.trained_on.mean() > 0.5 else audit.probabilities
    own = review_labels(audit.dataset, audit.labels, probabilities, audit.encode, audit.seed)
    train = audit.train
    if train is None or plain_texts(train).isin(plain_texts(audit.dataset)).all():
        return own, None
    return own, review_labels(train, audit.labels, None, audit.encode, audit.seed)


def _corrections(audit: AuditInput, review: LabelReview) -> list[tuple[int, str]]:
    """The position of each row to show, and the label that it should have."""
    consensus = review.noise.consensus
    return [(review.rows[at], audit.labels[consensus[at].argmax()]) for at in review.wrong[:_MOST_CASES]]


def _disputed_by_fifth(review: LabelReview) -> list[Mask]:
    """Whether the predictors give each row another label, from the rows that they are least sure of."""
    consensus = review.noise.consensus
    is_disputed = consensus.argmax(axis=1) != review.gold
    return np.array_split(is_disputed[np.argsort(consensus.max(axis=1))], len(_FIFTHS))


def _finding(subject: str, what: str, review: LabelReview, advice: str) -> Finding:
    listed, tested, estimated = len(review.wrong), len(review.rows), review.noise.rate
    share = listed / tested
    title = f"{listed:,} of {tested:,} {what} ({percent(share)}) look wrong"
    if estimated >= _WORTH_AN_ESTIMATE * share:
        title += f", and about {percent(estimated)} may be, counting rows too hard to judge"
    bars = tuple(
        bar(name, disputed.sum(), len(disputed), at_fault=name in _FIFTHS[_PLAIN])
        for name, disputed in zip(_FIFTHS, _disputed_by_fifth(review), strict=True)
    )
    return Finding(
        check=LabelsCheck.name,
        subject=subject,
        severity="high" if share >= _HIGH_LISTED else "medium" if estimated >= _MEDIUM_ESTIMATED else "low",
        title=f"{title}.",
        advice=f"Going by {' and by '.join(review.predictors)}, these rows plainly have another label, which "
        f"each case names. {advice}",
        tested=tested,
        failed=listed,
        harm=share,
        chart=Chart("bars", "Labels disputed, from hard rows to plain ones", bars),
    )


def _training_cases(audit: AuditInput, train: Dataset, review: LabelReview) -> Iterator[Case]:
    examples, shown = examples_in(train.frame, audit.columns), _corrections(audit, review)[: audit.budget]
    for (row, better), answer in zip(shown, audit.answers([examples[row] for row, _ in shown]), strict=True):
        yield Case(
            row=None,
            example=examples[row],
            label=train.frame["label"].iloc[row],
            prediction=audit.name(answer.chosen),
            probability=answer.probability,
            expected=better,
            note=f'Training row {train.frame.index[row]} should be "{better}".',
        )
