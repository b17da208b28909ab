"""Worked examples for the prompt, each of which really flips the classifier being explained."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

from flipmap.data import read_table
from flipmap.data.columns import column_key
from flipmap.data.dataset import examples_in
from flipmap.errors import DataError, logger
from flipmap.generate.metrics.result_files import read_results
from flipmap.generate.metrics.summary import edited
from flipmap.language import distance, sentences, tokens
from flipmap.models.classifier import Classifier
from flipmap.models.prompted import is_served
from flipmap.records import Example, Field, Request, Shot
from flipmap.run_settings import Settings

Pair = tuple[Example, Example]
"""An example, and the same with one field edited."""

_MOST_PAIRS = 300
_FEWEST_ROWS, _MOST_ROWS = 20, 1500
_SPARE_PAIRS = 3
# The built-in pairs suit a classifier if this share of them flip it, and reach this share of its labels.
_SUITING_SHARE = 0.6
_MOST_PAID_ROWS = 100  # For a classifier that is an LLM on a server.
_MOST_CHARACTERS = 80_000
# A label that is this far ahead does not depend on the batch that it was scored in.
_MARGIN = 1e-4


def choose_shots(
    classifier: Classifier,
    settings: Settings,
    fields: Sequence[Field],
    *,
    is_pair: bool,
    own: Sequence[Pair] = (),
    earlier: Sequence[Pair] = (),
    rows: Sequence[Example] = (),
) -> tuple[Shot, ...]:
    """A run's pool of examples. A source is used only if those before it leave too few.

    The sources are the user's `own` pairs, `earlier` flips, the built-in pairs if they suit the classifier,
    close pairs of the dataset's `rows`, and last whichever built-in pairs happen to flip it.
    """
    pool: list[Shot] = []
    for field in fields:
        shots = _flips(classifier, _edits_of(own, field, is_pair), field)
        if own and not shots:
            logger.warning(
                "None of your examples edits the %s field and flips %s, so others are used.",
                field,
                classifier.name,
            )
        if len(shots) < settings.shots:
            shots += _flips(classifier, _edits_of(earlier, field, is_pair), field)
        if len(shots) < settings.shots:
            pairs = _edits_of(_built_in(), field, is_pair)
            built_in = _flips(classifier, pairs, field)
            labels = {shot.label_after for shot in built_in}
            suits = len(built_in) >= _SUITING_SHARE * len(pairs) and len(labels) >= _SUITING_SHARE * len(
                classifier.labels
            )
            if not suits or len(shots) + len(built_in) < settings.shots:
                shots += _flips(classifier, _close_pairs(classifier, rows, field, settings), field)
            if suits or len(shots) <= settings.shots:
                shots += built_in
        pool += shots
    return tuple(dict.fromkeys(pool))


def sentence_shots(
    classifier: Classifier, settings: Settings, pool: Sequence[Shot], field: Field, is_pair: bool
) -> tuple[Shot, ...]:
    """For the window `sentence`: the edited sentences of the run's examples, or else the built-in pairs."""
    edits = [
        (shot.before.with_field(field, old.text), shot.before.with_field(field, new.text))
        for shot in pool
        for old, new in zip(sentences(shot.before.get(field)), sentences(shot.after.get(field)), strict=False)
        if 2 * distance(old.text, new.text) <= len(tokens(old.text))
    ]
    return choose_shots(classifier, settings, [field], is_pair=is_pair, earlier=edits)


def shots_for(request: Request, pool: Sequence[Shot], count: int) -> list[Shot]:
    """The examples whose field and labels are most like the request's, the best last. Never its own."""
    others = [shot for shot in pool if request.example not in (shot.before, shot.after)]
    others.sort(
        key=lambda shot: (
            shot.field != request.field,
            shot.label_after != request.target,
            shot.label_before != request.original.label,
        )
    )
    return others[:count][::-1]


def read_pairs(path: str | Path) -> list[Pair]:
    """The user's own examples, from a file with the columns of an export."""
    cells = read_table(path)
    if "counterfactual" not in map(column_key, cells.columns):
        raise DataError(
            f"{path} needs the columns text and counterfactual; for pairs, also pair and edited_field."
        )
    table = read_results(cells, str(path), {}, distance, ceval=False).dropna(subset="counterfactual")
    return list(zip(examples_in(table), edited(table), strict=True))


def _edits_of(pairs: Sequence[Pair], field: Field, is_pair: bool) -> list[Pair]:
    """The pairs that differ in this field and no other."""
    return [
        (before, after)
        for before, after in pairs
        if (before.pair is not None) == is_pair
        and before != after
        and before.with_field(field, after.get(field)) == after
    ][:_MOST_PAIRS]


def _flips(classifier: Classifier, pairs: Sequence[Pair], field: Field) -> list[Shot]:
    examples = list(dict.fromkeys(example for pair in pairs for example in pair))
    labels = {
        e: p.label
        for e, p in zip(examples, classifier.predict(examples), strict=True)
        if p.label and abs(p.probability - p.of(p.runner_up)) > _MARGIN
    }
    return [
        Shot(before, after, field, labels[before], labels[after])
        for before, after in pairs
        if before in labels and after in labels and labels[before] != labels[after]
    ]


def _built_in() -> list[Pair]:
    """Every two members of each family of look-alikes, both ways round."""
    families = pd.read_csv(Path(__file__).with_name("shots.csv")).groupby("family", sort=False)
    return [pair for _, family in families for pair in permutations(examples_in(family), 2)]


def _close_pairs(
    classifier: Classifier, rows: Sequence[Example], field: Field, settings: Settings
) -> list[Pair]:
    """For each label, the most alike two rows of which only the second is predicted to have it."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    most = _MOST_PAID_ROWS if is_served(classifier) else _MOST_ROWS
    drawn = random.Random(settings.seed).sample(rows, min(len(rows), most))
    usable = [row for row in dict.fromkeys(drawn) if row.get(field).strip()]
    usable.sort(key=lambda row: len(row.joined))
    usable = usable[
        : max(_FEWEST_ROWS, int(np.cumsum([len(r.joined) for r in usable]).searchsorted(_MOST_CHARACTERS)))
    ]
    if len(usable) < 2:
        return []
    labels = classifier.classify(usable).chosen
    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4)).fit_transform(r.joined for r in usable)
    similarity = np.where(labels[:, None] == labels, -1, (vectors @ vectors.T).toarray())
    pairs = []
    taken: Counter[int] = Counter()
    for after in np.argsort(-similarity.max(axis=1), kind="stable"):
        before = usable[similarity[after].argmax()]
        # Some are spare: a row is not shown itself, and in a pair the other text may undo the flip.
        if taken[labels[after]] < settings.shots + _SPARE_PAIRS:
            taken[labels[after]] += 1
            pairs.append((before, before.with_field(field, usable[after].get(field))))
    return sorted(pairs, key=lambda pair: distance(pair[0].get(field), pair[1].get(field)))
