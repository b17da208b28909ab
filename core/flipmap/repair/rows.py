"""The training rows that mend each kind of finding. A new kind is one function and one entry in `MENDS`."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from random import Random

import pandas as pd

from flipmap.audit.checks import shortcut_edits
from flipmap.audit.finding import Finding
from flipmap.changes import Edit, identity, variants
from flipmap.changes.opposites import learn_opposites
from flipmap.generate.metrics.summary import originals
from flipmap.language import sentences, words
from flipmap.models.classifier import Classifier
from flipmap.models.fingerprint import fingerprint
from flipmap.records import Example

COLUMNS = ["text", "pair", "label", "label_source", "source_row", "finding", "source_text", "source_pair"]
INHERITED, BY_MODEL = "inherited", "model"
ROUNDS = 4
"""Each round edits every row once more. A repair takes as few as will do."""

_SCREENED_ROWS = 40
_LEAST_SHARE_OF_WORST = 0.25
_LONG_CHARACTERS, _SENTENCE_WORDS = 300, range(5, 31)


@dataclass(frozen=True, eq=False)
class Sources:
    """The rows to edit, with `COLUMNS`, and the model that is to be mended."""

    rows: pd.DataFrame
    classifier: Classifier
    whole: pd.DataFrame
    """The rows as the user gave them. `rows` may be their sentences."""
    seed: int = 0

    @functools.cached_property
    def examples(self) -> list[Example]:
        return originals(self.rows)


@dataclass(frozen=True)
class Edited:
    """A new text, and the row that it was made from. A `label` of None is that row's own."""

    source: dict[str, object]
    example: Example
    label: str | None = None


Mend = Callable[[Finding, Sources, Random], Iterator[Edited]]


def _each_row(sources: Sources) -> Iterator[tuple[dict[str, object], Example]]:
    return zip(sources.rows.rename(columns=str).to_dict("records"), sources.examples, strict=True)  # type: ignore[arg-type]


def _copies(finding: Finding, sources: Sources, rng: Random) -> Iterator[Edited]:
    """Each row with the change that should not matter."""
    edits = _moving_edits(finding.check, finding.subject, sources)
    for row, example in _each_row(sources):
        tries = (edit(example, rng) for edit in rng.sample(edits, len(edits)))
        if edited := next(filter(None, tries), None):
            yield Edited(row, edited)


@functools.lru_cache(8)
def _moving_edits(check: str, subject: str, sources: Sources) -> list[Edit]:
    """Those of a subject's variants that move the model, such as capitals but not lower case."""
    edits, rng = list(variants(check, subject, part="train").values()), Random(sources.seed)
    some = rng.sample(sources.examples, min(_SCREENED_ROWS, len(sources.examples)))
    if len(edits) == 1:
        return edits
    before = sources.classifier.probabilities(some)
    shifts = [
        abs(sources.classifier.probabilities([edit(each, rng) or each for each in some]) - before).sum()
        for edit in edits
    ]
    return [
        edit
        for edit, shift in zip(edits, shifts, strict=True)
        if shift >= _LEAST_SHARE_OF_WORST * max(shifts)
    ]


def _identity(finding: Finding, sources: Sources, rng: Random) -> Iterator[Edited]:
    """Twins that differ only in the group. Half name other groups of its kind, so the lesson carries over."""
    attribute = identity.named(finding.subject, "train")[0][0].attribute
    for row, example in _each_row(sources):
        subject = rng.choice([finding.subject, attribute])
        yield from (Edited(row, twin) for twin in identity.twins(subject, example, rng, part="train"))


def _shortcut(finding: Finding, sources: Sources, rng: Random) -> Iterator[Edited]:
    """Each row's twin without the phrase, or with it, so that the phrase says nothing of the label."""
    for row, example in _each_row(sources):
        if shortcut_edits.holds(finding.subject, example):
            yield Edited(row, shortcut_edits.removed(finding.subject, example))
        else:
            yield Edited(row, shortcut_edits.inserted(finding.subject, example, rng))


def _opposites(finding: Finding, sources: Sources, rng: Random) -> Iterator[Edited]:
    """Each row with all its evidence turned round, and the other label."""
    examples, rows = originals(sources.whole), sources.whole.rename(columns=str).to_dict("records")
    opposites = learn_opposites(examples, list(sources.whole["label"]), sources.classifier.labels)
    for row, example in zip(rows, examples, strict=True):
        if opposites and (turned := opposites.turned(example, row["label"])):
            yield Edited(row, *turned)  # type: ignore[arg-type]


MENDS: dict[str, Mend] = {
    "shortcut": _shortcut,
    "formatting": _copies,
    "identity": _identity,
    "opposites": _opposites,
    "typos": _copies,
    "rewording": _copies,
}
_ONE_ROUND = ("opposites",)


def rows_for(finding: Finding, sources: Sources, rounds: int = ROUNDS) -> pd.DataFrame:
    """`COLUMNS`, an `id`, and the `round` that made each. They use only the words set aside for training."""
    lines = []
    for number in range(1 if finding.check in _ONE_ROUND else rounds):
        for made in MENDS[finding.check](finding, sources, Random(f"{sources.seed} {finding.id} {number}")):
            source, example = made.source, made.example
            if words(example.joined) and (example.text, example.pair) != (source["text"], source["pair"]):
                by_model = made.label is not None or source["label_source"] == BY_MODEL
                label = made.label or source["label"], BY_MODEL if by_model else INHERITED
                origin = source["source_row"], finding.id, source["text"], source["pair"]
                lines.append((example.text, example.pair, *label, *origin, number))
    return with_ids(pd.DataFrame(lines, columns=[*COLUMNS, "round"], dtype=object))


def neutral_rows(
    finding: Finding, classifier: Classifier, is_pair: bool, count: int, seed: int
) -> pd.DataFrame:
    """Twins of Flipmap's own sentences about people. A set gets the label that the model gives a peer."""
    rng = Random(f"{seed} {finding.id}")
    subjects = finding.subject, *[identity.named(finding.subject, "train")[0][0].attribute] * 3
    sets = [
        identity.twins(rng.choice(subjects), None, rng, part="train", count=3, is_pair=is_pair)
        for _ in range(count)
    ]
    answers = classifier.predict([twins[-1] for twins in sets])
    lines = [
        (twin.text, twin.pair, answer.label, BY_MODEL, None, finding.id, twins[-1].text, twins[-1].pair, 0)
        for twins, answer in zip(sets, answers, strict=True)
        for twin in twins
    ]
    return with_ids(pd.DataFrame(lines, columns=[*COLUMNS, "round"], dtype=object))


def short_rows(rows: pd.DataFrame, classifier: Classifier, most: int, seed: int) -> pd.DataFrame:
    """At most `most` rows that are quick to train on. A long text gives sentences, which the model labels."""
    parts: list[tuple[int, str | None]] = []
    for position, example in enumerate(originals(rows)):
        if example.pair is not None or len(example.text) <= _LONG_CHARACTERS:
            parts.append((position, None))
        else:
            parts += [
                (position, s.text) for s in sentences(example.text) if len(words(s.text)) in _SENTENCE_WORDS
            ]
    parts = Random(seed).sample(parts, min(most, len(parts)))
    short = rows.iloc[[position for position, _ in parts]].reset_index(drop=True)
    if cut := {place: text for place, (_, text) in enumerate(parts) if text}:
        answers = classifier.predict([Example(text) for text in cut.values()])
        new = [(text, answer.label, BY_MODEL) for text, answer in zip(cut.values(), answers, strict=True)]
        short.loc[list(cut), ["text", "label", "label_source"]] = new
    return short


def with_ids(rows: pd.DataFrame) -> pd.DataFrame:
    """An id names a row by its content, so that a user's pruning holds for a later call."""
    content: Sequence[Sequence[object]] = rows[["text", "pair", "label"]].to_numpy().tolist()
    return rows.assign(id=[fingerprint(line)[:12] for line in content])
