"""An edit beside its control: a harmless change of about the same size, in the same texts."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from flipmap.audit.audit_input import UNLABELLED, AuditInput
from flipmap.audit.finding import Chart, Finding, Severity, bar
from flipmap.audit.row_checks import holding
from flipmap.audit.trials import Trial, mean_harm, rows_of, telling_cases
from flipmap.records import HANDED_OFF
from flipmap.wording import percent

EDITED_SHARE = 0.1
"""Real rows come first: of the texts that an edit applies to, only this share is taken to arrive so."""

_MOSTLY = 0.9
# A label is about some words if this share of its rows hold one, and so many times the others' share.
_ABOUT_SHARE, _ABOUT_RATIO = 0.1, 3


@dataclass(frozen=True, eq=False)
class Contrast:
    """`controls` begin with the texts of `trials`. `coverage` is the share of rows that the edit fits."""

    audit: AuditInput
    trials: Sequence[Trial]
    controls: Sequence[Trial]
    fails: Callable[[Trial], bool]
    coverage: float = 1.0

    @property
    def failed(self) -> list[Trial]:
        return list(filter(self.fails, self.trials))

    @property
    def excess(self) -> float:
        """The harm beyond the control's on the same texts."""
        own, usual = (
            sum(trial.harm for trial in some[: len(self.trials)] if self.fails(trial))
            for some in (self.trials, self.controls)
        )
        return (own - usual) / max(len(self.trials), 1)

    def p_of_failures(self) -> float:
        """Fisher's exact test that the edit fails no more often than the control."""
        from scipy.stats import fisher_exact

        controls = [self.fails(trial) for trial in self.controls] or [False] * len(self.trials)
        counts = [(len(self.failed), len(self.trials)), (sum(controls), len(controls))]
        return float(fisher_exact([[hits, n - hits] for hits, n in counts], alternative="greater").pvalue)

    def p_of(self, moved: Callable[[Trial], float], tie: float = 0) -> float:
        """The sign test that the edit has `moved` the model no further than the control."""
        from scipy.stats import binom

        gaps = np.array([moved(t) - moved(c) for t, c in zip(self.trials, self.controls, strict=True)])
        return float(binom.sf((gaps > tie).sum() - 1, (abs(gaps) > tie).sum(), 0.5))

    def follows_topic(self, words: set[str]) -> bool:
        """Whether most failures concern a label about such words, as "translate" is about "French"."""
        audit = self.audit
        labels, holds = np.where(audit.gold == UNLABELLED, audit.predicted, audit.gold), holding(audit, words)
        about = {
            label
            for label in np.unique(labels)
            if holds[labels == label].mean()
            >= max(_ABOUT_SHARE, _ABOUT_RATIO * holds[labels != label].mean())
        }
        return 2 * sum(bool(about & {t.old.chosen, t.new.chosen}) for t in self.failed) > len(self.failed)

    def finding(
        self,
        check: str,
        subject: str,
        *,
        change: str,
        control: str,
        severity: Severity,
        advice: str,
        cause: str = "",
    ) -> Finding:
        """`change` names the edit as a sentence would begin, and `control` follows "for"."""
        audit, failed, tested = self.audit, self.failed, len(self.trials)
        noun = "rows" if self.trials[0].is_of_row else "neutral sentences"
        title = f"{change} changes the answer for {percent(len(failed) / tested)} of {tested:,} {noun}"
        label, count = Counter(trial.new.chosen for trial in failed).most_common(1)[0]
        if count >= _MOSTLY * len(failed):
            title += f', {"always" if count == len(failed) else "mostly"} to "{audit.name(label)}"'
        bars = [bar(change, len(failed), tested, at_fault=True)]
        if self.controls:
            bars.append(bar(f"Control: {control}", sum(map(self.fails, self.controls)), len(self.controls)))
            title += f", against {percent(bars[1].value)} for {control}"
        return Finding(
            check=check,
            subject=subject,
            severity=severity,
            title=f"{title}.",
            advice=advice,
            tested=tested,
            failed=len(failed),
            harm=EDITED_SHARE * self.coverage * self.excess * self._weight(),
            rows=rows_of(audit, failed),
            cases=telling_cases(audit, failed),
            chart=Chart("bars", "Answers changed", tuple(bars)),
            cause=cause,
        )

    def _weight(self) -> float:
        """What the changed answers cost in the user's metric, as a multiple of their cost in accuracy."""
        audit, failed = self.audit, self.failed
        if not audit.has_labels:
            return float(failed[0].is_of_row)
        answers = np.full(len(audit.gold), HANDED_OFF)
        for trial in failed:
            if trial.is_of_row:
                answers[trial.test.position] = trial.new.chosen
        return float(audit.cost_of(answers).sum() * len(answers) / len(failed) / mean_harm(failed))
