"""Finding or creating a run, and generating its rows. Batches and single rows share this."""

import functools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from flipmap.catalog.answers import Answers, is_fingerprinted, sample
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.models import Models
from flipmap.catalog.provenance import Provenance
from flipmap.catalog.sources import Data, Sources
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, ModelError, UsageError, logger
from flipmap.generate.dataset import DatasetMethod
from flipmap.generate.drafts import classifying_cost, estimate
from flipmap.generate.method import Method, MethodInputs
from flipmap.generate.planning import revisions, scope_of, split_options, tasks_of, with_window
from flipmap.generate.registry import METHODS, searches, uses_llm
from flipmap.generate.runs import Runs
from flipmap.generate.shots import choose_shots, read_pairs
from flipmap.generate.tasks import Generator, Result, Task
from flipmap.jobs.chunks import commit_as_they_come, paced
from flipmap.jobs.locks import Locks
from flipmap.jobs.workers import Workers
from flipmap.maps.stored_vectors import Vectors
from flipmap.models.caps import Caps, announce_cost
from flipmap.models.classifier import Classifier
from flipmap.models.keys import key_for
from flipmap.models.kinds import DATA_KINDS, ModelSpec, reference
from flipmap.models.prompted import offline
from flipmap.records import Example, Progress, Shot, Usage, no_progress
from flipmap.run_settings import Settings
from flipmap.store import jobs, results
from flipmap.store import runs as table
from flipmap.store.database import Store
from flipmap.store.inputs import Input
from flipmap.store.runs import Recipe, Run, Scope
from flipmap.store.snapshots import Snapshots, fingerprint

DRAFTING_CAVEAT = (
    "A server that ignores n takes a request for each sample, and `refine` and the window `sentence` ask "
    "again where no draft flips."
)
_EARLIER_FLIPS = 300
_TASKS_PER_ESTIMATE = 20
_TASKS_PER_WORKER, _TASKS_PER_SERVER = 4, 16


@dataclass(frozen=True)
class RunRequest:
    """A request for a run, with its data and model resolved."""

    dataset: Dataset | None
    is_pair: bool
    classifier: Classifier
    settings: Settings
    scope: Scope
    shots_from: str | Path | None = None
    earlier_flips: bool = False

    @functools.cached_property
    def tasks(self) -> list[Task]:
        return [] if self.dataset is None else tasks_of(self.dataset, self.classifier, self.scope)

    def own_pairs(self) -> list[tuple[Example, Example]]:
        return read_pairs(self.shots_from) if self.shots_from and uses_llm(self.settings.method) else []


@dataclass(eq=False)
class Execution:
    _store: Store
    _snapshots: Snapshots
    _locks: Locks
    _workers: Workers
    _sources: Sources
    _answers: Answers
    _catalog: Catalog
    _models: Models
    _provenance: Provenance
    _runs: Runs
    _vectors: Vectors
    _searches: dict[object, Method] = field(default_factory=dict, init=False)

    def request(
        self,
        data: Data | None,
        model: ModelSpec,
        *,
        typed: Example | None = None,
        edit: str | None = None,
        target: str | None = None,
        target_column: str | None = None,
        rows: Sequence[int] | None = None,
        settings: Settings | None = None,
        shots_from: str | Path | None = None,
        earlier_flips: bool = False,
        progress: Progress = no_progress,
        **options: Any,
    ) -> RunRequest:
        """What a verb was asked, for rows of the data or for a `typed` text."""
        settings, reading = split_options(settings, options)
        kind, _, guide_data = (settings.guide or "").partition(":")
        if kind in DATA_KINDS and self._sources.entry(guide_data):  # A method knows files, and no names.
            copy = self._snapshots.path(self._snapshots.save(self._catalog.dataset(guide_data)))
            settings = replace(settings, guide=f"{kind}:{copy}")
        dataset = None if data is None else self._catalog.dataset(data, progress=progress, **reading)
        if dataset is None and settings.method == "dataset":
            raise UsageError("The dataset method looks for a row of the data. Choose some data first.")
        progress("Loading the model", 0, 0)
        classifier = self._models.classifier(model, dataset, strict=settings.method == "dataset")
        is_pair = typed.pair is not None if typed else dataset is not None and dataset.is_pair
        scope = scope_of(classifier, is_pair, edit, target, target_column, rows)
        settings = with_window(settings, scope, dataset, typed)
        return RunRequest(dataset, is_pair, classifier, settings, scope, shots_from, earlier_flips)

    def find_run(self, asked: RunRequest) -> Run | None:
        """The latest run that this request would continue."""
        return table.latest(self._store, _key(asked, self._recipe(asked), collects=False))

    def open_run(
        self,
        asked: RunRequest,
        progress: Progress,
        total: int | None = None,
        name: str | None = None,
        fresh: bool = False,
    ) -> Run:
        """The latest run with this key, or a new one. Without a total, it collects single rows."""
        dataset, recipe = asked.dataset, self._recipe(asked)
        key = _key(asked, recipe, total is None)
        with self._locks.turn(f"key-{key}", progress):
            run = table.latest(self._store, key)
            if name:
                self._runs.refuse_taken(name, run)
            if run is None or fresh or not self._holds(run, asked.classifier, dataset):
                recipe = replace(recipe, shots=self.shots(asked, progress))
                if run is not None and run.name == name:  # The name passes to the run that takes its place.
                    table.rename(self._store, run.id, _default_name(run.recipe, run.total))
                snapshot = self._snapshots.save(dataset) if dataset else None
                whole = dataset and self._sources.corrected(self._sources.whole(dataset))
                if dataset and whole and len(whole) > len(dataset) and searches(asked.settings.method):
                    recipe = replace(recipe, whole=self._snapshots.save(whole))
                name = name or _default_name(recipe, total)
                run = table.create(self._store, key, name, snapshot, recipe, total)
            elif name and name != run.name:
                table.rename(self._store, run.id, name)
                logger.warning(
                    f'The run "{run.name}" has the same data, model and settings. It is reused, and is now '
                    f'called "{name}". {OPTION.fresh} makes a second run.'
                )
            # A run that is found again was made from these very inputs, whatever has become of its own.
            if run.recipe.owner != recipe.owner or self._provenance.present().why_stale(run.id):
                table.repoint(self._store, run, recipe, self._inputs(asked))
        jobs.works_on(self._store, run.id, ("generate",))
        return self._runs.run(run)

    def _holds(self, run: Run, classifier: Classifier, dataset: Dataset | None) -> bool:
        """Whether the classifier still gives the run's answers: all, or a sample for a stopped run."""
        if is_fingerprinted(classifier):
            return True
        records = list(results.records(self._store, run, range(run.total or run.done)).values())
        columns = classifier.columns
        rows = dict(zip(dataset.frame.index, dataset.examples(columns), strict=True)) if dataset else {}
        stored = {}
        for record in records if run.finished else sample(records):
            stored[rows.get(record.request.row, record.request.example)] = record.request.original
            if record.example and record.prediction and not columns:  # A run keeps an edit's texts alone.
                stored[record.example] = record.prediction
        return self._answers.confirm(classifier, stored)

    def _recipe(self, asked: RunRequest) -> Recipe:
        dataset, classifier = asked.dataset, asked.classifier
        return Recipe(
            dataset.name if dataset else None,
            reference(classifier),
            classifier.labels,
            revisions(classifier, asked.settings, asked.is_pair),
            asked.settings,
            asked.scope,
            reading=self.reading(asked),
            owner=dataset.owner if dataset else "",
            columns=classifier.columns,
        )

    def reading(self, asked: RunRequest) -> dict[str, Any]:
        """The options that the data was read with."""
        return dict(self._sources.readings.get(asked.dataset.version, {})) if asked.dataset else {}

    def _inputs(self, asked: RunRequest) -> list[Input]:
        versions = self._provenance.inputs([asked.dataset, asked.classifier])
        if asked.dataset and asked.settings.method != "dataset":  # No other reads gold labels.
            versions.remove(next(each for each in versions if each.kind == "labels"))
        return versions

    def execute(
        self,
        run: Run,
        classifier: Classifier,
        tasks: Sequence[Task],
        api_key: str | None,
        caps: Caps,
        progress: Progress,
    ) -> None:
        with self._locks.turn(run.id, progress):
            run = self._runs.run(run)
            again = results.failed_on_server(self._store, run)
            if run.finished and not again:
                logger.info(f"{run.id} is already finished, and is reused. {OPTION.fresh} starts again.")
                return
            done = results.items(self._store, run.id) - again
            pending = [task for task in tasks if task.item not in done]
            if done:
                logger.info(f"Continuing {run.id}: {len(done):,} of {len(tasks):,} are done.")
            if url := run.settings.llm_url:  # Looked up here, since workers have another environment.
                api_key = key_for(url, api_key)
            inputs = MethodInputs(classifier, run.settings, run.recipe.shots, api_key, caps=caps)
            usage = classifying_cost(classifier, run.settings, [task.example for task in pending])
            if run.settings.llm_url:
                usage += self.expected_usage(inputs, pending)
            announce_cost(usage, DRAFTING_CAVEAT if run.settings.llm_url else "")
            generator = self.generator(run, inputs, progress)
            progress("Generating", len(done), len(tasks))
            commit_as_they_come(
                self._generated(generator, run.settings, pending),
                functools.partial(results.add, self._store, run.id, again=again),
                lambda count: progress("Generating", len(done) + count, len(tasks)),
            )
            jobs.finished_elsewhere(self._store, run.id, {"run": run.id})
            if failed := len(results.failed_on_server(self._store, run)):
                logger.warning(
                    f"The LLM server failed on {failed:,} of the rows. Run it again to retry those."
                )

    def generator(self, run: Run, inputs: MethodInputs, progress: Progress) -> Generator:
        if inputs.needs_data and run.snapshot:
            inputs = replace(inputs, data=self._snapshots.load(run.recipe.whole or run.snapshot))
        if run.settings.method != "dataset":
            return Generator(inputs)
        # The last one is kept, since its index takes a pass over every row.
        key = run.snapshot, inputs.classifier.identity, run.labels
        if key not in self._searches:
            dataset = self._snapshots.load(str(run.snapshot))
            self._searches = {key: DatasetMethod(inputs, dataset, self._vectors, progress)}
        return Generator(inputs, self._searches[key])

    def _generated(
        self, generator: Generator, settings: Settings, pending: Sequence[Task]
    ) -> Iterator[Result]:
        # The dataset method's vectors are here, and it needs little else.
        if not self._workers.ray or settings.method == "dataset":
            return generator.stream(pending)
        # At most half a chunk, as the other half may be waiting for its commit.
        size = _TASKS_PER_SERVER if settings.llm_url else _TASKS_PER_WORKER
        size = max(1, min(size, self._workers.chunk_rows() // 2))
        pieces = paced(generator, pending, lambda: size, self._workers.spread)
        return (answer for _, answers in pieces for answer in answers)

    def shots(self, asked: RunRequest, progress: Progress = no_progress) -> tuple[Shot, ...]:
        if not uses_llm(asked.settings.method):
            return ()
        progress("Choosing examples for the prompt", 0, 0)
        classifier, limit = asked.classifier, _EARLIER_FLIPS if asked.earlier_flips else 0
        return choose_shots(
            classifier,
            asked.settings,
            asked.scope.fields,
            is_pair=asked.is_pair,
            own=asked.own_pairs(),
            earlier=results.closest_flips(self._store, classifier.identity, asked.is_pair, limit),
            rows=self._sources.whole(asked.dataset).examples(classifier.columns) if asked.dataset else [],
        )

    def expected_usage(self, inputs: MethodInputs, tasks: Sequence[Task]) -> Usage:
        """Measured on a few tasks, since each needs a prediction."""
        if not uses_llm(inputs.settings.method):
            return Usage()
        some = random.Random(0).sample(tasks, min(len(tasks), _TASKS_PER_ESTIMATE))
        unasked = replace(inputs, classifier=offline(inputs.classifier))
        usage = estimate(inputs, [task.request(unasked) for task in some])
        counts = usage.llm_requests, usage.prompt_tokens, usage.completion_tokens
        return Usage(0, 0, *(round(count * len(tasks) / len(some)) for count in counts))

    def refuse_changed_models(self, run: Run, classifier: Classifier, dataset: Dataset) -> None:
        if not self._holds(run, classifier, dataset):
            raise ModelError(f"{classifier.name} has changed since {run.id} began. Generate a new run.")
        for role, identity in revisions(classifier, run.settings, dataset.is_pair).items():
            if run.recipe.revisions.get(role) != identity:
                part = "algorithm" if role in METHODS else "model"
                raise ModelError(f"The {role} {part} has changed since {run.id} began. Generate a new run.")


def _default_name(recipe: Recipe, total: int | None) -> str:
    return f"{recipe.settings.method} on {recipe.data or 'typed text'}{'' if total else ', single rows'}"


def _key(asked: RunRequest, recipe: Recipe, collects: bool) -> str:
    data, own = asked.dataset and fingerprint(asked.dataset), repr(asked.own_pairs())
    return table.run_key(recipe, data, asked.is_pair, collects, own, asked.earlier_flips)
