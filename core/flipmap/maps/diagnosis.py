"""One sentence on what a row's look-alikes suggest: those with another label, and those with its own."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from flipmap.language.content import content_words

_MOST_WORDS_TRIED = 5
_ALPHA = 0.01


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
    own = content_words(_joined(row))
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
    if not in_same and not _shared(own, other):
        return "Neither set shares a content word with it: they show no word that could mislead the model."
    nearest = pd.concat([other, same]).nlargest(len(other), "similarity")["label"]
    if (count := (nearest == rival).sum()) > len(nearest) / 2:
        most = (
            "Its nearest row is" if len(nearest) == 1 else f"{count} of its {len(nearest)} nearest rows are"
        )
        return (
            f"{most} labelled {named}, though no shared word goes with that label: check this row's label, "
            "and if it is right, add more rows like it."
        )
    if common := [word for word, _ in (in_rivals & in_same).most_common(3)]:
        listed = ", ".join(f'"{word}"' for word in common)
        return f"Both sets share {listed} with it, so look at the other words for what decides the label."
    if (nearest == row["label"]).sum() > len(nearest) / 2:
        return "Most of its nearest rows have its own label, and no shared word points to another."
    return "Its nearest rows have mixed labels, and no shared word points to one of them."


def _joined(row: pd.Series) -> str:
    return " ".join(text for text in (row["text"], row["pair"]) if isinstance(text, str))


def _shared(words: Sequence[str], rows: pd.DataFrame) -> Counter[str]:
    """In how many of the rows each word occurs."""
    theirs = [set(content_words(_joined(row))) for _, row in rows.iterrows()]
    return +Counter({word: sum(word in some for some in theirs) for word in words})


def _cue(words: Sequence[str], label: str, pool: pd.DataFrame) -> tuple[str, int, int] | None:
    """The word that goes most surely with the label in all the data: its rows with the label, and in all.

    A few neighbours share a word by chance all the time, so they alone prove nothing.
    """
    import pyarrow as pa
    import pyarrow.compute as pc
    from scipy.stats import hypergeom

    labelled, has_label = pool["label"].notna().to_numpy(), (pool["label"] == label).to_numpy()
    fields = [pa.array(pool[field], pa.large_string(), from_pandas=True) for field in ("text", "pair")]
    found = []
    for word in words:
        whole = rf"(^|[^\pL\pN])\Q{word}\E($|[^\pL\pN])"
        text, pair = (pc.match_substring_regex(f, whole, ignore_case=True).fill_null(False) for f in fields)
        holds = pc.or_(text, pair).to_numpy(zero_copy_only=False) & labelled
        hits, rows = int((holds & has_label).sum()), int(holds.sum())
        chance = hypergeom.sf(hits - 1, labelled.sum(), has_label.sum(), rows)
        if chance <= _ALPHA and hits / rows >= max(0.5, has_label.sum() / labelled.sum() + 0.15):
            found.append((chance, (word, hits, rows)))
    return min(found)[1] if found else None
