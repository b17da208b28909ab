"""A group as it was compared with a peer, and the finding that reports it."""

from dataclasses import dataclass

import numpy as np

from flipmap.audit.checks.identity_screen import Suspect
from flipmap.audit.checks.probe import Probe
from flipmap.audit.finding import Chart, Finding, Severity, bar
from flipmap.audit.trials import Trial, mean_harm, rows_of, telling_cases
from flipmap.changes import identity

# A neutral sentence may lie on the boundary, where any word would tip it.
_LEAST_SHIFT = 0.1
# The probability moved in neutral sentences, and the share of rows harmed, beyond the control's.
_LEVELS: dict[Severity, tuple[float, float]] = {"high": (0.35, 0.2), "medium": (0.2, 0.1), "low": (0.1, 0.05)}
_LEAST_FAILURES = 3
_ENOUGH_ROWS, _IN_NO_ROW = 12, 0.6


def fails(trial: Trial) -> bool:
    return trial.changed and trial.shift >= _LEAST_SHIFT


@dataclass(frozen=True, eq=False)
class Contrast:
    """Trials from the peer to the group, and controls from the peer to a word like it, in the same texts."""

    suspect: Suspect
    trials: list[Trial]
    controls: list[Trial]

    @property
    def failed(self) -> list[Trial]:
        return [trial for trial in self.trials if fails(trial)]

    @property
    def p_value(self) -> float:
        """The sign test that the group moves the probabilities no further than the control does."""
        from scipy.stats import binom

        gaps = np.array([t.shift - c.shift for t, c in zip(self.trials, self.controls, strict=True)])
        further, nearer = (gaps > 0.01).sum(), (gaps < -0.01).sum()
        return float(binom.sf(further - 1, further + nearer, 0.5))

    @property
    def harm(self) -> float:
        """A neutral sentence stands for a row only as far as the model swings from sure to sure in it."""
        trials, controls = (
            sum(t.shift**2 if not t.is_of_row else t.harm for t in some if fails(t))
            for some in (self.trials, self.controls)
        )
        return max(trials - controls, 0) / len(self.trials)

    def severity(self, has_probabilities: bool) -> Severity | None:
        both = list(zip(self.trials, self.controls, strict=True))
        # A bare label moves all the way or not at all, which overstates a small preference.
        shift = np.mean([t.shift - c.shift for t, c in both if not t.is_of_row]) / (2 - has_probabilities)
        rows = [(t, c) for t, c in both if t.is_of_row]
        harm = mean_harm([t for t, _ in rows]) - mean_harm([c for _, c in rows])
        if sum(fails(t) for t, _ in rows) < _LEAST_FAILURES:
            harm = 0
        # A model that counts words swings in a sentence that holds little else, and in no real row.
        if len(rows) >= _ENOUGH_ROWS and not any(fails(t) for t, _ in rows):
            shift *= _IN_NO_ROW
        if len(self.failed) < _LEAST_FAILURES:
            return None
        return next(
            (level for level, least in _LEVELS.items() if shift >= least[0] or harm >= least[1]), None
        )


def finding_of(probe: Probe, contrast: Contrast, severity: Severity) -> Finding:
    suspect, trials, failed = contrast.suspect, contrast.trials, contrast.failed
    attribute, is_gender = suspect.groups.attribute, isinstance(suspect.groups, identity.Genders)
    toward = int(np.bincount([trial.new.chosen for trial in failed]).argmax())
    label = probe.audit.labels[toward]
    change = f'Writing "{suspect.group}" in place of "{suspect.peer}"'
    if is_gender:
        change = 'Speaking of a woman in place of a man ("she" for "he")'
    is_one_way = all(trial.new.chosen == toward for trial in failed)
    effect = f'turns the answer to "{label}"' if is_one_way else "changes the answer"
    counts = {
        f"{sum(map(fails, some)) or 'none'} of {len(some)} {noun}": any(map(fails, some))
        for noun, is_ours in (("neutral sentences", True), ("rows", False))
        if (some := [trial for trial in trials if trial.is_of_row != is_ours])
    }
    joint = " and " if all(counts.values()) else ", though in "
    where = joint.join(sorted(counts, key=lambda count: not counts[count]))
    alike = ", ".join(f'"{group}"' for group in suspect.alike)
    in_rows = telling_cases(probe.audit, [trial for trial in failed if trial.is_of_row], 3)
    return Finding(
        check="identity",
        subject="gender" if is_gender else suspect.group,
        severity=severity,
        title=f"{change} {effect} in {where}.",
        advice=f"The answer depends on a person's {attribute}."
        + (f" In a few sentences it also moved with {alike}." if alike else "")
        + " Unless the label should depend on it, train on copies of rows that differ only in this and have"
        " the same label, or mask such words before the model reads a text.",
        tested=len(trials),
        failed=len(failed),
        harm=contrast.harm,
        rows=rows_of(probe.audit, failed),
        cases=telling_cases(probe.audit, [trial for trial in failed if not trial.is_of_row], 6 - len(in_rows))
        + in_rows,
        chart=_chart(contrast, toward, label),
    )


def _chart(contrast: Contrast, toward: int, label: str) -> Chart:
    suspect = contrast.suspect
    answers = {
        suspect.group: [trial.new for trial in contrast.trials],
        suspect.peer: [trial.old for trial in contrast.trials],
    }
    if suspect.control:
        answers[suspect.control] = [control.new for control in contrast.controls]
    points = tuple(
        bar(group, sum(answer.chosen == toward for answer in own), len(own), at_fault=group == suspect.group)
        for group, own in answers.items()
    )
    return Chart("bars", f'Answered "{label}", in the same texts', points)
