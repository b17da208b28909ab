"""Copies of a row that have another label, and copies of training rows among the audited ones."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.finding import Case, Finding, Severity
from flipmap.audit.row_checks import CASES, RowCheck, case_of, side_by_side, telling, too_few_labels
from flipmap.data.dataset import Dataset, examples_in
from flipmap.errors import OPTION, worded
from flipmap.maps.wrong_labels import plain_texts
from flipmap.wording import percent

_NEAR = 0.85
_BANDS, _HASHES_PER_BAND, _BUCKETS = 10, 2, 2**20
_FEWEST_NEW_ROWS = 20
# Any large file has a few. With fewer than both of these, settling them would move no metric.
_FEWEST_CONFLICTS, _LEAST_CONFLICT_RATE = 10, 0.005


class Duplicates(RowCheck):
    name = "duplicates"
    is_about_data = True
    asks = "Are there copies with other labels, or copies of training rows?"

    def why_not(self, audit: AuditInput) -> str | None:
        if audit.train is not None or (reason := too_few_labels(audit, 2)) is None:
            return None
        return worded(f"{reason} Or give {OPTION.train}, to look for copies of training rows.")

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        yield from _conflicts(audit, audit.dataset, "")
        if audit.train is not None:
            yield from _leaks(audit, audit.train)
            # Training rows that are also audited had their turn above.
            if not plain_texts(audit.train).isin(plain_texts(audit.dataset)).all():
                yield from _conflicts(audit, audit.train, "training ")


def _conflicts(audit: AuditInput, dataset: Dataset, whose: str) -> Iterator[Finding]:
    """The rows that have a copy with another label. The cases are the shortest such texts."""
    table = pd.DataFrame({"text": plain_texts(dataset), "label": dataset.frame["label"].to_numpy()}).dropna()
    disputed = table[table.groupby("text")["label"].transform("nunique") > 1]
    if len(disputed) < min(_FEWEST_CONFLICTS, _LEAST_CONFLICT_RATE * len(table)) or disputed.empty:
        return
    rate, copies = len(disputed) / len(table), disputed.drop_duplicates().groupby("text").groups
    pairs = [copies[text][:2] for text in sorted(copies, key=lambda text: len(str(text)))[:CASES]]
    note = "The same text has two labels."
    cases = (
        _training_cases(audit, dataset, pairs)
        if whose
        else (side_by_side(audit, a, b, note) for a, b in pairs)
    )
    yield Finding(
        check="duplicates",
        subject=f"{whose}copies with other labels",
        severity="low" if len(disputed) < 6 or rate < 0.01 else "medium" if rate < 0.1 else "high",
        title=f"{percent(rate)} of {len(table):,} {whose}rows have a copy with another label.",
        advice="No model can get both right. Settle each text's label, and keep one copy.",
        tested=len(table),
        failed=len(disputed),
        harm=0.0 if whose else float(audit.costs[disputed.index].sum()),
        rows=() if whose else audit.row_numbers(disputed.index.to_numpy()),
        cases=tuple(cases),
    )


def _training_cases(audit: AuditInput, train: Dataset, pairs: Sequence[pd.Index]) -> Iterator[Case]:
    for pair in pairs[: audit.budget]:
        rows = train.frame.iloc[pair]
        example, labels = examples_in(rows, audit.columns)[0], rows["label"]
        (answer,) = audit.answers([example])
        note = " ".join(f'Training row {row} is "{label}".' for row, label in labels.items())
        yield Case(None, example, labels.iloc[0], audit.name(answer.chosen), answer.probability, note=note)


def training_copies(audit: AuditInput, train: Dataset) -> dict[int, int]:
    """For each audited row that is in the training data, or nearly so with the same label, where it is."""
    from rapidfuzz.distance import Indel

    texts, known = plain_texts(audit.dataset).tolist(), plain_texts(train).tolist()
    places = {text: place for place, text in enumerate(known)}
    found = {position: places[text] for position, text in enumerate(texts) if text in places}
    ours, theirs = audit.dataset.frame["label"].tolist(), train.frame["label"].tolist()
    for position, place in _likely_copies(texts, known):
        # A few changed words with another label are a counterfactual, and no leak.
        if position in found or (audit.gold[position] >= 0 and ours[position] != theirs[place]):
            continue
        fields = zip(texts[position].split("\n"), known[place].split("\n"), strict=False)
        if all(Indel.normalized_similarity(a.split(), b.split()) >= _NEAR for a, b in fields):
            found[position] = place
    return found


def _likely_copies(texts: Sequence[str], known: Sequence[str]) -> list[tuple[int, int]]:
    """Pairs that share a MinHash band of word pairs (Broder 1997), which takes linear time."""
    from sklearn.feature_extraction.text import HashingVectorizer

    hasher = HashingVectorizer(
        token_pattern=r"\S+", ngram_range=(2, 2), n_features=_BUCKETS, alternate_sign=False
    )
    grams = hasher.transform([f"^ {text} $" for text in (*texts, *known)])
    rng, pairs = np.random.default_rng(0), set()
    for _ in range(_BANDS):
        keys = np.zeros(grams.shape[0], np.int64)
        for _ in range(_HASHES_PER_BAND):
            hashes = rng.integers(2**31, size=_BUCKETS, dtype=np.int32)
            keys = (keys << 31) + np.minimum.reduceat(hashes[grams.indices], grams.indptr[:-1])
        places = {key: place for place, key in enumerate(keys[len(texts) :].tolist())}
        pairs |= {(i, places[key]) for i, key in enumerate(keys[: len(texts)].tolist()) if key in places}
    return sorted(pairs)


def _leaks(audit: AuditInput, train: Dataset) -> Iterator[Finding]:
    sources, total = training_copies(audit, train), len(audit.dataset)
    copies, rate = np.array(sorted(sources), np.intp), len(sources) / total
    unseen, inflation = np.setdiff1d(audit.labelled, copies), 0.0
    if len(unseen) >= _FEWEST_NEW_ROWS:
        inflation = float(audit.mistaken[unseen].mean() - audit.mistaken[audit.labelled].mean())
    exact = plain_texts(audit.dataset).isin(plain_texts(train)).mean()
    severity: Severity = "low"
    if len(copies) >= 3 and (exact >= 0.03 or rate >= 0.08 or inflation >= 0.01):
        severity = "high" if rate >= 0.5 or inflation >= 0.03 else "medium"
    elif exact < 0.01 and inflation < 0.005:  # Short texts are often alike by chance.
        return
    lift = f", which lifts the accuracy by {inflation * 100:.1f} points" * (inflation >= 0.005)
    notes = {at: f"A copy of training row {train.frame.index[place]}." for at, place in sources.items()}
    yield Finding(
        check="duplicates",
        subject="copies of training rows",
        severity=severity,
        title=f"{percent(rate)} of {total:,} rows are copies or near copies of training rows{lift}.",
        advice="Audit rows that the model was not trained on: split the files with all copies on one side.",
        tested=total,
        failed=len(copies),
        harm=max(inflation, 0),
        rows=audit.row_numbers(copies),
        cases=tuple(case_of(audit, at, notes[at]) for at in telling(audit, copies)),
    )
