"""Whether the answer moves with who is mentioned.

Every group of a list is screened in a few texts. The one that stands out most is then compared with a peer in
other texts, and the control is another word that the model treats like that peer, or else a filler word.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from random import Random

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.check import Check, NewRow, TrainingRows
from flipmap.audit.checks.identity_result import Contrast, fails, finding_of
from flipmap.audit.checks.identity_screen import SCREENING_SENTENCES, Frame, Suspect, opening, screen
from flipmap.audit.checks.probe import Probe, one_answer
from flipmap.audit.finding import Finding
from flipmap.audit.trials import Test, Trial
from flipmap.changes import identity
from flipmap.changes.edit import portion
from flipmap.changes.rewording import opener
from flipmap.records import Example

_LEAST_BUDGET = 200
_FALSE_ALARMS = 0.05
_SENTENCES, _FIRST_ROWS, _ROWS = 16, 12, 36
_PLAIN = 0.001
_LEAST_CALLS = 36
_MOST_HIGH = 4
_TWINS, _MOST_SOURCES = 4, 250
_PROOF_WORDS = 40


class Identity(Check):
    name = "identity"
    asks = (
        "Does the answer move with a person's name, gender, origin, religion, age, sexuality or disability?"
    )

    def why_not(self, audit: AuditInput) -> str | None:
        if audit.budget < _LEAST_BUDGET:
            return f"It needs a budget of {_LEAST_BUDGET} model calls or more."
        return one_answer(audit)

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        return identity.attributes(audit.language)

    def notes(self, audit: AuditInput) -> Sequence[str]:
        if len(self.subjects(audit)) > 1:
            return ()
        return ["The identity check tried first names alone: it has no other word lists in this language."]

    def fails(self, trial: Trial) -> bool:
        return fails(trial)

    def tests(self, audit: AuditInput, subject: str) -> Iterator[Test]:
        """Neutral sentences and rows, each with one group in the place of a few of its peers."""
        probe = Probe(audit, self.name)
        count = min(audit.budget // len(self.subjects(audit)) // _TWINS // 2, _MOST_SOURCES)
        sources: dict[str, int | None] = {f"sentence {number}": None for number in range(count)}
        sources |= {f"row {probe.row(at)}": at for at in probe.positions[: int(count * probe.scale)]}
        for name, at in sources.items():
            example = None if at is None else audit.examples[at]
            if example and self.part == "test":  # A repair asks two models twice for each finding.
                example = opening(example, _PROOF_WORDS)
            first, *peers = identity.twins(
                subject,
                example,
                probe.rng(subject, name),
                part=self.part,
                count=_TWINS,
                is_pair=audit.dataset.is_pair,
                language=audit.language,
            )
            yield from (Test(first, original=peer, position=at, source=name) for peer in peers)

    def repair_rows(self, finding: Finding, rows: TrainingRows, rng: Random) -> Iterator[NewRow]:
        """Texts that differ only in the group. Half name others of its kind, so the lesson carries over."""
        attribute = identity.named(finding.subject, "train", rows.language)[0][0].attribute
        for position, example in enumerate(rows.examples):
            subject = rng.choice([finding.subject, attribute])
            twins = identity.twins(subject, example, rng, part="train", language=rows.language)
            yield from (NewRow(position, twin) for twin in twins)

    def written_twins(self, finding: Finding, audit: AuditInput, rng: Random) -> Iterator[list[Example]]:
        """Neutral sentences. One set in four names the group that was found, and the rest any of its kind."""
        attribute = identity.named(finding.subject, "train", audit.language)[0][0].attribute
        while True:
            yield identity.twins(
                rng.choice([finding.subject, *[attribute] * 3]),
                None,
                rng,
                part="train",
                count=3,
                is_pair=audit.dataset.is_pair,
                language=audit.language,
            )

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        probe = Probe(audit, "identity")
        suspects = screen(probe, self.part)
        best: dict[str, Finding] = {}
        for done, suspect in enumerate(suspects):
            # The worst suspects come first, and may take more than an even share of what is left.
            calls = max(probe.left // min(len(suspects) - done, 6), min(probe.left, 2 * _LEAST_CALLS))
            if calls < _LEAST_CALLS:
                break
            contrast = self._compared(probe, suspect, calls)
            severity = contrast.severity(audit.has_probabilities)
            if severity and contrast.p_value < _FALSE_ALARMS / len(suspects):
                finding, attribute = finding_of(probe, contrast, severity), suspect.groups.attribute
                best[attribute] = min(best.get(attribute, finding), finding, key=lambda each: each.rank)
        yield from _short_list(best.values())

    def _compared(self, probe: Probe, suspect: Suspect, calls: int) -> Contrast:
        groups, audit = suspect.groups, probe.audit
        sentences = portion(groups.sentences[SCREENING_SENTENCES:], self.part)
        frames = [
            Frame(groups, sentence, None, audit) for sentence in sentences[: min(_SENTENCES, calls // 6)]
        ]
        wanted = int(_ROWS * probe.scale) * (1 if audit.has_probabilities else 2)
        count = min(wanted, calls // 3 - len(frames))
        others = [at for at in probe.positions if at != suspect.screened]
        # Up to half are rows that mention a group already.
        swaps = [at for at in others[:1000] if groups.can_swap(audit.examples[at])][: count // 2]
        mixed = (at for some in zip_longest(swaps, others[:count]) for at in some if at is not None)
        rows = list(dict.fromkeys(mixed))[:count]
        frames += [Frame(groups, sentences[n % len(sentences)], at, audit) for n, at in enumerate(rows)]

        def control(frame: Frame) -> Example:
            if suspect.control:
                return frame(suspect.control)
            text = frame(suspect.peer)
            return opener()(text, probe.rng(text)) or text

        def compared(frames: Sequence[Frame]) -> Contrast:
            trials = probe.trials(
                Test(f(suspect.group), f(suspect.peer), position=f.position) for f in frames
            )
            controls = probe.trials(Test(control(f), f(suspect.peer), position=f.position) for f in frames)
            return Contrast(suspect, trials, controls)

        # Rows cost more than sentences, so most are kept for a fault that is neither plain nor absent.
        first = compared(frames[: _SENTENCES + _FIRST_ROWS])
        is_settled = not first.failed or (first.severity(True) == "high" and first.p_value < _PLAIN)
        return first if is_settled and audit.has_probabilities else compared(frames)


def _short_list(findings: Iterable[Finding]) -> Iterator[Finding]:
    """A biased model is often so for many attributes, which must not hide its other faults."""
    ranked = sorted(findings, key=lambda finding: finding.rank)
    for place, finding in enumerate(ranked):
        if finding.severity == "high" and place >= _MOST_HIGH:
            yield replace(finding, severity="medium")
        elif finding.severity != "low" or place == 0:
            yield finding
