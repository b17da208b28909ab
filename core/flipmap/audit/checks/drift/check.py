"""The findings of `drift`: unfamiliar texts, new topics, a shift in the answers and a fall in confidence."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.check import Check
from flipmap.audit.checks.drift.timeline import (
    FEWEST_TEXTS,
    TRAINING,
    UNDATED,
    Rise,
    Timeline,
    timeline_of,
    vectors_of,
)
from flipmap.audit.checks.drift.topics import new_topics, unfamiliar
from flipmap.audit.finding import Chart, Finding, Severity, bar
from flipmap.audit.row_checks import CASES, case_of, once_per_audit
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, worded
from flipmap.wording import percent

_LOW_SIZE, _MEDIUM_SIZE, _HIGH_SIZE = 0.15, 0.25, 0.55
_HIGH_SHARE = 0.025
_UNSURE = 0.25
_PERIODS = 20


class Drift(Check):
    name = "drift"
    asks = "Do the rows differ from the training rows, or the later rows from the earlier?"
    advice = (
        "Accuracy that was measured on the earlier rows need not hold for these. Label the rows that "
        "`flipmap pick` chooses, and give them to `flipmap repair` with the training rows."
    )
    edits = False
    is_about_data = True

    def why_not(self, audit: AuditInput) -> str | None:
        if (_other_rows(audit) or audit.times is not None) and len(_timeline(audit).cuts):
            return None
        return worded(
            f"It compares {FEWEST_TEXTS} or more different texts with as many others: the training rows "
            f"({OPTION.train}), or earlier rows ({OPTION.time} with a column of dates)."
        )

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        rows, has_changed = _timeline(audit).rows, False
        against_training = Timeline(rows.assign(when=rows["when"].clip(upper=UNDATED)))
        over_time = Timeline(rows[rows["when"] > UNDATED])
        for timeline in (each for each in (against_training, over_time) if len(each.cuts)):
            if (rise := unfamiliar(timeline)) and rise.size >= _LOW_SIZE:
                is_high = rise.size >= _HIGH_SIZE
                severity: Severity = "high" if is_high else "medium" if rise.size >= _MEDIUM_SIZE else "low"
                says = "The texts differ beyond chance: unfamiliar ones make up"
                yield _finding(audit, rise, "unfamiliar texts", says, severity)
                has_changed |= is_high
            # A model answers its training rows better than any others, so its answers alone show nothing.
            if rise or timeline is over_time:
                yield from _answer_findings(audit, timeline)
        for name, rise in new_topics(_timeline(audit)):
            # Topics that are part of a serious change are not counted as serious again.
            severity = "medium" if has_changed or rise.after.mean < _HIGH_SHARE else "high"
            yield _finding(audit, rise, name, f"The {name} makes up", severity)


@once_per_audit
def _timeline(audit: AuditInput) -> Timeline:
    return timeline_of(audit.dataset, _other_rows(audit), audit.encode, audit.times)


def _other_rows(audit: AuditInput) -> Dataset | None:
    """The training rows, unless they are the audited ones."""
    return None if audit.trained_on.all() else audit.train


def _answer_findings(audit: AuditInput, timeline: Timeline) -> Iterator[Finding]:
    """The training rows' labels stand for their answers. Their confidence is no fair comparison."""
    labels = timeline.texts["label"][timeline.texts["when"] == TRAINING]
    own = audit.predictions[_positions(audit, timeline.texts[timeline.texts["when"] > TRAINING])]
    answers = np.array([*map(audit.name, own.chosen), *labels], str)
    rise = timeline.strongest(answers == np.unique(answers)[:, None])
    if rise and rise.size >= _MEDIUM_SIZE and labels.notna().all():
        answer = f'answer "{answers[rise.marked][0]}"'
        yield _finding(audit, rise, answer, f"There is a shift: the model gives the {answer} for")
    limit = np.quantile(own.probability, _UNSURE)
    if (
        labels.empty
        and (rise := timeline.strongest(own.probability[None] <= limit))
        and rise.size >= _MEDIUM_SIZE
    ):
        yield _finding(
            audit, rise, "confidence", f"Confidence has fallen: it is {percent(limit)} or less for"
        )


def _positions(audit: AuditInput, rows: pd.DataFrame) -> np.ndarray:
    return audit.dataset.frame.index.get_indexer(rows.index)


def _finding(
    audit: AuditInput, rise: Rise, subject: str, says: str, severity: Severity = "medium"
) -> Finding:
    """`says` is the start of the title, up to the share of the later rows."""
    later, earlier = "rows", "training rows"
    if rise.since > UNDATED:
        subject, later, earlier = f"{subject} over time", f"rows since {_date(rise.since)}", "earlier rows"
    own = audit.predictions[_positions(audit, rise.rows)]
    answers = pd.Series(map(audit.name, own.chosen)).value_counts(normalize=True)[:2]
    said = " and ".join(f'"{answer}" ({percent(share)})' for answer, share in answers.items())
    if audit.has_probabilities:
        said += f", with a confidence of {own.probability.mean():.0%} ({audit.confidence.mean():.0%} overall)"
    vectors = vectors_of(rise.rows)
    typical = _positions(audit, rise.rows.dropna(subset="vector"))[
        np.argsort(-vectors @ vectors.mean(axis=0))[:CASES]
    ]
    return Finding(
        check=Drift.name,
        subject=subject,
        severity=severity,
        title=f"{says} {percent(rise.after.mean)} of the {later}, against {percent(rise.before.mean)} of the "
        f"{earlier}. There the model answers {said}.",
        advice=Drift.advice,
        tested=rise.after.n,
        failed=len(rise.rows),
        harm=1 + rise.size,  # Other findings may follow from drift, so it ranks before them.
        rows=tuple(sorted(rise.rows.index)),
        cases=tuple(case_of(audit, position) for position in typical),
        chart=_chart(rise),
    )


def _chart(rise: Rise) -> Chart | None:
    """The share in each of some periods with equally many rows."""
    dated = rise.by_time[rise.by_time.index > UNDATED].sort_index()
    periods = dated.groupby(np.ceil(dated.index.to_series().rank(pct=True) * _PERIODS).to_numpy())
    points = tuple(
        replace(bar(_date(start), part.sum(), len(part), start >= rise.since), x=start)
        for _, part in periods
        for start in part.index[:1]
    )
    return Chart("time", "Share of the rows", points) if points else None


def _date(seconds: float) -> str:
    return f"{pd.Timestamp(seconds, unit='s'):%Y-%m-%d %H:%M}".removesuffix(" 00:00")
