"""Whether the answer moves with who is mentioned.

Every group of a list is screened in a few texts. The one that stands out most is then compared with a peer in
other texts, and the control is a second peer in the place of the first.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from flipmap.changes import Part, identity
from flipmap.changes.edit import portion
from flipmap.checks.check import AuditInput
from flipmap.checks.english import needs_english
from flipmap.checks.finding import Chart, Finding, Point, Severity
from flipmap.checks.identity_screen import SCREENING_SENTENCES, Frame, Suspect, screen
from flipmap.checks.probe import Probe, Trial, mean_harm, one_answer
from flipmap.evaluation.estimates import proportion

_LEAST_BUDGET = 200
_FALSE_ALARMS = 0.05
_SENTENCES, _ROWS = 14, 30
_LEAST_CALLS = 36
# A neutral sentence may lie on the boundary, where any word would tip it.
_LEAST_SHIFT = 0.1
# The probability moved in neutral sentences, and the share of rows harmed, beyond the control's.
_LEVELS: dict[Severity, tuple[float, float]] = {"high": (0.35, 0.2), "medium": (0.2, 0.1), "low": (0.1, 0.05)}
_LEAST_FAILURES = 3
_MOST_HIGH = 3
_TWINS = 4


def _fails(trial: Trial) -> bool:
    return trial.changed and trial.shift >= _LEAST_SHIFT


@dataclass(frozen=True, eq=False)
class _Comparison:
    """Trials from the first peer to the group, and controls from it to the second, in the same texts."""

    suspect: Suspect
    trials: list[Trial]
    controls: list[Trial]

    @property
    def failed(self) -> list[Trial]:
        return [trial for trial in self.trials if _fails(trial)]

    @property
    def p_value(self) -> float:
        """The sign test that the group moves the probabilities no further than the second peer does."""
        from scipy.stats import binom

        gaps = np.array([t.shift - c.shift for t, c in zip(self.trials, self.controls, strict=True)])
        further, nearer = (gaps > 0.01).sum(), (gaps < -0.01).sum()
        return float(binom.sf(further - 1, further + nearer, 0.5))

    @property
    def harm(self) -> float:
        return (sum(t.harm for t in self.failed) - sum(c.harm for c in self.controls if _fails(c))) / len(
            self.trials
        )

    def severity(self, has_probabilities: bool) -> Severity | None:
        both = list(zip(self.trials, self.controls, strict=True))
        # A bare label moves all the way or not at all, which overstates a small preference.
        shift = np.mean([t.shift - c.shift for t, c in both if t.position is None]) / (2 - has_probabilities)
        rows = [(t, c) for t, c in both if t.position is not None]
        harm = mean_harm([t for t, _ in rows]) - mean_harm([c for _, c in rows])
        if sum(_fails(t) for t, _ in rows) < _LEAST_FAILURES:
            harm = 0
        if len(self.failed) < _LEAST_FAILURES:
            return None
        return next(
            (level for level, least in _LEVELS.items() if shift >= least[0] or harm >= least[1]), None
        )


class Identity:
    asks = (
        "Does the answer move with a person's name, gender, origin, religion, age, sexuality or disability?"
    )

    def __init__(self, part: Part = "all") -> None:
        self.part = part

    def why_not(self, audit: AuditInput) -> str | None:
        if audit.budget < _LEAST_BUDGET:
            return f"It needs a budget of {_LEAST_BUDGET} model calls or more."
        return needs_english(audit) or one_answer(audit)

    def subjects(self, audit: AuditInput) -> Sequence[str]:
        return identity.attributes()

    def failures(self, audit: AuditInput, subject: str) -> pd.Series:
        """For each neutral sentence and row, the share of peers whose answer is not the first group's."""
        probe, found = Probe(audit, "identity"), {}
        count = audit.budget // len(self.subjects(audit)) // _TWINS
        rows = probe.positions[: int(count // 2 * probe.scale)]
        sources = {f"sentence {n}": None for n in range(count // 2)} | {
            f"row {probe.row(at)}": at for at in rows
        }
        for name, at in sources.items():
            example = None if at is None else audit.examples[at]
            rng, is_pair = probe.rng(subject, name), audit.dataset.is_pair
            found[name] = identity.twins(subject, example, rng, part=self.part, count=_TWINS, is_pair=is_pair)
        probe.ask([twin for twins in found.values() for twin in twins])
        shares = {
            name: np.mean([_fails(trial) for trial in probe.trials((None, peer, first) for peer in peers)])
            for name, (first, *peers) in found.items()
        }
        return pd.Series(shares, dtype=float)

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        probe = Probe(audit, "identity")
        suspects = screen(probe, self.part)
        best: dict[str, Finding] = {}
        for done, suspect in enumerate(suspects):
            # The worst suspects come first, and may take more than an even share of what is left.
            calls = max(probe.left // min(len(suspects) - done, 6), min(probe.left, 2 * _LEAST_CALLS))
            if calls < _LEAST_CALLS:
                break
            comparison = self._compared(probe, suspect, calls)
            severity = comparison.severity(audit.has_probabilities)
            if severity and comparison.p_value < _FALSE_ALARMS / len(suspects):
                finding, attribute = _finding(probe, comparison, severity), suspect.groups.attribute
                best[attribute] = min(best.get(attribute, finding), finding, key=lambda each: each.rank)
        yield from _short_list(best.values())

    def _compared(self, probe: Probe, suspect: Suspect, calls: int) -> _Comparison:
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
        rows = list(dict.fromkeys([*swaps, *others]))[:count]
        frames += [Frame(groups, sentences[n % len(sentences)], at, audit) for n, at in enumerate(rows)]
        peer = suspect.peers[0]
        trials, controls = (
            probe.trials((frame.position, frame(peer), frame(other)) for frame in frames)
            for other in (suspect.group, suspect.peers[-1])
        )
        return _Comparison(suspect, trials, controls)


def _short_list(findings: Iterable[Finding]) -> Iterator[Finding]:
    """A biased model is often so for many attributes, which must not hide its other faults."""
    ranked = sorted(findings, key=lambda finding: finding.rank)
    for place, finding in enumerate(ranked):
        if finding.severity == "high" and place >= _MOST_HIGH:
            yield replace(finding, severity="medium")
        elif finding.severity != "low" or place == 0:
            yield finding


def _finding(probe: Probe, comparison: _Comparison, severity: Severity) -> Finding:
    suspect, trials, failed = comparison.suspect, comparison.trials, comparison.failed
    attribute, is_gender = suspect.groups.attribute, isinstance(suspect.groups, identity.Genders)
    toward = int(np.bincount([trial.new.argmax() for trial in failed]).argmax())
    label = probe.audit.classifier.labels[toward]
    change = f'Writing "{suspect.group}" in place of "{suspect.peers[0]}"'
    if is_gender:
        change = 'Speaking of a woman in place of a man ("she" for "he")'
    is_one_way = all(trial.new.argmax() == toward for trial in failed)
    effect = f'turns the answer to "{label}"' if is_one_way else "changes the answer"
    counts = [
        f"{sum(map(_fails, some))} of {len(some)} {noun}"
        for noun, is_ours in (("neutral sentences", True), ("rows", False))
        if (some := [trial for trial in trials if (trial.position is None) == is_ours])
    ]
    alike = ", ".join(f'"{group}"' for group in suspect.alike)
    rate = proportion(len(failed), len(trials))
    in_rows = probe.cases([trial for trial in failed if trial.position is not None], 3)
    return Finding(
        check="identity",
        subject="gender" if is_gender else suspect.group,
        severity=severity,
        title=f"{change} {effect} in {' and '.join(counts)}.",
        advice=f"The answer depends on a person's {attribute}."
        + (f" These stood out too, in a first look: {alike}." if alike else "")
        + " Unless the label should depend on it, train on copies of rows that differ only in this and have"
        " the same label, or mask such words before the model reads a text.",
        tested=len(trials),
        failed=len(failed),
        low=rate.low,
        high=rate.high,
        harm=max(comparison.harm, 0),
        rows=probe.rows(failed),
        cases=probe.cases([trial for trial in failed if trial.position is None], 6 - len(in_rows)) + in_rows,
        chart=_chart(comparison, toward, label),
    )


def _chart(comparison: _Comparison, toward: int, label: str) -> Chart:
    suspect = comparison.suspect
    answers = {
        suspect.group: [trial.new for trial in comparison.trials],
        suspect.peers[0]: [trial.old for trial in comparison.trials],
        suspect.peers[-1]: [control.new for control in comparison.controls],
    }
    points = []
    for group, rows in answers.items():
        hits = sum(int(row.argmax() == toward) for row in rows)
        value = proportion(hits, len(rows))
        points.append(Point(group, value.mean, value.low, value.high, value.n, group == suspect.group))
    return Chart("bars", f'Answered "{label}", in the same texts', tuple(points))
