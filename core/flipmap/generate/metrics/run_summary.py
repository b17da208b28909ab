"""What a run came to: its counts, what to be careful of, and the changes that its flips have in common."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from flipmap.language import changes
from flipmap.records import NO_ANSWER
from flipmap.wording import counted

_MOST_GROUPS = 8
_MOST_FLIPS_READ = 2_000
_SHOWN_WORDINGS = 3
_SHOWN_CHARACTERS = 30

Swap = tuple[str, str]
"""The words taken out and those put in, in lower case. One of them may be empty."""


@dataclass(frozen=True, slots=True)
class CommonChange:
    """Changes that take out the same words, or put in the same, and led from one label to another."""

    description: str
    original_label: str
    new_label: str
    flips: int


@dataclass(frozen=True)
class RunSummary:
    """`tried` leaves out the skipped results. `changes` are those of `flips_read` evenly spaced flips."""

    tried: int
    flips: int
    skipped: int
    distance: float
    notes: list[str]
    kinds: dict[str, int]
    changes: list[CommonChange]
    flips_read: int

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "RunSummary":
        """`rows` has the columns of `Workspace.generate`."""
        flips, skipped = rows[rows["flipped"]], int(rows["skipped"].sum())
        edits = flips[flips["source"] != "dataset"]  # A row that was found is no edit of the original.
        edits = edits.iloc[:: math.ceil(len(edits) / _MOST_FLIPS_READ) or 1]
        kinds = Counter(kind for named in flips["kinds"].dropna() for kind in named.split(","))
        notes = _wrong_originals(rows[~rows["skipped"]])
        if garbled := flips["garbled"].sum():
            notes.append(f"{counted(garbled, 'flip is', 'flips are')} garbled: the new text reads badly.")
        return cls(
            tried=len(rows) - skipped,
            flips=len(flips),
            skipped=skipped,
            distance=float(flips["distance"].astype(float).mean()),
            notes=notes,
            kinds=dict(kinds.most_common()),
            changes=common_changes(edits),
            flips_read=len(edits),
        )

    @property
    def outcome(self) -> str:
        """Such as "3 of 4 flipped, at a mean distance of 1.3; 2 already had the target (skipped)"."""
        text = f"{self.flips:,} of {self.tried:,} flipped"
        if self.flips:
            text += f", at a mean distance of {self.distance:.1f}"
        return f"{text}; {self.skipped:,} already had the target (skipped)" if self.skipped else text

    @property
    def kinds_sentence(self) -> str:
        listed = ", ".join(f"{count:,} {kind}" for kind, count in self.kinds.items())
        return f"Kinds of edit: {listed}." if listed else ""

    @property
    def changes_caption(self) -> str:
        is_sample = self.flips > _MOST_FLIPS_READ and self.flips_read < self.flips
        return "Commonest changes" + f", in {self.flips_read:,} of the flips" * is_sample


def common_changes(flips: pd.DataFrame) -> list[CommonChange]:
    """The largest groups of two flips or more. A change counts in one group, and a flip once in each."""
    groups: dict[tuple[str, str, str | None, str | None], set[tuple[int, Swap]]] = defaultdict(set)
    for flip, line in enumerate(flips.fillna({"original_label": NO_ANSWER}).to_dict("records")):
        for old, new in _swaps(line[line["edited_field"]], line["counterfactual"]):
            # Two insertions of different words have nothing in common, and nor have two deletions.
            for shared in ((old, None), (None, new)) if old and new else ((old, new),):
                groups[line["original_label"], line["new_label"], *shared].add((flip, (old, new)))
    found: list[CommonChange] = []
    while groups and len(found) < _MOST_GROUPS:
        key = max(groups, key=lambda key: _flips_in(groups[key]))
        taken = groups[key]
        if _flips_in(taken) < 2:
            break
        found.append(
            CommonChange(_described([swap for _, swap in sorted(taken)]), *key[:2], _flips_in(taken))
        )
        groups = {other: left for other, members in groups.items() if len(left := members - taken) > 1}
    return found


def _flips_in(members: set[tuple[int, Swap]]) -> int:
    return len({flip for flip, _ in members})


@functools.lru_cache(_MOST_FLIPS_READ)  # A page asks again at each click.
def _swaps(before: str, after: str) -> list[Swap]:
    swaps = [(before[c.start : c.end].split(), c.text.split()) for c in changes(before, after)]
    return [(" ".join(old).lower(), " ".join(new).lower()) for old, new in swaps if old != new]


def _described(swaps: Sequence[Swap]) -> str:
    old, new = (_listed(side) for side in zip(*swaps, strict=True))
    if not swaps[0][0]:
        return f"insert {new}"
    return f"{old} → {new}" if swaps[0][1] else f"delete {old}"


def _listed(wordings: Sequence[str]) -> str:
    ranked = [words for words, _ in Counter(wordings).most_common()]
    shown = [
        f'"{w[:_SHOWN_CHARACTERS]}{"…" * (len(w) > _SHOWN_CHARACTERS)}"' for w in ranked[:_SHOWN_WORDINGS]
    ]
    more = len(ranked) - len(shown)
    return ", ".join(shown) + f" and {more:,} more" * bool(more)


def _wrong_originals(rows: pd.DataFrame) -> list[str]:
    """A row with several targets or fields is one original."""
    labelled = rows[rows["original_correct"].notna()]
    if labelled.empty:
        return []
    originals = labelled.drop_duplicates("row")["original_correct"]
    wrong = int((~originals).sum())
    note = f"The model was wrong on {wrong:,} of {counted(len(originals), 'labelled original')}."
    if mended := int((labelled["flipped"] & (labelled["new_label"] == labelled["label"])).sum()):
        led = counted(mended, "flip leads", "flips lead")
        note += f" {led} to the gold label, which is not fooling the model."
    return [note]
