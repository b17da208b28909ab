"""The verb that gathers what is known of a dataset and a model into one file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from flipmap.audit.inputs import AuditInputs
from flipmap.audit.result import Audit
from flipmap.audit.service import Audits
from flipmap.catalog.answers import is_fingerprinted
from flipmap.catalog.commands import command
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.evaluations import Evaluations
from flipmap.catalog.inference import Inference
from flipmap.catalog.provenance import OTHER_ANSWERS, Provenance
from flipmap.catalog.sources import Data
from flipmap.data.dataset import Dataset
from flipmap.data.options import DataOptions
from flipmap.data.selection import select
from flipmap.errors import OPTION, DataError, ModelError, Unavailable, UsageError, logger
from flipmap.generate.commands import generate_command, run_name, selection
from flipmap.generate.metrics.service import Metrics
from flipmap.generate.runs import Runs
from flipmap.maps.dccs import Dccs
from flipmap.maps.dynamics import Thresholds
from flipmap.maps.service import Maps
from flipmap.models.classifier import Classifier
from flipmap.models.kinds import ModelSpec, reference
from flipmap.records import Progress, no_progress
from flipmap.store.database import Store
from flipmap.store.files import atomic
from flipmap.store.layout import Layout
from flipmap.store.runs import Run
from flipmap.store.runs import every as every_run
from flipmap.store.snapshots import fingerprint
from flipmap.views.palette import Palette
from flipmap.wording import counted

if TYPE_CHECKING:
    from flipmap.views.report import Section

_NOT_AUDITED = "This model has not been audited on this data. `flipmap audit` does that."
_NEWEST_RUNS = 10
# A report takes seconds at any size. So it encodes about this much text, and seeks DCCs among no more rows.
_MOST_CHARACTERS, _MOST_ROWS = 60_000, 10_000
_FEWEST_MAPPED = 50
_SLOW_MEASURES = ("perplexity", "modification")
_ASKED_MEASURES = ("ceval", "quality", "llm", "llm_url")


@dataclass(frozen=True, eq=False)
class _Subject:
    """What a report is about. `source` and `flags` name the `dataset` on a command line."""

    dataset: Dataset
    whole: Dataset
    classifier: Classifier
    source: str
    flags: dict[str, Any]
    examples: int
    complete: bool
    progress: Progress

    @property
    def palette(self) -> Palette:
        return Palette.of(self.dataset.labels, self.classifier.labels)

    def cut_short(self) -> _Subject:
        """Itself, or where it has too much text to encode, a sample."""
        length = (self.dataset.frame["text"] + self.dataset.frame["pair"].fillna("")).str.len().mean()
        size = max(int(_MOST_CHARACTERS / (length + 1)), _FEWEST_MAPPED)
        if size >= len(self.dataset):
            return self
        flags = self.flags | {"sample": size, "limit": None}
        return replace(self, dataset=select(self.whole, sample=size), flags=flags)

    def command(self, verb: str, **flags: object) -> str:
        return command(verb, self.source, **self.flags, model=reference(self.classifier), **flags)


@dataclass(eq=False)
class Reports:
    _store: Store
    _layout: Layout
    _catalog: Catalog
    _audit_inputs: AuditInputs
    _audits: Audits
    _dccs: Dccs
    _evaluations: Evaluations
    _inference: Inference
    _maps: Maps
    _provenance: Provenance
    _metrics: Metrics
    _runs: Runs

    def report(
        self,
        data: Data,
        model: ModelSpec,
        out: str | Path | None = None,
        *,
        runs: Sequence[str] = (),
        examples: int = 20,
        complete: bool = True,
        progress: Progress = no_progress,
        **options: Unpack[DataOptions],
    ) -> Path:
        """Write the audit with its evidence, then the map and the runs, to `out` or into the workspace.

        An `out` that ends in `.md` gets the audit's summary alone. `runs` are by default the newest of this
        data and model. `complete` brings the audit up to date, and makes the slow metrics and a quick
        map, of a sample where the data is large. `examples` limits each list.
        """
        from flipmap.views.report import report_html
        from flipmap.views.summary import Summary

        if examples < 1:
            raise UsageError(f"{OPTION.examples} is {examples}. Give a number from 1 up.")
        dataset = self._catalog.dataset(data, progress=progress, **options)
        unselected: DataOptions = {**options, "sample": None, "limit": None}
        progress("Loading the model", 0, 0)
        classifier = self._audit_inputs.partly_matched(model, dataset)
        source = str(data) if isinstance(data, str | Path) else dataset.name
        whole = self._catalog.dataset(data, **unselected)
        subject = _Subject(dataset, whole, classifier, source, dict(options), examples, complete, progress)
        if complete and not is_fingerprinted(classifier):  # Other answers outdate the stored results.
            self._inference.predictions(dataset, classifier, progress)
        chosen = [run for run in map(self._runs.run, runs) if run.done]
        audit = self._audit(subject)
        path = Path(out or self._layout.report(dataset.version, classifier.identity)).expanduser()
        if path.suffix.lower() == ".md":
            text = Summary(audit).markdown() if audit else _NOT_AUDITED
        else:
            sections = self._sections(subject, chosen)
            progress("Drawing the report", 0, 0)
            about = (
                f"{counted(len(dataset), 'row')} (version {dataset.version[:16]}) and the model "
                f"{classifier.name} ({classifier.identity})."
            )
            title = f"Flipmap report: {dataset.name}"
            text = report_html(
                title, audit, sections, lead="" if audit else _NOT_AUDITED, about=about, examples=examples
            )
        with atomic(path) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")
        return path

    def _audit(self, subject: _Subject) -> Audit | None:
        """One that is run again keeps its baseline and its settings."""
        about = subject.dataset, subject.classifier
        audit = self._audits.find_audit(*about, outdated=True)
        if not subject.complete or (audit and audit.finished and not audit.stale):
            return audit
        try:
            self._audits.audit(*about, progress=subject.progress, **(audit.call if audit else {}))
        except (DataError, ModelError, UsageError) as error:
            if not audit:
                raise
            logger.warning(f"The audit cannot be run again as it was. {error.template}")
        return self._audits.find_audit(*about, outdated=True)

    def _sections(self, subject: _Subject, chosen: Sequence[Run]) -> list[Section]:
        from flipmap.views.report import Section

        try:
            sections = self._map_sections(subject)
        except (DataError, Unavailable) as error:  # With no labels or no encoder, the rest stands.
            sections = [Section("Data map", f"Left out. {error}")]
        if not chosen:
            chosen, outdated = self._newest_runs(subject)
            if outdated:
                names = ", ".join(run.name for run in outdated)
                sections.append(
                    Section("Runs left out", f"The model has changed since these were made: {names}.")
                )
        sections += self._evaluation_sections(subject, chosen)
        return sections + [self._run_section(subject, run) for run in chosen]

    def _newest_runs(self, subject: _Subject) -> tuple[list[Run], list[Run]]:
        """Those of this data and model, the oldest first, and those of the model as it once was."""
        own, outdated, present = [], [], self._provenance.present()
        for run in every_run(self._store):
            if run.done and (rows := self._runs.dataset(run)) and rows.version == subject.dataset.version:
                is_same = run.recipe.revisions["classifier"] == subject.classifier.identity
                if is_same and present.why_stale(run.id) != OTHER_ANSWERS:
                    own.append(run)
                elif is_same or run.recipe.model == reference(subject.classifier):
                    outdated.append(run)
        return own[:_NEWEST_RUNS][::-1], outdated

    def _map_sections(self, subject: _Subject) -> list[Section]:
        from flipmap.views.report import Section
        from flipmap.views.report_sections import dcc_section, map_section

        rows, short = len(subject.dataset), subject.cut_short()
        found = self._maps.find_map(subject.dataset, subject.classifier)
        if found is None:
            if not subject.complete:
                not_made = "There is no map of this data and model as they are now."
                command = subject.command("dcc", look_alike="both")
                return [Section("Data map and DCCs", not_made, commands=[command])]
            subject, found = short, self._maps.make(short.dataset, short.classifier, short.progress)
        sampled = f" It is of a sample of the {rows:,} rows, to save time." * (len(subject.dataset) < rows)
        record, thresholds = found.record, Thresholds()
        made = {"full": record.full, "epochs": record.epochs, "seed": record.seed}
        flags = {"dynamics": "FOLDER"} if record.kind == "imported" else made
        table, listed = found.regions(thresholds), Section("DCCs", "Left out, to save time.")
        try:
            if (subject.complete and subject is short) or (
                rows <= _MOST_ROWS and self._dccs.is_encoded(found, look_alike="both")
            ):
                view = self._dccs.map_view(found, look_alike="both", progress=subject.progress)
                table, listed = view.table, dcc_section(view, subject.examples, subject.palette)
        except Unavailable as error:  # Only the look-alikes need the encoder.
            listed = Section("DCCs", f"Left out. {error}")
        return [
            replace(
                map_section(table, found.description + sampled, thresholds, subject.palette),
                commands=[subject.command("map", **flags)],
                settings={"kind": record.kind, **flags, "thresholds": asdict(thresholds)},
            ),
            replace(listed, commands=[subject.command("dcc", **flags, look_alike="both")]),
        ]

    def _evaluation_sections(self, subject: _Subject, chosen: Sequence[Run]) -> list[Section]:
        """The current comparisons of these runs, suites of this model, and experiments on this data.

        Shortcuts are never sought for a report, whose audit has tried the same patterns.
        """
        from flipmap.views.report_sections import evaluation_section, shortcut_section

        shortcuts: list[Section] = []
        others: list[Section] = []
        for line in self._evaluations.evaluations().to_dict("records"):
            if pd.notna(line["stale"]) or not _concerns(line["kind"], line["settings"], subject, chosen):
                continue
            table = self._evaluations.evaluation(line["id"])
            if line["kind"] != "shortcuts":
                others.append(evaluation_section(table))
            elif not shortcuts:
                flags = {name: line["settings"][name] for name in ("alpha", "patterns", "leads", "seed")}
                section = shortcut_section(table, subject.examples, subject.palette)
                shortcuts.append(replace(section, commands=[subject.command("shortcuts", **flags)]))
        return shortcuts + others[::-1]

    def _measured(self, run: Run, slow: bool, progress: Progress) -> pd.DataFrame:
        """Measured again as it last was, since verdicts may have changed. No text is measured twice."""
        options: dict[str, Any] = {}
        for line in self._evaluations.evaluations("metrics").to_dict("records"):
            last = line["settings"]
            if last["source"] == run.id and "model" not in last:
                # New rows must not go to an LLM unasked.
                if len(self._evaluations.evaluation(line["id"], "rows")) == run.done:
                    options = {
                        name: last[name] for name in (*_SLOW_MEASURES, *_ASKED_MEASURES) if name in last
                    }
                break
        options |= {name: slow or options.get(name, False) for name in _SLOW_MEASURES}
        return self._metrics.evaluate(run.id, api_key="", progress=progress, **options)

    def _run_section(self, subject: _Subject, run: Run) -> Section:
        from flipmap.views.report_sections import run_section

        left_out = []
        try:
            metrics = self._measured(run, subject.complete, subject.progress)
        except Unavailable as error:
            metrics = self._measured(run, False, subject.progress)
            left_out.append(f"The slow metrics are left out. {error}")
        palette = Palette.of(subject.dataset.labels, run.labels)
        section = run_section(
            f"{run.name} ({run.id})", self._runs.rows(run), metrics, subject.examples, palette
        )
        measured = {name: value for name, value in metrics.attrs["settings"].items() if name != "generation"}
        settings = {**asdict(run.recipe), "judge": run.judge and asdict(run.judge), "metrics": measured}
        notes = [*section.notes, *left_out, *(run.judge.notes if run.judge else ())]
        return replace(
            section, notes=notes, settings=settings, commands=self._commands(subject, run, measured)
        )

    def _commands(self, subject: _Subject, run: Run, measured: dict[str, Any]) -> list[str]:
        """No command makes a run of single rows, which may hold typed text and edits by hand."""
        if run.total is None or (rows := self._runs.dataset(run)) is None:
            return []
        source, flags = str(run.snapshot), {}
        if rows.version == subject.dataset.version:
            source = subject.source
            flags = subject.flags | {"sample": None, "limit": None} | selection(rows, subject.whole)
        skipped = {f"no_{name}": not measured[name] for name in _SLOW_MEASURES}
        asked = {name: measured.get(name) for name in _ASKED_MEASURES}
        return [
            generate_command(run, source, flags),
            *([command("judge", run_name(run), judge=run.judge.name)] if run.judge else []),
            command("evaluate", run_name(run), **skipped, **asked),
        ]


def _concerns(kind: str, settings: dict[str, Any], subject: _Subject, chosen: Sequence[Run]) -> bool:
    """Whether a stored evaluation belongs in the report."""
    dataset, classifier = subject.dataset, subject.classifier
    match kind:
        case "shortcuts":
            return (settings["snapshot"], settings["identity"]) == (fingerprint(dataset), classifier.identity)
        case "comparison" | "grid":
            return any(part["source"] == run.id for part in settings["sources"] for run in chosen)
        case "faithfulness":
            return bool(settings["sources"][0]["generation"]["data"] == dataset.name)
        case "suite":
            return reference(classifier) in (settings["model"], settings.get("against"))
    return kind == "augmentation" and settings["data"] == dataset.name
