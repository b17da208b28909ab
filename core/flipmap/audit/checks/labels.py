"""Gold labels that look wrong, with the label that each should have."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from flipmap.audit.audit_input import AuditInput, Positions
from flipmap.audit.checks.label_noise import MODEL, WORDS, Noise, Scores, fit_noise, word_scores
from flipmap.audit.checks.whole_model import explained_already
from flipmap.audit.finding import Case, Chart, Finding, Severity, bar
from flipmap.audit.row_checks import RowCheck, case_of, once_per_audit, too_few_labels
from flipmap.data.dataset import Dataset
from flipmap.maps.dcc import agreement
from flipmap.maps.wrong_labels import plain_texts
from flipmap.stats.estimates import proportion
from flipmap.wording import percent

_FEWEST_ROWS, _MOST_ROWS = 50, 10_000
_MOST_CASES = 100
# Each listed label is more likely wrong than right, and this share of the list is expected to be.
_DOUBT, _PRECISION = 0.5, 0.85
_FEWEST_SUSPECTS = 3
# Likelihood ratio statistics for p = 0.025 and 0.005. One reader alone must meet the second.
_EVIDENCE = {2: 3.84, 1: 6.63}
# Readers that are right less often than this, or seldom sure, cannot show where disagreement levels off.
_ABLE, _SURE_ENOUGH = 0.3, 0.75
_PLAIN_SHARE = 0.4
_MEMORISED = 0.97


@dataclass(frozen=True, eq=False)
class Reading:
    """The labels of some `rows` of a dataset, as the readers see them. `suspects` are positions in `rows`."""

    rows: Positions
    gold: Positions
    noise: Noise
    suspects: Positions
    readers: tuple[str, ...]

    @property
    def plainest(self) -> Positions:
        return np.argsort(-self.noise.consensus.max(axis=1))[: round(_PLAIN_SHARE * len(self.rows))]

    @property
    def disputed(self) -> Positions:
        return np.asarray(self.noise.consensus.argmax(axis=1) != self.gold, np.intp)


class Labels(RowCheck):
    name = "labels"
    is_about_data = True
    asks = "Which gold labels look wrong?"

    def why_not(self, audit: AuditInput) -> str | None:
        if reason := too_few_labels(audit, _FEWEST_ROWS):
            return reason
        if not np.ptp(audit.gold[audit.labelled]):
            return "It needs rows of two labels or more."
        if reason := explained_already(audit):
            return reason
        own, training = _audited(audit), _training(audit)
        if training and len(training.suspects):
            return None
        if own is None:
            return (
                "Judging a label takes a good second opinion. The model is too often wrong or was "
                "trained on these rows, and their words alone predict the labels poorly."
            )
        if not len(own.suspects) and (unclear := own.disputed[own.plainest].mean()) > 0.08:
            return (
                f"It cannot tell wrong labels from hard rows here: {percent(unclear)} of even the "
                "plainest-looking rows are disputed."
            )
        return None

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        labels = audit.labels
        if (own := _audited(audit)) and len(own.suspects):
            suggested = own.noise.consensus.argmax(axis=1)
            cases = [
                replace(
                    case_of(audit, own.rows[i], f'It should be "{labels[suggested[i]]}".'),
                    expected=labels[suggested[i]],
                )
                for i in own.suspects[:_MOST_CASES]
            ]
            advice = "Read them and correct those that are wrong: until then the measured accuracy is off."
            finding = _finding("wrong labels", "gold labels", own, advice)
            yield replace(finding, rows=audit.row_numbers(own.rows[own.suspects]), cases=tuple(cases))
        if audit.train is not None and (training := _training(audit)) and len(training.suspects):
            advice = "Read them, correct or drop those that are wrong, and train again."
            finding = _finding("wrong training labels", "training labels", training, advice)
            yield replace(finding, cases=tuple(_training_cases(audit, audit.train, training)))


@once_per_audit
def _audited(audit: AuditInput) -> Reading | None:
    rows = _distinct(audit.dataset, audit.gold, audit.seed)
    if len(rows) < _FEWEST_ROWS:
        return None
    gold = audit.gold[rows]
    words = {WORDS: word_scores([audit.examples[row] for row in rows], gold, len(audit.labels))}
    model = {MODEL: np.log(audit.probabilities[rows].astype(np.float64).clip(1e-9))}
    # A model agrees with the labels that it was trained on, wrong or not.
    seen = audit.train is not None and plain_texts(audit.dataset).isin(plain_texts(audit.train)).mean() > 0.5
    both = None if seen else _read(audit.dataset, rows, gold, model | words)
    if seen or ((audit.predicted[rows] == gold).mean() >= _MEMORISED and not (both and len(both.suspects))):
        alone = _read(audit.dataset, rows, gold, words)
        return alone if seen or (alone and len(alone.suspects)) else both
    return both


@once_per_audit
def _training(audit: AuditInput) -> Reading | None:
    if (train := audit.train) is None or plain_texts(train).isin(plain_texts(audit.dataset)).all():
        return None
    labels, examples = audit.labels, train.examples()
    codes = pd.Index(labels).get_indexer(pd.Index(train.frame["label"]))
    if len(rows := _distinct(train, codes, audit.seed)) < _FEWEST_ROWS:
        return None
    scores = word_scores([examples[row] for row in rows], codes[rows], len(labels))
    return _read(train, rows, codes[rows], {WORDS: scores})


def _distinct(dataset: Dataset, gold: Positions, seed: int) -> Positions:
    """Labelled rows in random order, one of each text. Copies with other labels have their own check."""
    table = pd.DataFrame({"text": plain_texts(dataset), "gold": gold})[gold >= 0].drop_duplicates()
    rows = table.drop_duplicates("text", keep=False).index.to_numpy()
    return np.random.default_rng(seed).permutation(rows)[:_MOST_ROWS]


def _read(dataset: Dataset, rows: Positions, gold: Positions, readers: dict[str, Scores]) -> Reading | None:
    from sklearn.metrics import cohen_kappa_score

    able = {
        name: s
        for name, s in readers.items()
        if np.ptp(gold) and cohen_kappa_score(gold, s.argmax(axis=1)) >= _ABLE
    }
    if not able or (noise := fit_noise(able, gold)).consensus.max(axis=1).mean() < _SURE_ENOUGH:
        return None
    order = np.argsort(-noise.doubt)
    listed = order[noise.doubt[order].cumsum() >= _PRECISION * np.arange(1, len(order) + 1)]
    doubted = np.isin(np.arange(len(rows)), listed) & (noise.doubt >= _DOUBT)
    unanimous = doubted & np.all([scores.argmax(axis=1) != gold for scores in able.values()], axis=0)
    vouched = (agreement(dataset) > 0.5).to_numpy()[rows]
    suspects = np.flatnonzero(unanimous & ~vouched)
    # Where the doubts are mostly one reader's alone, they are that reader's fault.
    if noise.evidence < _EVIDENCE[len(able)] or len(suspects) < max(_FEWEST_SUSPECTS, 0.6 * doubted.sum()):
        suspects = suspects[:0]
    return Reading(rows, gold, noise, suspects[np.argsort(-noise.doubt[suspects])], tuple(able))


def _finding(subject: str, what: str, reading: Reading, advice: str) -> Finding:
    count, noise = len(reading.suspects), reading.noise
    rate = proportion(count, len(reading.rows))
    severity: Severity = "high" if rate.mean >= 0.08 else "medium" if noise.rate >= 0.025 else "low"
    title = f"{count:,} of {rate.n:,} {what} ({percent(rate.mean)}) look wrong"
    if noise.rate >= 1.3 * rate.mean:
        title += f", and about {percent(noise.rate)} may be, counting rows too hard to judge"
    why = (
        f"Going by {' and by '.join(reading.readers)}, these rows plainly have another label, which "
        "each case names."
    )
    fifths = np.array_split(np.argsort(noise.consensus.max(axis=1)), 5)
    names = ("Hardest fifth", "Second", "Third", "Fourth", "Plainest fifth")
    bars = tuple(
        bar(name, reading.disputed[part].sum(), len(part), name in names[3:])
        for name, part in zip(names, fifths, strict=True)
    )
    return Finding(
        check="labels",
        subject=subject,
        severity=severity,
        title=f"{title}.",
        advice=f"{why} {advice}",
        tested=rate.n,
        failed=count,
        harm=rate.mean,
        chart=Chart("bars", "Labels disputed, from hard rows to plain ones", bars),
    )


def _training_cases(audit: AuditInput, train: Dataset, reading: Reading) -> Iterator[Case]:
    labels, examples = audit.labels, train.examples()
    shown = reading.suspects[: min(_MOST_CASES, audit.budget)]
    for i, answer in zip(shown, audit.answers([examples[row] for row in reading.rows[shown]]), strict=True):
        better = labels[reading.noise.consensus[i].argmax()]
        yield Case(
            row=None,
            example=examples[reading.rows[i]],
            label=labels[reading.gold[i]],
            prediction=audit.name(answer.chosen),
            probability=answer.probability,
            expected=better,
            note=f'Training row {train.frame.index[reading.rows[i]]} should be "{better}".',
        )
