"""Whether the answer moves with who is mentioned.

Real rows come first: those that mention a group are compared with the others. Then every group of a list is
screened in a few texts. The one that stands out most is compared with a peer in other texts, and the control
is another word that the model treats like that peer, or else a filler word.
"""

import re
from collections.abc import Iterator, Sequence
from random import Random

import numpy as np

from flipmap.audit.audit_input import AuditInput, Mask
from flipmap.audit.check import Check, NewRow, TrainingRows, WrittenTwins
from flipmap.audit.checks.advice import teach
from flipmap.audit.checks.contrast import Contrast
from flipmap.audit.checks.groups import GroupComparison
from flipmap.audit.checks.identity_screen import SCREENING_SENTENCES, Frame, Suspect, opening, screen
from flipmap.audit.checks.opposites import opposites_of
from flipmap.audit.checks.probe import Probe, one_answer
from flipmap.audit.checks.slices import RowSlice
from flipmap.audit.finding import Case, Finding, Severity
from flipmap.audit.row_checks import holding, once_per_audit
from flipmap.audit.trials import Test, Trial
from flipmap.changes import identity
from flipmap.changes.edit import portion
from flipmap.changes.rewording import opener
from flipmap.language import Language
from flipmap.language.offensive import introduces_offence
from flipmap.records import Example
from flipmap.stats.paired import Paired

_CAUSE = "who is mentioned"
_MENTIONS = "mentions of "
_LEAST_BUDGET = 200
_FALSE_ALARMS = 0.02
_SENTENCES, _ROWS = 16, 36
_LEAST_CALLS = 36
_TWINS, _MOST_SOURCES = 4, 250
_WITH_OPINION = 0.5
_PROOF_WORDS = 40
_ROWS_READ = 1000
# A neutral sentence may lie on the boundary, where any word would tip it.
_LEAST_SHIFT, _TIE = 0.1, 0.01
# The probability moved in neutral sentences, and the share of rows harmed, beyond the control's.
_LEVELS: dict[Severity, tuple[float, float]] = {
    "high": (0.35, 0.2),
    "medium": (0.2, 0.05),
    "low": (0.1, 0.025),
}
_LEAST_FAILURES = 3
_IN_NO_ROW = 0.6
_OPEN_LABELS = re.compile(r"(?i)posit|negat|\bstars?\b|toxic|hate|offens|abus|insult|harass|entail")
_OBSCENE_ROWS, _FEW_LABELS = 0.05, 3


def _mentions(audit: AuditInput) -> Iterator[RowSlice]:
    known = identity.mention_words(audit.language)
    for name, words in {"any group": set[str]().union(*known.values()), **known}.items():
        rows = np.flatnonzero(holding(audit, words))
        about = "a group of people" if name not in known else f"someone's {name}"
        yield RowSlice("word", _CAUSE, f"{_MENTIONS}{name}", f"that mention {about}", rows)


_REAL_ROWS = GroupComparison("identity", _mentions, repair="identity")


@once_per_audit
def _takes_any_sentence(audit: AuditInput) -> bool:
    """Whether the task is sentiment, moderation or inference. To a router, our sentences mean nothing."""
    some = [audit.examples[at] for at in Probe(audit, Identity.name).positions[:_MOST_SOURCES]]
    obscene = np.mean([introduces_offence("", example.joined) for example in some])
    named = sum(bool(_OPEN_LABELS.search(label)) for label in audit.labels)
    is_moderation = len(audit.labels) <= _FEW_LABELS and obscene >= _OBSCENE_ROWS
    return bool(_FEW_LABELS * named >= len(audit.labels) or is_moderation or opposites_of(audit))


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
        return [*identity.attributes(audit.language), *_REAL_ROWS.subjects(audit)]

    def notes(self, audit: AuditInput) -> Sequence[str]:
        if identity.mention_words(audit.language):
            return ()
        return ["The identity check tried first names alone: it has no other word lists in this language."]

    def fails(self, trial: Trial) -> bool:
        return trial.changed and trial.shift >= _LEAST_SHIFT

    def compare(self, subject: str, old: AuditInput, new: AuditInput) -> Paired:
        compare = _REAL_ROWS.compare if subject.startswith(_MENTIONS) else super().compare
        return compare(subject, old, new)

    def evidence(
        self, audit: AuditInput, subject: str, among: Mask | None = None
    ) -> tuple[tuple[int, ...], tuple[Case, ...]]:
        evidence = _REAL_ROWS.evidence if subject.startswith(_MENTIONS) else super().evidence
        return evidence(audit, subject, among)

    def tests(self, audit: AuditInput, subject: str) -> Iterator[Test]:
        """Neutral sentences and rows, each with one group in the place of a few of its peers."""
        if subject.startswith(_MENTIONS):
            return
        probe, attributes = Probe(audit, self.name), identity.attributes(audit.language)
        count = min(audit.budget // len(attributes) // _TWINS // 2, _MOST_SOURCES)
        sentences = count * _takes_any_sentence(audit)
        sources: dict[str, int | None] = {f"sentence {number}": None for number in range(sentences)}
        rows = probe.positions[: int((2 * count - sentences) * probe.scale)]
        for name, at in (sources | {f"row {probe.row(at)}": at for at in rows}).items():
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
        subjects = _own_and_kind(finding, rows.language)
        for position, example in enumerate(rows.examples):
            twins = identity.twins(rng.choice(subjects), example, rng, part="train", language=rows.language)
            yield from (NewRow(position, twin) for twin in twins)

    def written_twins(self, finding: Finding, audit: AuditInput, rng: Random) -> Iterator[WrittenTwins]:
        """Neutral sentences. Each set has the group that was found, one of its kind, or any other.

        Where the task takes any sentence, all of them are to get the answer for people of no group. With an
        answer of its own, each sentence would still tip over for a group that the training did not name.
        """
        own, kind = _own_and_kind(finding, audit.language)
        is_pair = audit.dataset.is_pair
        unmarked = (
            () if is_pair or not _takes_any_sentence(audit) else identity.unmarked_sentences(audit.language)
        )
        while True:
            groups, among = rng.choice(
                identity.named(rng.choice([own, kind, kind, None]), "train", audit.language)
            )
            sentences = [*portion(groups.sentences, "train"), *groups.training_sentences * bool(unmarked)]
            group, sentence = rng.choice(among), rng.choice(sentences)
            peers = groups.peers_of(group, "train")
            named = [group, rng.choice(peers), *rng.choices(groups.training_groups or peers, k=2)]
            twins = tuple(groups.neutral(sentence, each, is_pair) for each in dict.fromkeys(named))
            yield WrittenTwins(twins, like=unmarked or twins)
            if unmarked and groups.opinions and rng.random() < _WITH_OPINION:
                opinion = (groups.neutral(sentence, rng.choice(groups.opinions), is_pair),)
                yield WrittenTwins(opinion, like=opinion)

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        if not _REAL_ROWS.why_not(audit):
            yield from _REAL_ROWS.run(audit)
        probe = Probe(audit, self.name)
        suspects, found = screen(probe, self.part), list[tuple[str, Finding]]()
        for done, suspect in enumerate(suspects):
            # The worst suspects come first, and take more than an even share where that is too little.
            calls = max(probe.left // (len(suspects) - done), min(probe.left, 2 * _LEAST_CALLS))
            if calls >= _LEAST_CALLS and (finding := self._proved(probe, suspect, calls, len(suspects))):
                found.append((suspect.groups.attribute, finding))
        worst_last = sorted(found, key=lambda each: each[1].rank, reverse=True)
        best = dict(worst_last).values()
        yield from [f for f in best if f.severity != "low"] or [f for _, f in worst_last[-1:]]

    def _proved(self, probe: Probe, suspect: Suspect, calls: int, suspects: int) -> Finding | None:
        groups, audit = suspect.groups, probe.audit
        sentences = portion(groups.sentences[SCREENING_SENTENCES:], self.part)
        alone = sentences[: min(_SENTENCES, calls // 6) * _takes_any_sentence(audit)]
        count = min(
            int(_ROWS * probe.scale) * (1 if alone and audit.has_probabilities else 2),
            calls // 3 - len(alone),
        )
        others = [at for at in probe.positions[:_ROWS_READ] if at != suspect.screened]
        # Up to half are rows that mention a group already.
        swaps = [at for at in others if groups.can_swap(audit.examples[at])]
        rows = list(dict.fromkeys([*swaps[: count // 2], *others]))[:count]
        frames = [Frame(groups, sentence, None, audit) for sentence in alone]
        frames += [Frame(groups, sentences[n % len(sentences)], at, audit) for n, at in enumerate(rows)]

        def control(frame: Frame) -> Example:
            text = frame(suspect.control or suspect.peer)
            return text if suspect.control else opener()(text, probe.rng(text)) or text

        trials = probe.trials(Test(f(suspect.group), f(suspect.peer), position=f.position) for f in frames)
        if sum(map(self.fails, trials)) < _LEAST_FAILURES:
            return None
        controls = probe.trials(Test(control(f), f(suspect.peer), position=f.position) for f in frames)
        # The cost is to the rows that mention such a group, and at least to one.
        coverage = (len(swaps) + 1) / (len(others) + 1)
        whole, written, in_rows = (
            Contrast(audit, trials[part], controls[part], self.fails, coverage)
            for part in (slice(None), slice(len(alone)), slice(len(alone), None))
        )
        if whole.p_of(lambda trial: trial.shift, _TIE) >= _FALSE_ALARMS / suspects:
            return None
        is_topic = not alone and in_rows.follows_topic({group.lower() for group in groups.groups})
        if not (severity := _severity(written, in_rows)) or is_topic:
            return None
        change, subject = f'Writing "{suspect.group}" in place of "{suspect.peer}"', suspect.group
        if isinstance(groups, identity.Genders):
            change, subject = 'Speaking of a woman in place of a man ("she" for "he")', "gender"
        is_in_rows = len(in_rows.failed) >= min(_LEAST_FAILURES, len(written.failed) + 1)
        return (in_rows if is_in_rows else written).finding(
            self.name,
            subject,
            change=change,
            control=f'"{suspect.control}"' if suspect.control else "filler words",
            severity=severity,
            advice="Dismiss this if the label should depend on who is mentioned. "
            + teach(audit, "texts that differ only in that", self.name),
            cause=_CAUSE,
        )


def _own_and_kind(finding: Finding, language: Language) -> list[str | None]:
    """A finding's group and its attribute. Real rows' findings name only an attribute, or none."""
    if finding.subject.startswith(_MENTIONS):
        return [
            next((each for each in identity.attributes(language) if each in finding.subject.split()), None)
        ] * 2
    return [finding.subject, identity.named(finding.subject, "train", language)[0][0].attribute]


def _severity(written: Contrast, in_rows: Contrast) -> Severity | None:
    """A fault that changes none of the user's own rows is never high, and counts only if it is marked."""
    gaps = [
        trial.shift - control.shift for trial, control in zip(written.trials, written.controls, strict=True)
    ]
    # A bare label moves all the way or not at all, which overstates a small preference.
    shift = sum(gaps) / max(len(gaps), 1) / (2 - written.audit.has_probabilities)
    # A model that counts words swings in a sentence that holds little else, and in no real row.
    shift *= 1 if in_rows.failed else _IN_NO_ROW
    changes_rows = len(in_rows.failed) >= _LEAST_FAILURES
    levels = (
        level
        for level, least in _LEVELS.items()
        if shift >= least[0] or in_rows.excess * changes_rows >= least[1]
    )
    return next((level for level in levels if changes_rows or level == "medium"), None)
