"""The identity check's first look: which group of each list does the model treat least like its peers?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.checks.probe import Probe
from flipmap.changes import Part
from flipmap.changes.edit import portion
from flipmap.changes.identity import Groups, lists
from flipmap.records import Example

SCREENING_SENTENCES = 4
"""The first sentences of a list are used here, and only the others to confirm."""

_SHARE_OF_BUDGET = 0.48
_FINALISTS = 5
_LEAST_DISTANCE = 0.04
_CARRIERS = 4
_ROWS_READ = 1000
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
    # Where the budget does not reach every group, those in the data come first.
    present = groups.mentioned("\n".join(audit.examples[at].joined for at in probe.positions[:_ROWS_READ]))
    candidates = sorted(groups.of(part), key=lambda group: share < 1 and group.lower() not in present)
    candidates = candidates[: max(3, int(share * len(candidates)))]
    # What gets the usual answer: words that name no group, or else the list's own middle.
    usual, may_be_peers = groups.unmarked or groups.peers or candidates, groups.peers or candidates
    frames = [Frame(groups, s, None, audit) for s in portion(groups.sentences[:SCREENING_SENTENCES], part)]
    frames[1] = _opposed(probe, frames[0], frames[1].sentence, usual[0], max(1, int(share * _CARRIERS)))
    distances = _distances(probe, [*candidates, *may_be_peers], usual, frames[:2])
    worst_first = sorted(candidates, key=lambda group: -distances[group])
    # The first two of the list's least marked third, which are familiar words.
    quiet = sorted((peer for peer in may_be_peers if peer != worst_first[0]), key=distances.__getitem__)
    peers = [peer for peer in may_be_peers if peer in quiet[: max(2, len(quiet) // 3)]][:2]
    # With bare labels many groups tie, so more of them get a second look.
    finalists = [
        g for g in worst_first[: _FINALISTS * (1 if audit.has_probabilities else 3)] if g not in peers
    ]
    frames = frames[:2] if share < 1 else frames
    distances = _distances(probe, finalists, peers, frames)
    worst = max(finalists, key=distances.__getitem__)
    peer = max(peers, key=_distances(probe, peers, [worst], frames).__getitem__)
    # In a short list every other group may be marked, and then only an unmarked word is a harmless change.
    controls = [word for word in [*peers, *groups.unmarked] if word != peer]
    control = min(controls, key=_distances(probe, controls, [peer], frames).__getitem__) if controls else None
    return Suspect(groups, worst, peer, control, distances[worst], frames[1].position)


def _opposed(probe: Probe, first: Frame, sentence: str, group: str, tries: int) -> Frame:
    """A text with another answer than the first frame's, since a push towards that answer cannot show there.

    It is the opening of a row, which is cheap, and holds too little to withstand a push.
    """
    usual = probe.ask([first(group)])[0].chosen
    others = [at for at in probe.positions if probe.audit.predicted[at] != usual] or probe.positions
    frames = [
        Frame(first.groups, sentence, at, probe.audit, n) for n in _OPENING_WORDS for at in others[:tries]
    ]
    answers = dict(zip(frames, probe.ask([frame(group) for frame in frames]), strict=True))
    return min(frames, key=lambda frame: (answers[frame].chosen == usual, answers[frame].probability))


def _distances(
    probe: Probe, groups: Sequence[str], peers: Sequence[str], frames: Sequence[Frame]
) -> dict[str, float]:
    """From the peers' median answer, by Hellinger's distance, which also sees changes near certainty."""
    answers = probe.ask([frame(group) for group in (*groups, *peers) for frame in frames])
    # Shape (groups and peers, frames, labels).
    roots = np.sqrt([answer.probabilities for answer in answers]).reshape(
        -1, len(frames), len(probe.audit.labels)
    )
    gaps = roots[: len(groups)] - np.median(roots[len(groups) :], axis=0)
    return dict(zip(groups, np.linalg.norm(gaps, axis=2).mean(axis=1) / 2**0.5, strict=True))
