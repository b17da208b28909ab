"""Ways to cut the data into slices: by a column, by the form of a text, by topic and by word."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from flipmap.audit.audit_input import AuditInput, Positions
from flipmap.audit.checks.gaps import FEWEST_ROWS
from flipmap.audit.checks.shortcut.patterns import word_overlap
from flipmap.audit.row_checks import once_per_audit
from flipmap.data.answer_columns import answer_columns
from flipmap.language import words

Family = Literal["column", "form", "topic", "word"]

TRUNCATED = "truncated=yes"
_OWN_COLUMNS = ("text", "pair", "label", "votes")
_MOST_PLAIN_VALUES = 12
_DIMENSIONS = 30
_CLUSTER_COUNTS = (4, 12, 30)
_ROWS_PER_CLUSTER = 25
_NAME_CHARACTERS = 100


@dataclass(frozen=True, eq=False)
class RowSlice:
    """`described` follows "rows" in a sentence. `group` is the column or measure."""

    family: Family
    group: str
    subject: str
    described: str
    positions: Positions
    key: str = ""


@once_per_audit
def slices_of(audit: AuditInput) -> dict[str, RowSlice]:
    """The slices of the labelled rows, by subject. A column made from the answers gives none."""
    rows = audit.labelled
    found = [*_columns(audit, rows), *_by_text(audit, rows)] if len(rows) else []
    return {part.subject: part for part in reversed(found) if FEWEST_ROWS <= len(part.positions) < len(rows)}


def _columns(audit: AuditInput, rows: Positions) -> Iterator[RowSlice]:
    """The columns of `groups` have a check of their own."""
    left_out = [*_OWN_COLUMNS, *audit.policy.groups]
    frame = audit.dataset.frame.iloc[rows].drop(columns=left_out, errors="ignore").fillna("").astype(str)
    labels, answers = (*audit.labels, *audit.dataset.file_labels.values()), audit.predictions[rows]
    for column in frame.columns.drop(list(answer_columns(frame, labels, audit.gold[rows], answers))):
        yield from column_slices(audit, column)


def group_slices(audit: AuditInput) -> Iterator[RowSlice]:
    for column in audit.policy.groups:
        yield from column_slices(audit, column)


def column_slices(audit: AuditInput, column: str) -> Iterator[RowSlice]:
    rows = audit.labelled
    values = audit.dataset.frame[column].iloc[rows].fillna("").astype(str).str.strip()
    for named in (values.replace("", "(empty)"), *_ranges(values)):
        common = named.map(named.value_counts()).to_numpy() >= FEWEST_ROWS
        for value, members in pd.Series(rows[common]).groupby(named.to_numpy()[common]):
            subject = f"{column}={value}"
            yield RowSlice("column", column, subject, f"with {subject}", members.to_numpy())


def _ranges(values: pd.Series) -> Iterator[pd.Series]:
    """Each row's fifth, such as "18 to 25", for a column of many numbers or of ISO dates."""
    filled = values[values != ""].reset_index(drop=True)
    if filled.nunique() <= _MOST_PLAIN_VALUES:
        return
    order = pd.to_numeric(filled, errors="coerce")
    if order.isna().mean() > 0.05:
        if not filled.str.match(r"\d{4}-\d\d").all():
            return
        order = filled = filled.str[:10]
    fifths = pd.Series(np.ceil(order.rank(pct=True) * 5))
    ends = filled[order.sort_values().index].groupby(fifths).agg(["first", "last"])
    named = np.full(len(values), None, object)
    named[(values != "").to_numpy()] = fifths.map(ends["first"] + " to " + ends["last"])
    yield pd.Series(named)


def _by_text(audit: AuditInput, rows: Positions) -> Iterator[RowSlice]:
    from sklearn.feature_extraction.text import CountVectorizer

    examples = [audit.examples[row] for row in rows]
    cut = np.array(audit.classifier.truncated(examples))
    yield RowSlice("form", "truncated", TRUNCATED, "that are longer than the model reads", rows[cut])
    capitals = np.array([example.joined.isupper() for example in examples])
    yield RowSlice("form", "case", "case=capitals", "written in capitals", rows[capitals])
    counter = CountVectorizer(analyzer=_words)
    counts = counter.fit_transform([example.joined for example in examples] + ["-0"])[:-1].tocsc()
    vocabulary = counter.get_feature_names_out()
    yield from _ends("length", ("short", "long"), counts.sum(axis=1).A1, rows, "of {} words or {}")
    if audit.dataset.is_pair:
        shared = [word_overlap(example) for example in examples]
        sentence = "where {}% or {} of the second text's words are in the first"
        yield from _ends("overlap", ("low", "high"), np.round(np.array(shared) * 100), rows, sentence)
    negates = np.array([audit.language.negates(word) for word in vocabulary])
    negated = counts[:, negates].getnnz(axis=1) > 0
    yield RowSlice("form", "negation", "negation=yes", 'with a negation such as "not"', rows[negated])
    holders, common = counts.getnnz(axis=0), np.isin(vocabulary, list(audit.language.stop_words))
    telling = ~common & ~negates & (holders > 1)
    yield from _topics(audit, counts[:, telling], vocabulary[telling])
    for column in np.flatnonzero(telling & (holders >= FEWEST_ROWS)):
        word = vocabulary[column]
        yield RowSlice("word", word, f"word={word}", f'that hold "{word}"', rows[counts[:, column].indices])


def _words(text: str) -> list[str]:
    return [word.text for word in words(text.lower())]


def _ends(
    measure: str, names: tuple[str, str], values: Any, rows: Positions, sentence: str
) -> Iterator[RowSlice]:
    """The tenth, the quarter and the half of the rows at each end of a measure, with their ties."""
    for share, degree in ((0.1, "very "), (0.25, ""), (0.5, "rather ")):
        low, high = np.quantile(values, [share, 1 - share], method="nearest")
        for name, limit, side, held in (
            (names[0], low, "less", values <= low),
            (names[1], high, "more", values >= high),
        ):
            subject = f"{measure}={degree}{name}"
            yield RowSlice("form", measure, subject, sentence.format(int(limit), side), rows[held])


def _topics(audit: AuditInput, counts: Any, vocabulary: Any) -> Iterator[RowSlice]:
    """Clusters by latent semantic analysis. Each is named by its most typical text, if that is short."""
    from sklearn.cluster import MiniBatchKMeans
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    rows, seed = audit.labelled, audit.seed
    sizes = [size for size in _CLUSTER_COUNTS if size * _ROWS_PER_CLUSTER <= len(rows)]
    if not sizes or len(vocabulary) < 10:
        return
    weights = TfidfTransformer(sublinear_tf=True).fit_transform(counts.tocsr())
    vectors = normalize(weights @ randomized_svd(weights, _DIMENSIONS, random_state=seed)[2].T)
    for size in sizes:
        clusters = MiniBatchKMeans(size, n_init=3, random_state=seed).fit_predict(vectors)
        for cluster in np.unique(clusters):
            members = clusters == cluster
            marks = weights[members].mean(axis=0).A1 - weights.mean(axis=0).A1
            top = vocabulary[np.argsort(-marks)[:3]]
            typical = audit.examples[rows[members][(weights[members] @ marks).argmax()]].joined
            about = f'about "{top[0]}", "{top[1]}" and "{top[2]}"'
            if len(typical) <= _NAME_CHARACTERS:
                about = f'like "{" ".join(typical.split())}"'
            yield RowSlice(
                "topic", "topic", f"texts {about}", about, rows[members], f"topic={', '.join(top)}"
            )
