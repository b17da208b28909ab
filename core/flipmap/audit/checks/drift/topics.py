"""What is new among the later texts: topics, and texts that are unfamiliar in any way."""

from collections.abc import Iterator

import numpy as np

from flipmap.audit.audit_input import Mask
from flipmap.audit.checks.drift.timeline import Rise, Timeline, shuffled, vectors_of
from flipmap.data.dataset import Dataset, examples_in
from flipmap.language import language_of, words
from flipmap.language.words import UNSPACED
from flipmap.models.classifier import Floats

_MOST_TOPICS = 5
_CENTRES = 1000
_NEIGHBOURHOODS = 20, 40, 80
_LEAST_SHARE, _LEAST_GROWTH = 0.01, 4
_LEAST_SCORE, _LEAST_COSINE = 0.4, 0.65
"""A topic reaches out to these shares of its core's means."""
_FAMILIAR = 0.95, 0.99
_RIDGE = 2
_FEWEST_HOLDERS, _ALPHA, _ALPHA_IF_DOUBLED = 5, 0.01, 0.3


def new_topics(timeline: Timeline) -> Iterator[tuple[str, Rise]]:
    """Neighbourhoods with far more later texts than chance allows, each grown to its full size and named."""
    vectors = vectors_of(timeline.texts)
    similarity = np.random.default_rng(0).permutation(vectors)[:_CENTRES] @ vectors.T
    ranked = np.sort(similarity)
    near = np.vstack([similarity >= ranked[:, -size:][:, :1] for size in _NEIGHBOURHOODS])
    is_free = np.ones(len(vectors), bool)
    for _ in range(_MOST_TOPICS):
        # The smallest neighbourhoods first, since a large one can span two new topics.
        cores = map(timeline.strongest, np.split(near, len(_NEIGHBOURHOODS)))
        if not (core := timeline.strongest(near) and next(filter(None, cores))):
            return
        # Twice, since a small core knows only one side of its topic.
        rise = _grown(timeline, vectors, _grown(timeline, vectors, core, is_free), is_free)
        if rise.after.mean >= max(_LEAST_SHARE, _LEAST_GROWTH * rise.before.mean):
            yield _name(timeline.texts["plain"].tolist(), rise.marked), rise
        is_free &= ~(rise.marked | core.marked)
        near[near @ ~is_free] = False


def _grown(timeline: Timeline, vectors: Floats, core: Rise, among: Mask) -> Rise:
    """A regression against the earlier texts follows the topic's edge better than a distance does."""
    from sklearn.linear_model import Ridge

    is_later = (timeline.texts["when"] >= core.since).to_numpy()
    closeness = Ridge(_RIDGE).fit(vectors, is_later, core.marked | ~is_later).predict(vectors)
    limits = np.linspace(_LEAST_SCORE * closeness[core.marked].mean(), closeness.max())
    # Else it would take in all that is new, however unrelated.
    cosines = vectors @ vectors_of(core.rows).mean(axis=0)
    is_related = cosines >= _LEAST_COSINE * cosines[core.marked].mean()
    return timeline.strongest((closeness >= limits[:, None]) & is_related & among) or core


def _name(texts: list[str], members: Mask) -> str:
    """By the three words that set its texts apart most."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    common = language_of(texts).stop_words
    counter = TfidfVectorizer(analyzer=lambda text: {word.text for word in words(text)} - common)
    marks = (members - members.mean()) @ counter.fit_transform(texts)
    top = ", ".join(counter.get_feature_names_out()[np.argsort(-marks)[:3]])
    return f'new topic "{top}"'


def unfamiliar(timeline: Timeline) -> Rise | None:
    """The texts that look later to a cross-validated classifier than nearly all the earlier ones do.

    It is taught at the cut where the mean vector moves most.
    """
    from sklearn.linear_model import RidgeClassifier
    from sklearn.model_selection import cross_val_predict

    vectors, sides = vectors_of(timeline.texts), timeline.is_later
    moves = np.linalg.norm(vectors.T @ (sides - sides.mean(axis=0)), axis=0) / sides.std(axis=0)
    is_later = sides[:, moves.argmax()]
    scores = cross_val_predict(RidgeClassifier(_RIDGE), vectors, is_later, method="decision_function")
    return timeline.strongest(scores > np.quantile(scores[~is_later], _FAMILIAR)[:, None])


def has_new_word(dataset: Dataset, train: Dataset) -> bool:
    """Whether any word is more frequent in `dataset`. One that has doubled gets a lenient test."""
    from scipy.stats import binom
    from sklearn.feature_extraction.text import CountVectorizer

    own, known = ({example.joined for example in examples_in(shuffled(rows))} for rows in (dataset, train))
    holds = CountVectorizer(token_pattern=rf"[{UNSPACED}]|\w+|\S", binary=True).fit_transform([*own, *known])
    counts, own_counts = holds.sum(axis=0).A1, holds[: len(own)].sum(axis=0).A1
    chances = binom.sf(own_counts - 1, counts, len(own) / holds.shape[0])
    alphas = np.where(
        own_counts * len(known) >= 2 * (counts - own_counts) * len(own), _ALPHA_IF_DOUBLED, _ALPHA
    )
    return bool(np.any(chances * np.sum(counts >= _FEWEST_HOLDERS) < alphas))
