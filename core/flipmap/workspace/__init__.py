"""The facade that pages, the command line and notebooks call. Every verb is a method of a service."""

import functools
import inspect
import os
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import platformdirs

from flipmap.audit.checks.shortcut.service import Shortcuts
from flipmap.audit.cutoffs import Cutoffs
from flipmap.audit.new_rows import NewRows
from flipmap.audit.own_entries import OwnEntries
from flipmap.audit.service import Audits
from flipmap.audit.suites.service import Suites
from flipmap.catalog.answers import command
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.evaluations import Evaluations
from flipmap.catalog.inference import Inference
from flipmap.catalog.labels import Labels
from flipmap.catalog.models import Models
from flipmap.catalog.policies import Policies
from flipmap.catalog.sources import read_for
from flipmap.generate.judging.service import Judges
from flipmap.generate.metrics.comparisons import Comparisons
from flipmap.generate.metrics.experiments import Experiments
from flipmap.generate.metrics.service import Metrics
from flipmap.generate.runs import Runs
from flipmap.generate.service import Generation
from flipmap.generate.single import SingleRows
from flipmap.generate.suggestions import Suggester
from flipmap.jobs.workers import Workers
from flipmap.maps.dccs import Dccs
from flipmap.maps.service import Maps
from flipmap.maps.submissions import Submissions
from flipmap.models.keys import KEY_ORIGINS
from flipmap.repair.augment import Augmentation
from flipmap.repair.result import RepairReport
from flipmap.repair.service import Repairs
from flipmap.store.layout import Layout
from flipmap.views.report_repair import repair_html
from flipmap.workspace.housekeeping import Housekeeping
from flipmap.workspace.jobs import Jobs, Verbs
from flipmap.workspace.report import Reports
from flipmap.workspace.services import Services

__all__ = ["Workspace"]

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _verb(
    method: Callable[Concatenate[Any, Arguments], Result],
) -> Callable[Concatenate["Workspace", Arguments], Result]:
    """A service's method as a verb, with the same signature and docstring."""
    service = pkgutil.resolve_name(f"{method.__module__}:{method.__qualname__.partition('.')[0]}")
    names = list(inspect.signature(method).parameters)[1:]

    @functools.wraps(method)
    def verb(self: "Workspace", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        given: dict[str, Any] = dict(zip(names, args, strict=False)) | kwargs
        models = [given[role] for role in ("model", "baseline") if given.get(role) is not None]
        with (
            command(method.__name__),
            read_for(functools.partial(self._services[Labels].has_minus_one, models)),
        ):
            return method(self._services[service], *args, **kwargs)

    return verb


class Workspace:
    """A folder that keeps datasets, predictions, maps and runs, and the verbs that make them.

    Threads and processes can share one. Long verbs take `progress=`, and continue where they were stopped.
    """

    def __init__(
        self, folder: str | Path | None = None, *, ray: str | None = None, workers: int | None = None
    ) -> None:
        """Open or make a workspace. `ray` is a cluster's address, or "local"."""
        chosen = folder or os.environ.get("FLIPMAP_WORKSPACE") or platformdirs.user_data_dir("flipmap")
        self.folder = Path(chosen).expanduser().resolve()
        KEY_ORIGINS.keep_in(self.folder / "key-origins")
        self.ray = ray
        self.workers = workers
        verbs = Verbs(lambda name: getattr(self, name, None))
        self._services = Services(
            Layout(self.folder), Workers(ray, workers), verbs, RepairReport(repair_html)
        )

    def __repr__(self) -> str:
        return f"Workspace({str(self.folder)!r})"

    audit = _verb(Audits.audit)
    find_audit = _verb(Audits.find_audit)
    stored_audit = _verb(Audits.stored_audit)
    dismiss_finding = _verb(OwnEntries.dismiss_finding)
    policy = _verb(Policies.policy)
    set_policy = _verb(Policies.set_policy)
    threshold = _verb(Cutoffs.threshold)
    add_test = _verb(OwnEntries.add_test)
    tests = _verb(OwnEntries.tests)
    remove_test = _verb(OwnEntries.remove_test)

    pick = _verb(NewRows.pick)
    picked = _verb(NewRows.picked)
    label_pick = _verb(NewRows.label_pick)
    vector_map = _verb(NewRows.vector_map)

    repair = _verb(Repairs.repair)
    repair_rows = _verb(Repairs.repair_rows)

    dataset = _verb(Catalog.dataset)
    add = _verb(Catalog.add)
    rows = _verb(Catalog.rows)
    example = _verb(Catalog.example)
    datasets = _verb(Catalog.datasets)
    rename_dataset = _verb(Catalog.rename_dataset)
    save_upload = _verb(Catalog.save_upload)
    correct_label = _verb(Catalog.correct_label)
    undo_correction = _verb(Catalog.undo_correction)
    corrections = _verb(Catalog.corrections)

    classifier = _verb(Models.classifier)
    label_warning = _verb(Models.label_warning)

    label_fit = _verb(Labels.label_fit)
    map_labels = _verb(Labels.map_labels)

    predict = _verb(Inference.predict)
    explain = _verb(Inference.explain)
    predict_one = _verb(Inference.predict_one)
    explain_one = _verb(Inference.explain_one)

    generate = _verb(Generation.generate)
    resume = _verb(Generation.resume)
    estimate = _verb(Generation.estimate)

    generate_one = _verb(SingleRows.generate_one)
    score_edit = _verb(SingleRows.score_edit)
    keep_edit = _verb(SingleRows.keep_edit)

    runs = _verb(Runs.runs)
    run = _verb(Runs.run)
    run_record = _verb(Runs.run_record)
    export = _verb(Runs.export)
    rename_run = _verb(Runs.rename_run)

    check_judge = _verb(Judges.check_judge)
    judge = _verb(Judges.judge)
    estimate_judging = _verb(Judges.estimate_judging)
    set_verdict = _verb(Judges.set_verdict)

    map = _verb(Maps.map)
    find_map = _verb(Maps.find_map)
    maps = _verb(Maps.maps)
    full_map_cost = _verb(Maps.full_map_cost)
    save_dynamics = _verb(Maps.save_dynamics)
    last_checkpoint = _verb(Maps.last_checkpoint)
    save_checkpoint = _verb(Maps.save_checkpoint)
    checkpoints = _verb(Maps.checkpoints)
    rename_checkpoint = _verb(Maps.rename_checkpoint)
    delete_checkpoint = _verb(Maps.delete_checkpoint)

    dcc = _verb(Dccs.dcc)
    map_view = _verb(Dccs.map_view)
    is_encoded = _verb(Dccs.is_encoded)
    neighbors = _verb(Dccs.neighbors)
    place = _verb(Dccs.place)
    suggest = _verb(Suggester.suggest)

    submit = _verb(Submissions.submit)
    submissions = _verb(Submissions.submissions)
    collections = _verb(Submissions.collections)
    correct_submission = _verb(Submissions.correct_submission)
    remove_submission = _verb(Submissions.remove_submission)

    evaluate = _verb(Metrics.evaluate)
    estimate_measures = _verb(Metrics.estimate_measures)

    compare = _verb(Comparisons.compare)
    side_by_side = _verb(Comparisons.side_by_side)

    grid = _verb(Experiments.grid)
    faithfulness = _verb(Experiments.faithfulness)

    evaluations = _verb(Evaluations.evaluations)
    evaluation = _verb(Evaluations.evaluation)
    delete_evaluation = _verb(Evaluations.delete_evaluation)

    shortcuts = _verb(Shortcuts.shortcuts)
    shortcut_evidence = _verb(Shortcuts.shortcut_evidence)
    mark_shortcut = _verb(Shortcuts.mark_shortcut)

    build_suite = _verb(Suites.build_suite)
    suite = _verb(Suites.suite)
    add_suite = _verb(Suites.add_suite)
    suites = _verb(Suites.suites)
    delete_suite = _verb(Suites.delete_suite)
    split_suite = _verb(Suites.split_suite)
    run_suite = _verb(Suites.run_suite)

    augment = _verb(Augmentation.augment)

    report = _verb(Reports.report)

    disk_use = _verb(Housekeeping.disk_use)
    dependents = _verb(Housekeeping.dependents)
    delete_run = _verb(Housekeeping.delete_run)
    delete_dataset = _verb(Housekeeping.delete_dataset)

    start = _verb(Jobs.start)
    resume_job = _verb(Jobs.resume_job)
    cancel_job = _verb(Jobs.cancel_job)
    dismiss_job = _verb(Jobs.dismiss_job)
    job = _verb(Jobs.job)
    jobs = _verb(Jobs.jobs)
    wait = _verb(Jobs.wait)
