"""The verb that gathers what is known of a dataset and a model into one HTML file."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from flipmap.audit.service import Audits
from flipmap.catalog.answers import is_fingerprinted
from flipmap.catalog.commands import command
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.inference import Inference
from flipmap.catalog.models import Models
from flipmap.catalog.sources import Data
from flipmap.data.dataset import Dataset
from flipmap.data.options import DataOptions
from flipmap.errors import OPTION, DataError, Unavailable, UsageError
from flipmap.generate.commands import generate_command, run_name, selection
from flipmap.generate.runs import Runs
from flipmap.models.classifier import Classifier
from flipmap.models.kinds import ModelSpec, reference
from flipmap.records import Progress, no_progress
from flipmap.store.files import atomic
from flipmap.store.layout import Layout
from flipmap.store.runs import Run
from flipmap.store.snapshots import Snapshots
from flipmap.views.palette import Palette
from flipmap.wording import counted
from flipmap.workspace.report_inputs import ReportInputs

if TYPE_CHECKING:
    from flipmap.views.report import Section

_NOT_MADE = "This has not been made for this data and model."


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

    def command(self, verb: str, **flags: object) -> str:
        return command(verb, self.source, **self.flags, model=reference(self.classifier), **flags)


@dataclass(eq=False)
class Reports:
    _layout: Layout
    _snapshots: Snapshots
    _catalog: Catalog
    _models: Models
    _inference: Inference
    _audits: Audits
    _inputs: ReportInputs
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

        `runs` are by default the newest of this data and model. `complete` makes the audit, a quick map and
        the slow metrics where they are missing. `examples` limits each list.
        """
        from flipmap.views.report import Section, report_html
        from flipmap.views.report_audit import checks_section, finding_section, headline
        from flipmap.views.report_sections import evaluation_section

        if examples < 1:
            raise UsageError(f"{OPTION.examples} is {examples}. Give a number from 1 up.")
        dataset = self._catalog.dataset(data, progress=progress, **options)
        unselected: DataOptions = {**options, "sample": None, "limit": None}
        progress("Loading the model", 0, 0)
        classifier = self._models.classifier(model, dataset)
        source = str(data) if isinstance(data, str | Path) else dataset.name
        whole = self._catalog.dataset(data, **unselected)
        subject = _Subject(dataset, whole, classifier, source, dict(options), examples, complete, progress)
        if complete and not is_fingerprinted(classifier):  # Other answers outdate the stored results.
            self._inference.predictions(dataset, classifier, progress)
        chosen = [run for run in map(self._runs.run, runs) if run.done] or self._inputs.runs_of(
            dataset, classifier
        )
        audit = self._audits.find_audit(dataset, classifier)
        if audit and not self._inputs.holds(audit.id):
            audit = None
        if complete and (audit is None or not audit.finished):
            self._audits.audit(dataset, classifier, progress=progress)
            audit = self._audits.find_audit(dataset, classifier)
        sections: list[Section] = []
        if audit is not None:
            sections += [
                finding_section(number, audit, finding, examples, subject.palette)
                for number, finding in enumerate(audit.findings, 1)
            ]
            sections.append(checks_section(audit))
        for title, make in (("Data map", self._map_sections), ("Shortcuts", self._shortcut_sections)):
            try:
                sections += make(subject)
            except (DataError, Unavailable) as error:  # With no labels or no encoder, the rest stands.
                logging.getLogger("flipmap").warning(f"{title}: {error.template}")
                sections.append(Section(title, f"Left out. {error}"))
        sections += map(evaluation_section, self._inputs.related(dataset, classifier, chosen))
        sections += [self._run_section(subject, run) for run in chosen]
        progress("Drawing the report", 0, 0)
        about = (
            f"{counted(len(dataset), 'row')} (version {dataset.version[:16]}) and the model "
            f"{classifier.name} ({classifier.identity}). "
            f"Written by Flipmap {version('flipmap')} on {date.today()}."
        )
        html = report_html(
            f"Flipmap report: {dataset.name}",
            about,
            headline(classifier.name, dataset.name, len(dataset), audit),
            sections,
        )
        own = self._layout.report(dataset.version, classifier.identity)
        path = own if out is None else Path(out).expanduser()
        with atomic(path) as draft:
            draft.write_text(html, encoding="utf-8", errors="replace")
        return path

    def _map_sections(self, subject: _Subject) -> list[Section]:
        from flipmap.views.report import Section
        from flipmap.views.report_sections import dcc_section, map_section

        view = self._inputs.latest_view(
            subject.dataset, subject.classifier, subject.complete, subject.progress
        )
        if view is None:
            return [Section("Data map and DCCs", _NOT_MADE, commands=[subject.command("dcc")])]
        record = view.map.record
        made = {"full": record.full, "epochs": record.epochs, "seed": record.seed}
        flags = {"dynamics": "FOLDER"} if record.kind == "imported" else made
        settings = {"kind": record.kind, **flags, "thresholds": asdict(view.thresholds)}
        drawn = map_section(view.table, view.map.description, view.thresholds, subject.palette)
        listed = dcc_section(view.dccs, subject.examples, subject.palette)
        return [
            replace(drawn, commands=[subject.command("map", **flags)], settings=settings),
            replace(
                listed,
                commands=[subject.command("dcc", **flags, look_alike=view.look_alike)],
                notes=view.notes,
            ),
        ]

    def _shortcut_sections(self, subject: _Subject) -> list[Section]:
        from flipmap.views.report_sections import shortcut_section

        if (table := self._inputs.latest_shortcuts(subject.dataset, subject.classifier)) is None:
            return []
        flags = {name: table.attrs["settings"][name] for name in ("alpha", "patterns", "leads", "seed")}
        section = shortcut_section(table, subject.examples, subject.palette)
        return [replace(section, commands=[subject.command("shortcuts", **flags)])]

    def _run_section(self, subject: _Subject, run: Run) -> Section:
        from flipmap.views.report_sections import run_section

        left_out = []
        try:
            metrics = self._inputs.current_metrics(run, subject.complete, subject.progress)
        except Unavailable as error:
            metrics = self._inputs.current_metrics(run, False, subject.progress)
            left_out.append(f"The slow metrics are left out. {error}")
        palette = Palette.of(subject.dataset.labels, run.labels)
        section = run_section(
            f"{run.name} ({run.id})", self._runs.rows(run), metrics, subject.examples, palette
        )
        measured = {name: value for name, value in metrics.attrs["settings"].items() if name != "generation"}
        settings = {**asdict(run.recipe), "judge": run.judge and asdict(run.judge), "metrics": measured}
        notes = [*section.notes, *left_out, *_judge_notes(run)]
        return replace(
            section, notes=notes, settings=settings, commands=self._commands(subject, run, measured)
        )

    def _commands(self, subject: _Subject, run: Run, measured: dict[str, Any]) -> list[str]:
        """No command makes a run of single rows, which may hold typed text and edits by hand."""
        if run.total is None or run.snapshot is None:
            return []
        rows, source, flags = self._snapshots.load(run.snapshot), run.snapshot, {}
        if rows.version == subject.dataset.version:
            source = subject.source
            flags = subject.flags | {"sample": None, "limit": None} | selection(rows, subject.whole)
        skipped = {f"no_{name}": not measured[name] for name in ("perplexity", "modification")}
        asked = {name: measured.get(name) for name in ("ceval", "quality", "llm", "llm_url")}
        return [
            generate_command(run, source, flags),
            *([command("judge", run_name(run), judge=run.judge.name)] if run.judge else []),
            command("evaluate", run_name(run), **skipped, **asked),
        ]


def _judge_notes(run: Run) -> list[str]:
    if (judge := run.judge) is None:
        return []
    note = f"Unless a person gave them, the verdicts are the opinion of {judge.name}."
    if judge.warning:
        return [note, judge.warning]
    return [f"{note} It was right on {judge.accuracy:.0%} of {counted(judge.rows, 'labelled row')}."]
