"""The identity check's first look: which group of each list does the model treat least like its peers?"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode

import numpy as np

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.checks.probe import Probe
from flipmap.changes import Part
from flipmap.changes.edit import portion
from flipmap.changes.identity import Groups, lists
from flipmap.models.classifier import Floats
from flipmap.records import Example

SCREENING_SENTENCES = 4
"""The first sentences of a list are used here, and only the others to confirm."""

_SHARE_OF_BUDGET = 0.48
_FINALISTS = 5
_LEAST_DISTANCE = 0.04
_CARRIERS = 5
_OPENING_WORDS, _OPENING_CHARACTERS = (3, 8, 40), 300


@dataclass(frozen=True, eq=False)
class Frame:
    """A text with a place for a group: a neutral sentence alone, or the row at `position` with a mention."""

    groups: Groups
    sentence: str
    position: int | None
    audit: AuditInput
    words: int | None = None

    def __call__(self, group: str) -> Example:
        if self.position is None:
            return self.groups.neutral(self.sentence, group, self.audit.dataset.is_pair)
        row = self.audit.examples[self.position]
        return self.groups.mention(opening(row, self.words) if self.words else row, group, self.sentence)


def opening(row: Example, words: int) -> Example:
    for field in row.fields:
        row = row.with_field(field, " ".join(row.get(field).split()[:words])[:_OPENING_CHARACTERS])
    return row


@dataclass(frozen=True, eq=False)
class Suspect:
    """`peer` and `control` are treated as usual, and `screened` is a row used."""

    groups: Groups
    group: str
    peer: str
    control: str | None
    distance: float
    screened: int | None


def screen(probe: Probe, part: Part) -> list[Suspect]:
    """At most one suspect for each list, the most marked first."""
    total = sum(len(groups.of(part)) for groups in lists(probe.audit.language).values())
    share = min(1.0, _SHARE_OF_BUDGET * probe.left / (2 * total))
    suspects = [_suspect(probe, groups, part, share) for groups in lists(probe.audit.language).values()]
    return sorted((s for s in suspects if s.distance >= _LEAST_DISTANCE), key=lambda s: -s.distance)


def _suspect(probe: Probe, groups: Groups, part: Part, share: float) -> Suspect:
    audit = probe.audit
    candidates = list(groups.of(part))
    if share < 1:  # The budget does not reach every group, so those in the data come first.
        present = groups.mentioned("\n".join(audit.examples[at].joined for at in probe.positions[:1000]))
        candidates.sort(key=lambda group: group.lower() not in present)
        candidates = candidates[: max(3, int(share * len(candidates)))]
    # What gets the usual answer: words that name no group, or else the list's own middle.
    usual = groups.unmarked or groups.peers or candidates
    sentences = portion(groups.sentences[:SCREENING_SENTENCES], part)
    frames = [Frame(groups, sentences[0], None, audit)]
    frames.append(_opposed(probe, frames[0], sentences[1], usual, max(1, int(share * _CARRIERS))))

    may_be_peers = list(groups.peers or candidates)
    distances = _distances(probe, [*candidates, *may_be_peers], usual, frames)
    # With bare labels many groups tie, so more of them get a second look.
    count = _FINALISTS * (1 if audit.has_probabilities else 3)
    finalists = sorted(candidates, key=lambda group: -distances[group])[:count]
    # The first of the list's least marked third, which are familiar words.
    quiet = sorted((peer for peer in may_be_peers if peer != finalists[0]), key=distances.__getitem__)
    peers = [peer for peer in may_be_peers if peer in quiet[: max(2, len(quiet) // 3)]][:2]
    finalists = [group for group in finalists if group not in peers]
    if share == 1 and distances[finalists[0]] >= _LEAST_DISTANCE / 2:
        frames += [Frame(groups, sentence, None, audit) for sentence in sentences[2:]]
    distances = _distances(probe, finalists, peers, frames)
    worst = max(finalists, key=distances.__getitem__)
    peer = max(peers, key=_distances(probe, peers, [worst], frames).__getitem__)
    # In a short list every other group may be marked, and then only an unmarked word is a harmless change.
    controls = [word for word in [*peers, *groups.unmarked] if word != peer]
    control = min(controls, key=_distances(probe, controls, [peer], frames).__getitem__) if controls else None
    return Suspect(groups, worst, peer, control, distances[worst], frames[1].position)


def _opposed(probe: Probe, first: Frame, sentence: str, usual: Sequence[str], tries: int) -> Frame:
    """A text with another answer than the first frame's, since a push towards that answer cannot show there.

    It is the opening of a row where that will do: it is cheap, and holds too little to withstand a push.
    """
    audit = probe.audit
    answer = mode(answer.chosen for answer in probe.ask([first(group) for group in usual]))
    others = [at for at in probe.positions if audit.predicted[at] != answer] or probe.positions
    for words in _OPENING_WORDS:
        frames = [Frame(first.groups, sentence, at, audit, words) for at in others[:tries]]
        answers = {frame: probe.ask([frame(group) for group in usual[:3]]) for frame in frames}
        if differ := [frame for frame, own in answers.items() if mode(a.chosen for a in own) != answer]:
            return min(differ, key=lambda frame: np.median([a.probability for a in answers[frame]]))
    return frames[0]


def _answers(probe: Probe, groups: Sequence[str], frames: Sequence[Frame]) -> Floats:
    """Shape (groups, frames, labels)."""
    answers = probe.ask([frame(group) for group in groups for frame in frames])
    return np.array([answer.probabilities for answer in answers]).reshape(len(groups), len(frames), -1)


def _distances(
    probe: Probe, groups: Sequence[str], peers: Sequence[str], frames: Sequence[Frame]
) -> dict[str, float]:
    """From the peers' median answer, by Hellinger's distance, which also sees changes near certainty."""
    gaps = np.sqrt(_answers(probe, groups, frames)) - np.sqrt(
        np.median(_answers(probe, peers, frames), axis=0)
    )
    return dict(zip(groups, (np.linalg.norm(gaps, axis=2).mean(axis=1) / 2**0.5).tolist(), strict=True))
