"""Scoring models on a suite, and keeping the result."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from flipmap.audit.audit_input import AuditInput
from flipmap.audit.comparison import aligned, compare
from flipmap.audit.gate import Gate
from flipmap.audit.inputs import AuditInputs
from flipmap.audit.result import Comparison
from flipmap.audit.row_comparison import RowComparison
from flipmap.audit.suites.check import SuiteCheck
from flipmap.audit.suites.split import sources
from flipmap.audit.trials import run_tests
from flipmap.catalog.evaluations import Evaluations
from flipmap.catalog.policy import Policy
from flipmap.data.classes import listing
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, DataError, UsageError
from flipmap.models.kinds import ModelSpec, reference
from flipmap.records import HANDED_OFF, Progress
from flipmap.stats.estimates import share
from flipmap.stats.paired import Paired
from flipmap.store.inputs import Input

Group = tuple[str, str]
"""The `by` and `group` of a line of scores."""

OVERALL: Group = ("overall", "all")


@dataclass(eq=False)
class SuiteRuns:
    _evaluations: Evaluations
    _inputs: AuditInputs

    def run(
        self,
        cases: pd.DataFrame,
        data: Dataset,
        models: Mapping[str, ModelSpec],
        policy: Policy,
        settings: Mapping[str, Any],
        made_from: Sequence[Input],
        progress: Progress,
    ) -> pd.DataFrame:
        """`data` has a row for each case, and its labels count. `models` are by their arguments' names."""
        title = Path(settings["suite"]).name
        data = replace(data, name=title)
        # A suite holds its own cases, and need not have the data's columns.
        loaded, policy = self._inputs.models(data, replace(policy, groups=()), *models.values())
        made_from = self._evaluations.inputs(*made_from, data, *loaded)
        labels = pd.Series(
            [label if isinstance(label, str) else None for label in data.frame["label"]], dtype=object
        )
        cases = cases.reset_index(drop=True).assign(label=labels)
        own, *others = (
            self._inputs.make(data, classifier, policy, progress=progress) for classifier in loaded
        )
        check, comparison, trained_on = SuiteCheck(cases), None, own.trained_on
        rows = _answered(cases, check, own, "")
        prefix = "baseline_" if "baseline" in models else "second_" * len(others)
        for other in others:
            rows, trained_on = _answered(rows, check, other, prefix), trained_on | other.trained_on
            before, after = rows[f"{prefix}correct"], rows["correct"]
            if "against" in models:
                before, after = after, before
            rows = rows.assign(fixed=~before & after, broken=before & ~after)
        notes = []
        if trained_on.all():
            notes = ["A model was trained on every case, so these scores say nothing about new texts."]
        elif trained_on.any():
            notes = [f"The scores leave out {trained_on.sum():,} of the cases, which a model was trained on."]
        counted = rows if trained_on.all() else rows[~trained_on]
        # A hand-off is no error, so accuracy is over the cases that are answered, or that fit no class.
        is_answered = counted.filter(regex="^(baseline_|second_)?prediction$").notna().all(axis="columns")
        counted = counted[is_answered | (counted["label"] == policy.unknown)]
        if counted.empty:
            raise DataError(f"Every case of {title} is handed off, so there is no answer to score.")
        if "baseline" in models:
            comparison = _compared(counted, others[0], own)
        settings = {**settings, **{role: reference(each) for role, each in zip(models, loaded, strict=True)}}
        summary = self._evaluations.keep(
            "suite",
            f"{title}, {settings['model']}",
            settings,
            notes,
            made_from=made_from,
            summary=_scores(counted, prefix, comparison),
            rows=rows.assign(trained_on=trained_on) if notes else rows,
        )
        card = RowComparison(own, own).scorecard()
        summary.attrs |= {
            "gate": comparison.gate if comparison else Gate(faults=card.missed_floors),
            "scorecard": card,
            "trained_on": "".join(notes),
        }
        return summary


def _answered(rows: pd.DataFrame, check: SuiteCheck, audit: AuditInput, prefix: str) -> pd.DataFrame:
    """With `prediction` and `correct`. A case with no label must get its `source_prediction`."""
    trials = run_tests(audit, check.tests(audit))
    names = {HANDED_OFF: None, **dict(enumerate(audit.labels))}
    columns: dict[str, Any] = {"prediction": [names[trial.new.chosen] for trial in trials]}
    if rows["label"].isna().any():
        columns["source_prediction"] = [trial.test.original and names[trial.old.chosen] for trial in trials]
    correct = [not check.fails(trial) for trial in trials]
    return rows.assign(**{prefix + name: values for name, values in (columns | {"correct": correct}).items()})


def _paired(rows: pd.DataFrame) -> Paired:
    before, after = (1 - rows[column].to_numpy(float) for column in ("baseline_correct", "correct"))
    return Paired(before, after, pd.factorize(pd.Series(sources(rows), dtype=object))[0])


def _compared(rows: pd.DataFrame, old: AuditInput, new: AuditInput) -> Comparison:
    """Accuracy is the share of the cases that pass. Macro F1 counts where the suite has every label."""
    old, new = aligned(old, new)
    of_rows, paired = RowComparison(old, new), _paired(rows)
    metrics = [of_rows.pass_rate("accuracy", paired.before, paired.after, paired.sources)]
    own, has_all = of_rows.metrics(), set(old.classifier.labels) <= set(rows["label"])
    if new.policy.metric not in (None, "accuracy") and new.has_labels:
        metrics = own
    else:
        metrics += [m for m in own[1:] if has_all or m.name != "macro_f1"]
    return compare([SuiteCheck(rows)], old, new, metrics=metrics)


def _scores(rows: pd.DataFrame, other: str, comparison: Comparison | None) -> pd.DataFrame:
    """Accuracy overall, by label source and by category. `other` begins a second model's columns."""
    groups = {OVERALL: rows}
    groups |= {
        (by, str(name)): part for by in ("label_source", "category") for name, part in rows.groupby(by)
    }
    worse = {
        ("category", finding.subject) if finding.check == SuiteCheck.name else OVERALL
        for finding in (comparison.regressions if comparison else ())
    }
    lines = []
    for (by, name), part in groups.items():
        line = {"by": by, "group": name, **asdict(share(part["correct"]))}
        if other:
            theirs = share(part[f"{other}correct"])
            line |= {f"{other}accuracy": theirs.mean, f"{other}low": theirs.low, f"{other}high": theirs.high}
            line |= {change: int(part[change].sum()) for change in ("fixed", "broken")}
        if comparison:
            line |= {
                "p": None if by == "label_source" else _paired(part).p_worse,
                "regression": (by, name) in worse,
            }
        lines.append(line)
    return pd.DataFrame(lines).rename(columns={"mean": "accuracy"})


def missed_floors(
    scores: pd.DataFrame, overall: float | None, categories: Mapping[str | None, float]
) -> dict[Group, str]:
    """Why each line of the scores is too low. In `categories`, None has the floor of those not named."""
    names = list(scores["group"][scores["by"] == "category"])
    if unknown := [name for name in categories if name is not None and name not in names]:
        raise UsageError(
            f'No case has the category "{unknown[0]}" that {OPTION.min_category} names. '
            f"There are: {listing(names)}."
        )
    floors = {OVERALL: overall} | {
        ("category", name): categories.get(name, categories.get(None)) for name in names
    }
    return {
        (by, name): f'The accuracy on "{name}", {accuracy:.4f}, is below {floor}.'
        for by, name, accuracy in scores[["by", "group", "accuracy"]].to_numpy()
        if accuracy < (floor := floors.get((by, name)) or 0)
    }
