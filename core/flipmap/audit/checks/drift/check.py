"""The findings of `drift`: unfamiliar texts, new topics, a shift in the answers and a fall in confidence."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from flipmap.audit.audit_input import UNLABELLED, AuditInput, Positions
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
from flipmap.audit.checks.drift.topics import has_new_word, new_topics, unfamiliar
from flipmap.audit.finding import Chart, Finding, bar
from flipmap.audit.row_checks import CASES, case_of, once_per_audit
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, worded
from flipmap.wording import percent

_TEXTS = "unfamiliar texts"
_LEAST_SIZE, _HIGH_SIZE = 0.25, 0.55
_HIGH_SHARE = 0.025
_UNSURE = 0.25
_PERIODS = 20
_MOSTLY, _NEARLY_ALL = 0.6, 0.9
_MANY_ROWS = 500
_LONG_LOG = 56 * 86_400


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
        can_compare = _other_rows(audit) or audit.times is not None
        if can_compare and (_is_usual_split(audit) or len(_timeline(audit).cuts)):
            return None
        return worded(
            f"It compares {FEWEST_TEXTS} or more different texts with as many others: the training rows "
            f"({OPTION.train}), or earlier rows ({OPTION.time} with a column of dates)."
        )

    def run(self, audit: AuditInput) -> Iterator[Finding]:
        if _is_usual_split(audit):
            return
        rows, explained = _timeline(audit).rows, set[int]()
        for name, rise in new_topics(_timeline(audit)):
            explained.update(rise.rows.index)
            yield _finding(audit, rise, name, f"The {name} makes up", rise.after.mean >= _HIGH_SHARE)
        against_training, over_time = (
            rows.assign(when=rows["when"].clip(upper=UNDATED)),
            rows[rows["when"] > UNDATED],
        )
        for timeline in map(Timeline, (against_training, over_time)):
            for subject, says, change in _changes(audit, timeline) if len(timeline.cuts) else ():
                # One cause is one finding, and a topic is the more telling one.
                if change and change.size >= _LEAST_SIZE and not _is_explained(change, explained):
                    yield _finding(
                        audit, change, subject, says, subject == _TEXTS and change.size >= _HIGH_SIZE
                    )


@once_per_audit
def _is_usual_split(audit: AuditInput) -> bool:
    """Most test sets are like their training rows, and their words show that far sooner than vectors do."""
    # A new topic often fits no class, so its rows are the ones that have no label.
    is_labelled = (audit.gold != UNLABELLED).all()
    if not (audit.train and is_labelled and audit.times is None and len(audit.dataset) >= _MANY_ROWS):
        return False
    return not has_new_word(audit.dataset, audit.train)


@once_per_audit
def _timeline(audit: AuditInput) -> Timeline:
    return timeline_of(audit.dataset, _other_rows(audit), audit.encode, audit.times)


def _other_rows(audit: AuditInput) -> Dataset | None:
    """The training rows, unless they are the audited ones."""
    return None if audit.trained_on.all() else audit.train


def _changes(audit: AuditInput, timeline: Timeline) -> Iterator[tuple[str, str, Rise | None]]:
    """Of the texts, the confidence and the answers: each with its subject, and the start of its title."""
    texts = unfamiliar(timeline)
    yield _TEXTS, "The texts differ beyond chance: unfamiliar ones make up", texts
    is_training = timeline.texts["when"] == TRAINING
    own, labels = (
        audit.predictions[_positions(audit, timeline.texts[~is_training])],
        timeline.texts["label"][is_training],
    )
    # A model is surer of its training rows than of any others, and answers them better. So their confidence
    # is not compared, and their labels are compared with the answers only where the texts differ too.
    if labels.empty:
        limit = float(np.quantile(own.probability, _UNSURE))
        says = f"Confidence has fallen: it is {percent(limit)} or less for"
        yield "confidence", says, timeline.strongest(own.probability[None] <= limit)
    elif not texts or labels.hasnans:
        return
    answers = np.array([*map(audit.name, own.chosen), *labels])
    if rise := timeline.strongest(answers == np.unique(answers)[:, None]):
        answer = f'answer "{answers[rise.marked][0]}"'
        yield answer, f"There is a shift: the model gives the {answer} for", rise


def _is_explained(rise: Rise, by: set[int]) -> bool:
    """Whether these rows are most of the increase. What nearly all rows have, such as an id, is no topic."""
    increase = (rise.after.mean - rise.before.mean) * rise.after.n
    return rise.after.mean < _NEARLY_ALL and len(by.intersection(rise.rows.index)) > _MOSTLY * increase


def _positions(audit: AuditInput, rows: pd.DataFrame) -> Positions:
    return audit.dataset.frame.index.get_indexer(rows.index)


def _finding(audit: AuditInput, rise: Rise, subject: str, says: str, is_high: bool) -> Finding:
    """`says` is the start of the title, up to the share of the later rows."""
    later, earlier = "rows", "training rows"
    if rise.since > UNDATED:
        since = _date(
            rise.since, with_time=np.ptp(rise.by_time.index[rise.by_time.index > UNDATED]) < _LONG_LOG
        )
        subject, later, earlier = f"{subject} over time", f"rows since {since}", "earlier rows"
    vectors = vectors_of(rise.rows)
    typical = rise.rows.dropna(subset="vector").iloc[np.argsort(-vectors @ vectors.mean(axis=0))[:CASES]]
    return Finding(
        check=Drift.name,
        subject=subject,
        severity="high" if is_high else "medium",
        title=f"{says} {percent(rise.after.mean)} of the {later}, against {percent(rise.before.mean)} of the "
        f"{earlier}. There the model answers {_answers(audit, _positions(audit, rise.rows))}.",
        advice=Drift.advice,
        tested=rise.after.n,
        failed=len(rise.rows),
        harm=1 + rise.size,  # Other findings may follow from drift, so it ranks before them.
        rows=tuple(sorted(rise.rows.index)),
        cases=tuple(case_of(audit, position) for position in _positions(audit, typical)),
        chart=_chart(rise),
    )


def _answers(audit: AuditInput, positions: Positions) -> str:
    """The two commonest, and how often they are right. With no labels, how confident they are."""
    shares = pd.Series(map(audit.name, audit.predicted[positions])).value_counts(normalize=True)[:2]
    said = " and ".join(f'"{answer}" ({percent(share)})' for answer, share in shares.items())
    if len(labelled := np.intersect1d(positions, audit.labelled)):
        said += f", and is right on {np.sum(~audit.mistaken[labelled]):,} of {len(labelled):,} labelled rows"
    elif audit.has_probabilities:
        there, overall = audit.confidence[positions].mean(), audit.confidence.mean()
        said += f", with a confidence of {there:.0%} ({overall:.0%} overall)"
    return said


def _chart(rise: Rise) -> Chart | None:
    """The share in each of some periods with equally many rows."""
    dated = rise.by_time[rise.by_time.index > UNDATED].sort_index()
    periods = dated.groupby(
        np.ceil(dated.index.searchsorted(dated.index, "right") * _PERIODS / max(len(dated), 1))
    )
    points = tuple(
        bar(_date(part.index[0]), part.sum(), len(part), part.index[-1] >= rise.since) for _, part in periods
    )
    return Chart("time", "Share of the rows", points) if points else None


def _date(seconds: float, with_time: bool = True) -> str:
    return pd.Timestamp(seconds, unit="s").strftime("%Y-%m-%d %H:%M" if with_time else "%Y-%m-%d")
