"""One sentence on what a row's look-alikes suggest: those with another label, and those with its own."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from flipmap.language.content import content_words

_MOST_WORDS_TRIED = 5
_MOST_WORDS_LISTED = 4
_ALPHA = 0.01
# The share of a word's rows that must have the label, and by how much it must pass that of all rows.
_LEAST_SHARE, _LEAST_LIFT = 0.5, 0.15


def diagnosis(row: pd.Series, other: pd.DataFrame, same: pd.DataFrame, pool: pd.DataFrame) -> str:
    """`row` is a line of a map. `other` and `same` are its look-alikes among `pool`, the nearest first."""
    if other.empty:
        return "No row has another label, so there is nothing to compare."
    if len(twins := other[other["duplicate"]]):
        twin = twins.iloc[0]
        return f'Row {twin["row"]} has the same text and the label "{twin["label"]}": one label is wrong.'
    is_taken = row["prediction"] in set(other["label"])
    rival = row["prediction"] if is_taken else other["label"].value_counts().index[0]
    named = f'"{rival}"' + (", as the model answers" if is_taken else "")
    own = content_words(_joined(row.to_frame().T).item())
    in_rivals, in_same = _shared(own, other[other["label"] == rival]), _shared(own, same)
    leaning = sorted(in_rivals - in_same, key=lambda word: in_same[word] - in_rivals[word])
    if cue := _cue(leaning[:_MOST_WORDS_TRIED], rival, pool):
        word, hits, rows = cue
        is_right = row["prediction"] == row["label"]
        lesson = "it could mislead a model here" if is_right or not is_taken else "the model may lean on it"
        return (
            f'It shares "{word}" with look-alikes labelled {named}, and {hits:,} of the {rows:,} rows with '
            f"that word have that label: {lesson}, unless this row's label is wrong."
        )
    closest = other[other["label"] == rival].head(1)
    theirs = content_words(_joined(closest).item())
    contrast = (
        f"Its closest look-alike labelled {named}{',' * is_taken} is row {closest['row'].item()}: "
        f"they share {_listed(word for word in own if word in theirs)}, "
        f"and this row adds {_listed(word for word in own if word not in theirs)}."
    )
    nearest = pd.concat([other, same]).nlargest(len(other), "similarity")["label"]
    if (count := (nearest == rival).sum()) > len(nearest) / 2:
        return (
            f"{contrast} That label has {count} of its {len(nearest)} nearest rows: check this row's label, "
            "and add more like it if that is right."
        )
    return contrast


def _listed(words: Iterable[str]) -> str:
    return ", ".join(f'"{word}"' for word in islice(words, _MOST_WORDS_LISTED)) or "no content word"


def _joined(rows: pd.DataFrame) -> pd.Series:
    return rows["text"].str.cat(rows["pair"].fillna(""), " ")


def _shared(words: Sequence[str], rows: pd.DataFrame) -> Counter[str]:
    """In how many of the rows each word occurs."""
    theirs = [set(content_words(text)) for text in _joined(rows)]
    return Counter(word for word in words for some in theirs if word in some)


def _cue(words: Sequence[str], label: str, pool: pd.DataFrame) -> tuple[str, int, int] | None:
    """The word that goes most surely with the label in all the data: its rows with the label, and in all.

    A few neighbours share a word by chance all the time, so they alone prove nothing.
    """
    import pyarrow as pa
    import pyarrow.compute as pc
    from scipy.stats import hypergeom

    pool = pool[pool["label"].notna()]
    has_label, texts, found = pool["label"] == label, pa.array(_joined(pool)), []
    for word in words:
        holds = pc.match_substring_regex(texts, rf"(^|[^\pL\pN])\Q{word}\E($|[^\pL\pN])", ignore_case=True)
        labels = has_label[np.asarray(holds)]
        chance = hypergeom.sf(labels.sum() - 1, len(pool), has_label.sum(), len(labels))
        if chance <= _ALPHA and labels.mean() >= max(_LEAST_SHARE, has_label.mean() + _LEAST_LIFT):
            found.append((chance, (word, labels.sum(), len(labels))))
    return min(found)[1] if found else None
