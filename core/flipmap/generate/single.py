"""One row or one typed text at a time. The results collect in a run for each data, model and settings."""

from dataclasses import dataclass, field, replace
from typing import Any

from flipmap.catalog.datasets import Catalog
from flipmap.catalog.inference import as_example
from flipmap.catalog.models import Models
from flipmap.catalog.sources import Data
from flipmap.errors import UsageError
from flipmap.generate.execution import Execution, RunRequest
from flipmap.generate.method import MethodInputs, verified
from flipmap.generate.runs import Runs
from flipmap.generate.tasks import tasks
from flipmap.jobs.locks import Locks
from flipmap.models.kinds import ModelSpec
from flipmap.records import Counterfactual, Example, Progress, Request, no_progress
from flipmap.run_settings import Settings
from flipmap.store import results
from flipmap.store.database import Store
from flipmap.store.runs import Run, Scope


@dataclass(frozen=True)
class Kept:
    """A counterfactual, and where it is kept. It is `reused` if an earlier call made it."""

    run: str
    item: int
    record: Counterfactual
    reused: bool = field(default=False, compare=False)


@dataclass(eq=False)
class SingleRows:
    _store: Store
    _locks: Locks
    _catalog: Catalog
    _execution: Execution
    _models: Models
    _runs: Runs

    def generate_one(
        self,
        /,
        example: int | str | Example,
        model: ModelSpec,
        data: Data | None = None,
        *,
        fresh: bool = False,
        api_key: str | None = None,
        progress: Progress = no_progress,
        **options: Any,
    ) -> list[Kept]:
        """A counterfactual for each target and field of one text, pair, or row number of `data`.

        It takes the keywords of `generate`. What was asked before is answered from the store. With `fresh`,
        a new result takes the stored one's place, unless a person has judged that one.
        """
        typed, rows = (as_example(example), None) if isinstance(example, str | Example) else (None, [example])
        if rows and data is None:
            raise UsageError(f"Row {example} of what? Pass the data too.")
        asked = self._execution.request(
            data, model, typed=typed, rows=rows, target_column=None, progress=progress, **options
        )
        classifier, scope = asked.classifier, asked.scope
        wanted = tasks([(None, typed, scope.target)], scope, classifier) if typed else asked.tasks
        run = self._execution.open_run(replace(asked, scope=Scope(wanted[0].example.fields)), progress)
        generator = self._execution.generator(
            run, MethodInputs(classifier, asked.settings, run.recipe.shots, api_key), progress
        )
        kept = []
        # Whoever asks the same meanwhile waits, and is then answered from the store.
        with self._locks.turn(f"single-{run.id}", progress):
            for done, task in enumerate(wanted):
                progress("Generating", done, len(wanted))
                last = max(
                    results.answering(self._store, run.id, task.request(generator.inputs)), default=None
                )
                if last is None or fresh or last in results.failed_on_server(self._store, run):
                    record = generator([task])[0][1]
                    progress("Generating", done, len(wanted))  # Nothing is stored after a cancel.
                    kept.append(self._store_one(run, record, last))
                else:
                    kept.append(Kept(run.id, last, self._runs.run_record(run, last), reused=True))
        progress("Generating", len(wanted), len(wanted))
        return kept

    def score_edit(
        self, request: Request, text: str, model: ModelSpec, data: Data | None = None
    ) -> Counterfactual:
        """What the classifier makes of a person's own text for the edited field. Nothing is kept."""
        if not text.strip():
            raise UsageError("The edited text is empty. Write something to score.")
        classifier = self._models.classifier_for(model, data)
        example = request.example
        if data is not None and request.row is not None and classifier.columns:  # A run stores only texts.
            example = self._catalog.example(data, request.row, classifier.columns)
        request = replace(request, example=example, original=classifier.verify(example))
        if request.target not in classifier.labels:
            raise UsageError(f"The target must be one of the model's labels: {', '.join(classifier.labels)}.")
        if request.target == request.original.label:
            raise UsageError(
                f'The original is already classified as "{request.target}". Choose another target.'
            )
        return verified(request, results.BY_HAND, text, classifier)

    def keep_edit(self, request: Request, text: str, model: ModelSpec, data: Data | None = None) -> Kept:
        """Score a person's edit, and keep it with the method `manual` and the source `person`."""
        if text == request.text:
            raise UsageError("This is the original text. Change it first.")
        record = self.score_edit(request, text, model, data)
        dataset = None if data is None else self._catalog.dataset(data)
        example, settings = request.example, Settings(results.BY_HAND, window="text")
        classifier = self._models.classifier(model, dataset, strict=False)
        asked = RunRequest(dataset, example.pair is not None, classifier, settings, Scope(example.fields))
        run = self._execution.open_run(asked, no_progress)
        earlier = results.records(self._store, run, results.answering(self._store, run.id, record.request))
        same = next((item for item, other in earlier.items() if other.text == text), None)
        return self._store_one(run, record) if same is None else Kept(run.id, same, record)

    def _store_one(self, run: Run, record: Counterfactual, earlier: int | None = None) -> Kept:
        with self._locks.turn(run.id):
            run = self._runs.run(run)
            judged = results.table(self._store, run).query("verdict_source in ['person']")["item"]
            item = run.done if earlier is None or earlier in set(judged) else earlier
            results.add(self._store, run.id, {item: record}, again=[item])
        return Kept(run.id, item, record)
