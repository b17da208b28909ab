"""Copies of a row that have another label, and copies of training rows among the audited ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from flipmap.audit.audit_input import AuditInput, Positions
from flipmap.audit.finding import Case, Chart, Finding, Severity, bar
from flipmap.audit.row_checks import CASES, RowCheck, case_of, side_by_side, telling, too_few_labels
from flipmap.data.dataset import Dataset, examples_in
from flipmap.errors import OPTION, worded
from flipmap.maps.wrong_labels import plain_texts
from flipmap.stats.estimates import proportion
from flipmap.wording import percent

_NEAR = 0.85
_BANDS, _HASHES_PER_BAND, _BUCKETS = 10, 2, 2**20
_SETTLE = "No model can get both right. Settle each text's label, and keep one copy."


class Duplicates(RowCheck):
    name = "duplicates"
    is_about_data = True
    asks = "Are there copies with other labels, or copies of training rows?"

    def why_not(self, audit: AuditInput) -> str | None:
        if audit.train is not None or (reason := too_few_labels(audit, 2)) is None:
            return None
        return worded(f"{reason} Or give {OPTION.train}, to look for copies of training rows.")

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        yield from _conflicts(audit)
        if audit.train is not None:
            yield from _leaks(audit, audit.train)
            # Training rows that are also audited had their turn above.
            if not plain_texts(audit.train).isin(plain_texts(audit.dataset)).all():
                yield from _training_conflicts(audit, audit.train)


def _disagreements(dataset: Dataset) -> tuple[Positions, list[tuple[int, int]]]:
    """The rows that have a copy with another label, and two such rows for each text, the shortest first."""
    table = pd.DataFrame({"text": plain_texts(dataset), "label": dataset.frame["label"].to_numpy()}).dropna()
    table = table[table.groupby("text")["label"].transform("nunique") > 1]
    copies = table.drop_duplicates().groupby("text").groups
    pairs = [(copies[text][0], copies[text][1]) for text in sorted(copies, key=lambda text: len(str(text)))]
    return table.index.to_numpy(), pairs


def _conflict(subject: str, whose: str, dataset: Dataset, rows: Positions) -> Finding:
    rate = proportion(len(rows), int(dataset.frame["label"].notna().sum()))
    severity: Severity = (
        "low" if len(rows) < 6 or rate.mean < 0.01 else "medium" if rate.mean < 0.1 else "high"
    )
    title = f"{len(rows):,} of {rate.n:,} {whose} ({percent(rate.mean)}) have a copy with another label."
    return Finding(
        check="duplicates",
        subject=subject,
        severity=severity,
        title=title,
        advice=_SETTLE,
        tested=rate.n,
        failed=len(rows),
        harm=rate.mean / 2,
    )


def _conflicts(audit: AuditInput) -> Iterator[Finding]:
    rows, pairs = _disagreements(audit.dataset)
    if pairs:
        yield replace(
            _conflict("copies with other labels", "rows", audit.dataset, rows),
            rows=audit.row_numbers(rows),
            cases=tuple(side_by_side(audit, a, b, "The same text has two labels.") for a, b in pairs[:CASES]),
        )


def _training_conflicts(audit: AuditInput, train: Dataset) -> Iterator[Finding]:
    rows, pairs = _disagreements(train)
    if not pairs:
        return
    examples, numbers, labels = (
        examples_in(train.frame, audit.columns),
        train.frame.index,
        train.frame["label"].to_numpy(),
    )
    shown, cases = pairs[: min(CASES, audit.budget)], []
    for (a, b), answer in zip(shown, audit.answers([examples[a] for a, _ in shown]), strict=True):
        note = (
            f'Training row {numbers[a]} is "{labels[a]}", and its copy, row {numbers[b]}, is "{labels[b]}".'
        )
        cases.append(
            Case(None, examples[a], labels[a], audit.name(answer.chosen), answer.probability, note=note)
        )
    finding = _conflict("training copies with other labels", "training rows", train, rows)
    yield replace(finding, cases=tuple(cases))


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
    if not (sources := training_copies(audit, train)):
        return
    copies, total = np.array(sorted(sources)), len(audit.dataset)
    rate, right = proportion(len(copies), total), ~audit.mistaken
    seen, unseen = np.intersect1d(audit.labelled, copies), np.setdiff1d(audit.labelled, copies)
    title = (
        f"{len(copies):,} of {total:,} rows ({percent(rate.mean)}) are copies or near copies of training rows"
    )
    inflation, chart = 0.0, None
    if len(seen) and len(unseen) >= 20:
        overall, honest = right[audit.labelled].mean(), right[unseen].mean()
        inflation = float(overall - honest)
        if inflation >= 0.005:
            title += f", which lifts the accuracy from {honest:.1%} to {overall:.1%}"
        bars = (
            bar("Copies", right[seen].sum(), len(seen), True),
            bar("New rows", right[unseen].sum(), len(unseen)),
        )
        chart = Chart("bars", "Rows right", bars)
    exact = plain_texts(audit.dataset).isin(plain_texts(train)).mean()
    severity: Severity = (
        "medium" if len(copies) >= 3 and (exact >= 0.03 or rate.mean >= 0.08 or inflation >= 0.01) else "low"
    )
    if severity == "medium" and (rate.mean >= 0.5 or inflation >= 0.03):
        severity = "high"
    elif severity == "low" and exact < 0.01 and inflation < 0.005:  # Short texts are often alike by chance.
        return
    advice = "Remove them from the audited data, or split the two files again with all copies on one side."
    if rate.mean > 0.9:
        advice = "The accuracy shows only what the model remembers. Audit rows that it was not trained on."
    originals = examples_in(train.frame, audit.columns)
    shown = telling(audit, copies)[: audit.budget]
    answers = audit.answers([originals[sources[position]] for position in shown])
    cases = [
        replace(
            case_of(audit, position, f"A copy of training row {train.frame.index[sources[position]]}."),
            other=originals[sources[position]],
            other_prediction=audit.name(answer.chosen),
            other_probability=answer.probability,
        )
        for position, answer in zip(shown, answers, strict=True)
    ]
    yield Finding(
        check="duplicates",
        subject="copies of training rows",
        severity=severity,
        title=f"{title}.",
        advice=advice,
        tested=total,
        failed=len(copies),
        harm=max(inflation, rate.mean / 5),
        rows=audit.row_numbers(copies),
        cases=tuple(cases),
        chart=chart,
    )
