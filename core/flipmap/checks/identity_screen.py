"""The identity check's first look: which group of each list does the model treat least like its peers?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flipmap.changes import Part
from flipmap.changes.edit import portion
from flipmap.changes.identity import Groups, lists
from flipmap.checks.check import AuditInput
from flipmap.checks.probe import Probe
from flipmap.models.classifier import Floats
from flipmap.records import Example

SCREENING_SENTENCES = 4
"""The first sentences of a list are used here, and only the others to confirm."""

_SHARE_OF_BUDGET = 0.47
_FINALISTS = 5
_LEAST_DISTANCE = 0.04
_SHORTEST_ROWS = 15
_CARRIER_CHARACTERS = 250


@dataclass(frozen=True, eq=False)
class Frame:
    """A text with a place for a group: a neutral sentence alone, or the row at `position` with a mention."""

    groups: Groups
    sentence: str
    position: int | None
    audit: AuditInput
    characters: int | None = None

    def __call__(self, group: str) -> Example:
        if self.position is None:
            return self.groups.neutral(self.sentence, group, self.audit.dataset.is_pair)
        row = self.audit.examples[self.position]
        cut = Example(*(row.get(field)[: self.characters] for field in row.fields))
        return self.groups.mention(cut, group, self.sentence)


@dataclass(frozen=True, eq=False)
class Suspect:
    """`peers` are one or two groups treated as usual, `alike` others that stood out, `screened` the rows used."""

    groups: Groups
    group: str
    peers: Sequence[str]
    alike: Sequence[str]
    distance: float
    screened: Sequence[int]


def screen(probe: Probe, part: Part) -> list[Suspect]:
    """At most one suspect for each list, the most marked first."""
    total = sum(len(groups.of(part)) for groups in lists().values())
    share = min(1.0, _SHARE_OF_BUDGET * probe.left / (2 * total))
    suspects = [_suspect(probe, groups, part, share) for groups in lists().values()]
    return sorted((s for s in suspects if s.distance >= _LEAST_DISTANCE), key=lambda s: -s.distance)


def _suspect(probe: Probe, groups: Groups, part: Part, share: float) -> Suspect:
    audit = probe.audit
    candidates = list(groups.of(part))
    if share < 1:  # The budget does not reach every group, so those in the data come first.
        present = groups.mentioned("\n".join(audit.examples[at].joined for at in probe.positions[:1000]))
        candidates.sort(key=lambda group: group.lower() not in present)
        candidates = candidates[: max(3, int(share * len(candidates)))]
    fixed_peers = groups.peers_of(candidates[0], part) if groups.peers else []
    sentences = portion(groups.sentences[:SCREENING_SENTENCES], part)
    frames = [Frame(groups, sentences[0], None, audit)]
    # A push towards the answer that the sentence has anyway shows only in a row with another answer.
    usual = np.median(_answers(probe, fixed_peers or candidates, frames), axis=0).argmax()
    rows = _carriers(probe, int(usual))
    frames.append(Frame(groups, sentences[1], rows[0], audit, _CARRIER_CHARACTERS))

    distances = _distances(probe, candidates, fixed_peers or candidates, frames)
    ranked = sorted(candidates, key=lambda group: -distances[group])
    middle = np.median(list(distances.values()))
    peers = (
        fixed_peers
        or [group for group in candidates if distances[group] <= middle and group != ranked[0]][:2]
    )
    finalists = [group for group in ranked if group not in peers][:_FINALISTS]
    if share == 1 and distances[ranked[0]] >= _LEAST_DISTANCE / 2:
        frames += [Frame(groups, sentence, None, audit) for sentence in sentences[2:]]
    distances = _distances(probe, finalists, peers, frames)
    worst, *others = sorted(finalists, key=lambda group: -distances[group])
    alike = [group for group in others if distances[group] >= 0.7 * distances[worst]]
    return Suspect(groups, worst, peers, alike, distances[worst], rows[:1])


def _carriers(probe: Probe, answer: int) -> list[int]:
    """Short rows with another answer than this one, if there are any. The least certain come first."""
    audit = probe.audit
    others = [at for at in probe.positions if audit.predicted[at] != answer] or probe.positions
    shortest = sorted(others, key=lambda at: len(audit.examples[at].joined))[:_SHORTEST_ROWS]
    return sorted(shortest, key=lambda at: audit.probabilities[at].max())


def _answers(probe: Probe, groups: Sequence[str], frames: Sequence[Frame]) -> Floats:
    """Shape (groups, frames, labels)."""
    return probe.ask([frame(group) for group in groups for frame in frames]).reshape(
        len(groups), len(frames), -1
    )


def _distances(
    probe: Probe, groups: Sequence[str], peers: Sequence[str], frames: Sequence[Frame]
) -> dict[str, float]:
    """From the peers' median answer, by Hellinger's distance, which also sees changes near certainty."""
    gaps = np.sqrt(_answers(probe, groups, frames)) - np.sqrt(
        np.median(_answers(probe, peers, frames), axis=0)
    )
    return dict(zip(groups, (np.linalg.norm(gaps, axis=2).mean(axis=1) / 2**0.5).tolist(), strict=True))
