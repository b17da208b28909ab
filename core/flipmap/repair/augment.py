"""The verb that trains one base model with and without counterfactuals."""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from flipmap.catalog.datasets import Catalog
from flipmap.catalog.evaluations import Evaluations
from flipmap.catalog.models import Models
from flipmap.catalog.sources import Data, Sources
from flipmap.data.dataset import Dataset
from flipmap.data.options import DataOptions
from flipmap.errors import OPTION, DataError, UsageError, check_choice, check_range
from flipmap.generate.flip_cases import Trust
from flipmap.generate.metrics.reading import Results
from flipmap.jobs.locks import Locks
from flipmap.maps.stored_vectors import require_labels
from flipmap.models.abilities import Trainable
from flipmap.models.classifier import Classifier
from flipmap.models.defaults import default_model
from flipmap.models.fingerprint import fingerprint
from flipmap.models.kinds import reference as reference_of
from flipmap.records import Progress, no_progress, within
from flipmap.repair.additions import Additions
from flipmap.repair.arms import BASELINE, MORE_ORIGINALS, score, training_sets
from flipmap.repair.experiment import of_task, split
from flipmap.repair.saving import save_model, whole_folder
from flipmap.store.files import atomic, digest, safe_file_name
from flipmap.store.layout import Layout
from flipmap.training.copies import without_test_rows
from flipmap.training.retraining import Base, can_train
from flipmap.training.rows import Row, rows_in
from flipmap.training.settings import TrainingSettings
from flipmap.wording import counted

_LINEAR = "linear"
_MOST_SEEDS = 20
_FIRST_TRAINING_RATE, _FURTHER_TRAINING_RATE = 5e-5, 2e-5
_TRIALS = "trials"


@dataclass(frozen=True, eq=False)
class _Rows:
    """`spare` are the data's rows that were not chosen, from which the control arm takes its originals."""

    originals: list[Row]
    spare: list[Row]
    arms: dict[str, list[Row]]
    tests: dict[str, list[Row]]
    notes: list[str]


@dataclass(eq=False)
class Augmentation:
    _layout: Layout
    _locks: Locks
    _additions: Additions
    _sources: Sources
    _catalog: Catalog
    _evaluations: Evaluations
    _models: Models

    def augment(
        self,
        data: Data,
        model: str | Path | None = None,
        *,
        add: Mapping[str, Results | Dataset],
        tests: Mapping[str, Data] | None = None,
        seeds: int = 3,
        draw: int | None = None,
        epochs: int = 3,
        learning_rate: float | None = None,
        reference: str | None = None,
        save: str | Path | None = None,
        keep_garbled: bool = False,
        trust_judge: bool = False,
        progress: Progress = no_progress,
        **options: Unpack[DataOptions],
    ) -> pd.DataFrame:
        """`arm, test, accuracy, gain` and more, with the `model` that the first seed trained for each arm.

        `model` is the base: "linear", `sklearn:`, `setfit:`, or a Hugging Face model with or without a
        head. `add` names runs, suites or labelled data. Garbled flips, and the verdicts of a judge that
        failed its check, are left out unless they are asked for. `tests` names data or suites, and is by
        default a fifth of the data. Each seed trains on `draw` of the originals, or on all. `gap_closed` is a
        gain over that of `reference`.
        """
        check_range(OPTION.seeds, seeds, 1, _MOST_SEEDS)
        if learning_rate is not None and not 0 < learning_rate < 1:
            raise UsageError(f"{OPTION.learning_rate} must be between 0 and 1, not {learning_rate}.")
        dataset, tests = self._catalog.dataset(data, progress=progress, **options), tests or {}
        require_labels(dataset, "A model learns from labelled rows")
        name = str(model or default_model("encoder"))
        is_linear = name.partition(":")[0] == _LINEAR
        if is_linear:
            from flipmap.models.linear import train_linear

            classifier, name = train_linear(dataset), _LINEAR
        else:
            classifier = self._models.model_or_base(dataset, name, dataset.labels)
            if not can_train(classifier):
                raise UsageError(
                    f"{name} cannot be trained. "
                    "Name a Hugging Face model or folder, sklearn:FILE, setfit:MODEL or linear."
                )
            name = reference_of(classifier)
        has_head = classifier.can(Trainable) and classifier.ability(Trainable).has_head
        rate = learning_rate or (_FURTHER_TRAINING_RATE if has_head else _FIRST_TRAINING_RATE)
        rows = self._rows(dataset, classifier, add, tests, Trust(keep_garbled, trust_judge), progress)
        if draw is not None and not 2 <= draw <= len(rows.originals):
            raise UsageError(
                f"{OPTION.draw} must be from 2 to {len(rows.originals):,}, the originals that there are."
            )
        if reference is not None:
            check_choice("arm", reference, rows.arms)
        made_from = self._evaluations.inputs(dataset, name, *add.values(), *tests.values())
        settings = {
            "data": dataset.name,
            "originals": len(rows.originals),
            "model": name,
            "identity": _LINEAR if is_linear else classifier.identity,
            "add": _titles(add),
            "tests": _titles(tests),
            "content": fingerprint(rows),
            "seeds": seeds,
            "draw": draw,
            "reference": reference,
            "recipe": {"epochs": epochs, "learning_rate": rate},
        }
        key = digest("augmentation", settings)
        folder = self._layout.augmented(key)
        hits: dict[str, list[dict[str, list[bool]]]] = {}
        sizes: dict[str, int] = {}
        homes: dict[str, str] = {}
        with self._locks.turn(f"augment-{key}", progress):
            for seed in range(seeds):
                base = Base(classifier, TrainingSettings(epochs, seed, rate), folder / _TRIALS / "training")
                for arm, own in training_sets(rows.originals, rows.spare, rows.arms, seed, draw).items():
                    home = folder / homes.setdefault(arm, _free_name(arm, list(homes.values())))
                    sizes.setdefault(arm, len(own))
                    watch = within(progress, f"{arm}, seed {seed + 1} of {seeds}")
                    hits.setdefault(arm, []).append(_trial(base, own, rows.tests, home, watch))
            place = Path(save).expanduser().absolute() if save else folder
            if save:
                with whole_folder(place, key) as draft:
                    shutil.copytree(folder, draft, ignore=shutil.ignore_patterns(_TRIALS), dirs_exist_ok=True)
        by_test = {
            test: {arm: np.array([each[test] for each in trials], float) for arm, trials in hits.items()}
            for test in rows.tests
        }
        table = pd.DataFrame(
            {"arm": arm, "rows": sizes[arm], "test": test}
            | asdict(score(by_test[test], arm, tested, reference))
            | {"model": base.saved_as(place / home)}
            for arm, home in homes.items()
            for test, tested in rows.tests.items()
        )
        notes = [*rows.notes, f"Each arm's data and model, from the first seed, are in {place}."]
        if is_linear and draw is None and seeds > 1:
            notes.append(f"The linear model has no randomness, so its seeds agree without {OPTION.draw}.")
        return self._evaluations.keep(
            "augmentation", f"{dataset.name}, {name}", settings, notes, made_from=made_from, summary=table
        )

    def _rows(
        self,
        dataset: Dataset,
        classifier: Classifier,
        add: Mapping[str, Results | Dataset],
        tests: Mapping[str, Data],
        trust: Trust,
        progress: Progress,
    ) -> _Rows:
        if not add:
            raise UsageError(
                f"There is nothing to add. Name a run, a suite or a labelled file with {OPTION.add}."
            )
        if taken := {BASELINE, MORE_ORIGINALS} & set(add):
            raise UsageError(f'"{taken.pop()}" names an arm that is always there. Give yours another name.')

        def rows_of(data: Dataset) -> list[Row]:
            return rows_in(of_task(data, dataset, classifier.labels).frame, classifier.columns)

        named = [self._additions.data(name, source, dataset, progress) for name, source in tests.items()]
        parts = split(dataset, named, classifier)
        held = dict(zip(tests or ["held-out"], map(rows_of, parts.tests), strict=True))
        banned, arms, notes = [row for rows in held.values() for row in rows], {}, list(parts.notes)
        for name, source in add.items():
            added, left_out = self._additions.arms(name, source, dataset, trust, progress)
            notes += left_out
            for arm in added:
                offered = rows_of(arm)
                arms[arm.name] = kept = without_test_rows(offered, banned, edits=True)
                if not kept:
                    raise DataError(
                        f"Every row of {arm.name} is a test row or an edit of one. Test on other data."
                    )
                if lost := len(offered) - len(kept):
                    count = counted(lost, "test row or edit of one is", "test rows or their edits are")
                    notes.append(f"{arm.name}: {count} not trained on.")
        whole = self._sources.corrected(self._sources.whole(dataset)).frame
        spare = rows_in(
            whole[whole["label"].isin(classifier.labels) & ~whole.index.isin(dataset.frame.index)],
            classifier.columns,
        )
        return _Rows(rows_of(parts.train), without_test_rows(spare, banned), arms, held, notes)


def _trial(
    base: Base, rows: Sequence[Row], tests: Mapping[str, Sequence[Row]], home: Path, progress: Progress
) -> dict[str, list[bool]]:
    """Whether one arm's model is right on each test row. A trial that was finished is not repeated."""
    result = home.with_name(_TRIALS) / f"{home.name}-{base.settings.seed}.json"
    if not result.exists():
        trained, hits = base.train(rows, progress), {}
        for name, test in tests.items():
            answers = trained.classifier.predict([row.example for row in test], progress)
            hits[name] = [answer.label == row.label for answer, row in zip(answers, test, strict=True)]
        if base.settings.seed == 0:
            with whole_folder(home, home.name) as folder:
                save_model(folder, rows, trained)
        with atomic(result) as draft:
            draft.write_text(json.dumps(hits))
        shutil.rmtree(base.folder, ignore_errors=True)
    found: dict[str, list[bool]] = json.loads(result.read_text())
    return found


def _titles(named: Mapping[str, object]) -> dict[str, str]:
    def title(source: object) -> str:
        if isinstance(source, Dataset):
            return source.name
        return str(source) if isinstance(source, str | Path) else "DataFrame"

    return {name: title(source) for name, source in named.items()}


def _free_name(arm: str, taken: list[str]) -> str:
    name = safe_file_name(arm.replace("/", " ")).replace("_", "-").lower()
    return f"{name}-{len(taken)}" if name in (*taken, _TRIALS) else name
