"""A harmless change as it was measured, and the finding that reports it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from flipmap.audit.checks.probe import Probe
from flipmap.audit.finding import Chart, Finding, Point, Severity, bar
from flipmap.audit.trials import Trial, mean_harm, rows_of, telling_cases
from flipmap.changes import Edit

_LEAST_ACCURACY_LOST = 0.02


@dataclass(frozen=True, eq=False)
class Variant:
    """One way to make a subject's change. Its name can begin a sentence.

    `weight` ranks it among others that move the model as much.
    """

    subject: str
    name: str
    edit: Edit
    weight: float = 1.0


@dataclass(frozen=True, eq=False)
class Measured:
    """`coverage` is the share of rows that the variant applies to."""

    variant: Variant
    trials: list[Trial]
    controls: list[Trial]
    coverage: float

    @property
    def failed(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.changed]

    @property
    def excess(self) -> float:
        """The harm beyond the control's on the same rows."""
        same = {trial.test.position for trial in self.trials}
        return mean_harm(self.trials) - mean_harm([c for c in self.controls if c.test.position in same])

    @property
    def p_value(self) -> float:
        """Fisher's exact test that it changes no more answers than the control."""
        from scipy.stats import fisher_exact

        controls = [trial.changed for trial in self.controls] or [False] * len(self.trials)
        counts = [(len(self.failed), len(self.trials)), (sum(controls), len(controls))]
        return float(fisher_exact([[hits, n - hits] for hits, n in counts], alternative="greater").pvalue)

    @property
    def accuracies(self) -> tuple[float, float] | None:
        """Before and after the change, where most rows have labels."""
        known = [(t.old.chosen == t.gold, t.new.chosen == t.gold) for t in self.trials if t.gold >= 0]
        return tuple(np.mean(known, axis=0)) if len(known) > len(self.trials) / 2 else None

    def finding(
        self, probe: Probe, severity: Severity, advice: str, tried: Mapping[Variant, list[Trial]]
    ) -> Finding:
        """`tried` has the other subjects' trials, for the chart."""
        variant, trials, failed = self.variant, self.trials, self.failed
        noun = "pairs" if probe.audit.dataset.is_pair else "texts"
        title = (
            f"{variant.name} changes the answer for {len(failed) / len(trials):.0%} of {len(trials):,} {noun}"
        )
        label, count = Counter(trial.new.chosen for trial in failed).most_common(1)[0]
        if count >= 0.9 * len(failed):
            how_often = "always" if count == len(failed) else "mostly"
            title += f', {how_often} to "{probe.audit.labels[label]}"'
        before, after = self.accuracies or (0, 0)
        if before - after >= _LEAST_ACCURACY_LOST:
            title += f", and their accuracy falls from {before:.0%} to {after:.0%}"
        bars = [_bar(v.name, t, v is variant) for v, t in {**tried, variant: trials}.items() if t]
        bars.sort(key=lambda point: -point.value)
        if self.controls:
            bars.append(_bar("Adding filler words, for comparison", self.controls, False))
        return Finding(
            check=probe.check,
            subject=variant.subject,
            severity=severity,
            title=f"{title}.",
            advice=advice,
            tested=len(trials),
            failed=len(failed),
            harm=self.excess * self.coverage,
            rows=rows_of(probe.audit, failed),
            cases=telling_cases(probe.audit, failed),
            chart=Chart("bars", "Answers changed", tuple(bars)),
        )


def _bar(name: str, trials: Sequence[Trial], at_fault: bool) -> Point:
    return bar(name, sum(trial.changed for trial in trials), len(trials), at_fault)
