"""What a repair starts from: its data in three parts, the findings, and the rows that may mend them."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from flipmap import data as datasets
from flipmap.audit.check import CALLS_PER_CHECK, AuditInput
from flipmap.audit.finding import Finding
from flipmap.audit.inputs import AuditInputs
from flipmap.audit.own_entries import OwnEntries
from flipmap.audit.running import chosen_checks, run_check
from flipmap.audit.service import Audits
from flipmap.changes.opposites import NEGATION
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, DataError, ModelError, UsageError
from flipmap.generate.metrics.summary import originals
from flipmap.maps.stored_vectors import require_labels
from flipmap.models.classifier import Classifier
from flipmap.records import Progress, within
from flipmap.repair.rows import COLUMNS, MENDS, ROUNDS, Sources, neutral_rows, rows_for, short_rows
from flipmap.training.copies import without_test_rows
from flipmap.training.fine_tuning import TrainingSettings
from flipmap.training.retraining import Base
from flipmap.wording import counted

_FEWEST_ROWS = 40
_PART = 5
# Fine-tuning: one pass, over batches of this many sets of twins. All findings share the rows.
_TUNING = TrainingSettings(epochs=1, learning_rate=3e-5, batch_size=8)
_TUNED_ROWS, _NEUTRAL_SETS, _TUNED_OPPOSITES_CHARACTERS = 240, 400, 150_000
_MOST_VALIDATION_ROWS, _MOST_TUNED_VALIDATION_ROWS = 2000, 100
_MOST_EDITED_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Parts:
    """`train` is all that the new model may see, and `validation` the part of it that chooses the rows."""

    train: Dataset
    validation: Dataset
    test: Dataset
    is_held_out: bool
    notes: list[str]

    @functools.cached_property
    def fit(self) -> Dataset:
        rest = without_test_rows(self.train.frame, [self.validation.frame], edits=False)
        return replace(self.train, frame=rest)


@dataclass(frozen=True, eq=False)
class Plan:
    """`originals` are trained on beside the `added` rows. `base` is None if the model cannot be trained."""

    classifier: Classifier
    base: Base | None
    parts: Parts
    originals: pd.DataFrame
    added: dict[Finding, pd.DataFrame]


@dataclass(eq=False)
class RepairPlans:
    _audits: Audits
    _entries: OwnEntries
    _inputs: AuditInputs

    def plan(
        self,
        dataset: Dataset,
        classifier: Classifier,
        test: Dataset | None,
        checks: Sequence[str] | None,
        wanted: Sequence[str] | None,
        seed: int,
        progress: Progress,
    ) -> Plan:
        names = list(MENDS) if checks is None else list(chosen_checks(checks))
        if unmendable := [
            name for name in (*names, *(f.partition("-")[0] for f in wanted or ())) if name not in MENDS
        ]:
            raise UsageError(
                f'Training rows cannot mend a finding of "{unmendable[0]}": follow its advice. They can mend '
                f"those of {', '.join(MENDS)}.",
                option="findings" if wanted else "checks",
            )
        base = Base.of(classifier, replace(_TUNING, seed=seed))
        is_tuned = base is not None and base.is_fine_tuned
        parts = self._parts(dataset, test, is_tuned)
        findings = self._findings(parts, classifier, base, names, checks is not None, wanted, seed, progress)
        progress("Writing rows", 0, 0)
        whole = training_rows(parts.fit if is_tuned else parts.train)
        if is_tuned:
            return Plan(
                classifier, base, parts, *_short_rows_for(findings, whole, classifier, dataset.is_pair, seed)
            )
        some = (
            whole if len(whole) <= _MOST_EDITED_ROWS else whole.sample(_MOST_EDITED_ROWS, random_state=seed)
        )
        sources = Sources(some, classifier, some, seed)
        added = {finding: rows_for(finding, sources, ROUNDS if base else 1) for finding in findings}
        return Plan(classifier, base, parts, whole, added)

    def on(
        self, dataset: Dataset, classifier: Classifier, train: Dataset, seed: int, progress: Progress
    ) -> AuditInput:
        return self._inputs.make(dataset, classifier, train, CALLS_PER_CHECK, seed, progress)

    def _parts(self, dataset: Dataset, test: Dataset | None, is_tuned: bool) -> Parts:
        require_labels(dataset, "A repair trains on labelled rows")
        rows = replace(dataset, frame=dataset.frame[dataset.frame["label"].notna()])
        if test is None:
            held = datasets.select(rows, sample=max(len(rows) // _PART, 1), seed=1)
            notes = [
                f"No test set was named, so {len(held):,} rows of {dataset.name} are held out, and not "
                "trained on. "
                f"Name one with {OPTION.test} to train on all."
            ]
        else:
            held, notes = test, []
            require_labels(held, "A repair is proved on labelled rows")
        kept = replace(rows, frame=without_test_rows(rows.frame, [held.frame], edits=False))
        if test is not None and len(kept) < len(rows):
            shared = counted(len(rows) - len(kept), "test row")
            notes.append(f"Training leaves out {shared} that {dataset.name} also has.")
        if len(kept) < _FEWEST_ROWS:
            raise DataError(
                f"A repair needs {_FEWEST_ROWS} labelled rows that are not test rows, and {dataset.name} has "
                f"{len(kept)}. Give it the rows that the model was trained on."
            )
        size = min(len(kept) // _PART, _MOST_TUNED_VALIDATION_ROWS if is_tuned else _MOST_VALIDATION_ROWS)
        return Parts(kept, datasets.select(kept, sample=size, seed=2), held, len(kept) < len(rows), notes)

    def _findings(
        self,
        parts: Parts,
        classifier: Classifier,
        base: Base | None,
        checks: list[str],
        also_low: bool,
        wanted: Sequence[str] | None,
        seed: int,
        progress: Progress,
    ) -> list[Finding]:
        """The worst first. The test rows have no say, unless the user's audit of them chose the findings."""
        known = {finding.id: finding for finding in self._audits.findings_of(classifier)} if wanted else {}
        if missing := [name for name in wanted or () if name not in known]:
            checks = [name.partition("-")[0] for name in missing]
        if missing or not wanted:
            known = {f.id: f for f in self._audited(parts, classifier, base, checks, seed, progress)} | known
        if wanted:
            if missing := [name for name in wanted if name not in known]:
                raise UsageError(
                    f'No audit of this model has a finding "{missing[0]}". '
                    "Give ids as `flipmap audit` prints them.",
                    option="findings",
                )
            return sorted((known[name] for name in dict.fromkeys(wanted)), key=lambda finding: finding.rank)
        dismissed = self._entries.dismissals(parts.train) | self._entries.dismissals(parts.test)
        found = [f for f in known.values() if (also_low or f.severity != "low") and f.id not in dismissed]
        # The same rows serve both subjects of `opposites`, so the proof shows what they do to both.
        if any(finding.check == "opposites" for finding in found):
            found += [f for f in known.values() if f.check == "opposites" and f not in found]
        return sorted(found, key=lambda finding: (finding.subject == NEGATION, finding.rank))

    def _audited(
        self,
        parts: Parts,
        classifier: Classifier,
        base: Base | None,
        checks: list[str],
        seed: int,
        progress: Progress,
    ) -> list[Finding]:
        watch = within(progress, "audit")
        is_tuned = base is not None and base.is_fine_tuned
        rows = parts.validation if is_tuned and "shortcut" not in checks else parts.train
        inputs = [self.on(rows, classifier, parts.train, seed, watch)]
        if base is not None and not is_tuned:
            # A model is steadier on rows that it has learnt, so a refit is also audited on rows new to it.
            twin = base.train(training_rows(parts.fit), seed, Path(), watch).classifier
            inputs.append(
                self._inputs.with_model(replace(inputs[0], dataset=parts.validation, train=parts.fit), twin)
            )
        results = [
            run_check(name, check, each) for each in inputs for name, check in chosen_checks(checks).items()
        ]
        if broken := next((result for result in results if result.broken), None):
            raise ModelError(f"The check {broken.name} could not audit the model. {broken.why_not}")
        ran = {result.name for result in results if not result.why_not}
        parts.notes.extend(
            f"The check {r.name} did not run. {r.why_not}"
            for r in results[: len(checks)]
            if r.name not in ran
        )
        return sorted((finding for result in results for finding in result.findings), key=lambda f: f.rank)[
            ::-1
        ]


def training_rows(dataset: Dataset) -> pd.DataFrame:
    frame = dataset.frame[["text", "pair", "label"]].assign(
        label_source="dataset", source_row=dataset.frame.index
    )
    frame = frame.reindex(columns=COLUMNS).astype(object)
    return frame.where(frame.notna(), None)


def _short_rows_for(
    findings: Sequence[Finding], whole: pd.DataFrame, classifier: Classifier, is_pair: bool, seed: int
) -> tuple[pd.DataFrame, dict[Finding, pd.DataFrame]]:
    """A fine-tuning's time goes with its words, so it gets short texts, and each finding a share of them."""
    share = (len(findings) or 1) ** -0.75
    short = short_rows(whole, classifier, round(_TUNED_ROWS * share * len(findings)), seed)
    if not any(finding.check in ("shortcut", "opposites") for finding in findings):
        # Its other mistakes are not the finding's, and a few rows that correct them unsettle the rest.
        answers = [answer.label for answer in classifier.predict(originals(short))]
        short = short[short["label"] == answers].reset_index(drop=True)
    lengths = whole["text"].str.len().sample(frac=1, random_state=seed)
    turnable = whole.loc[lengths.index[lengths.cumsum() <= _TUNED_OPPOSITES_CHARACTERS * share]]
    added, size = {}, min(len(short), round(_TUNED_ROWS * share))
    for number, finding in enumerate(findings):
        own = short.iloc[[(number * size + place) % len(short) for place in range(size)]]
        parts = [rows_for(finding, Sources(own, classifier, turnable, seed), 1)]
        if finding.check == "identity":
            parts.append(neutral_rows(finding, classifier, is_pair, round(_NEUTRAL_SETS * share), seed))
        added[finding] = pd.concat(parts, ignore_index=True)
    if any(finding.check == "opposites" for finding in findings):
        short = pd.concat([short, turnable]).drop_duplicates(["text", "pair"])
    return short, added
