"""The verb that trains one base model with and without counterfactuals."""

import json
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from flipmap.catalog.datasets import Catalog
from flipmap.catalog.evaluations import Evaluations
from flipmap.catalog.models import Models
from flipmap.catalog.sources import Data
from flipmap.data.dataset import Dataset
from flipmap.data.options import DataOptions
from flipmap.errors import OPTION, UsageError
from flipmap.generate.flip_cases import Trust
from flipmap.generate.metrics.reading import Results
from flipmap.jobs.locks import Locks
from flipmap.maps.stored_vectors import require_labels
from flipmap.models.abilities import Trainable
from flipmap.models.defaults import default_model
from flipmap.records import Progress, no_progress, within
from flipmap.repair import augmentation
from flipmap.repair.arms import Arms
from flipmap.store.exports import write_table
from flipmap.store.files import atomic, digest, disk_errors, safe_file_name
from flipmap.store.layout import Layout
from flipmap.training.fine_tuning import TrainingSettings
from flipmap.training.retraining import LINEAR, Base
from flipmap.training.vectors import absolute

_MOST_SEEDS = 20
_FIRST_TRAINING_RATE, _FURTHER_TRAINING_RATE = 5e-5, 2e-5


@dataclass(eq=False)
class Augmentation:
    _layout: Layout
    _locks: Locks
    _arms: Arms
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
        if not 1 <= seeds <= _MOST_SEEDS:
            raise UsageError(f"{OPTION.seeds} must be from 1 to {_MOST_SEEDS}, not {seeds}.")
        if learning_rate is not None and not 0 < learning_rate < 1:
            raise UsageError(f"{OPTION.learning_rate} must be between 0 and 1, not {learning_rate}.")
        dataset = self._catalog.dataset(data, progress=progress, **options)
        require_labels(dataset, "A model learns from labelled rows")
        base = self._base(
            dataset, str(model or default_model("encoder")), TrainingSettings(epochs), learning_rate
        )
        plan = self._arms.plan(
            dataset, base.labels, add, tests or {}, Trust(keep_garbled, trust_judge), progress
        )
        if draw is not None and not 2 <= draw <= len(plan.originals):
            raise UsageError(
                f"{OPTION.draw} must be from 2 to {len(plan.originals):,}, the originals that there are."
            )
        if reference is not None and reference not in plan.arms:
            raise UsageError(f'There is no arm "{reference}". Choose one of: {", ".join(plan.arms)}.')
        made_from = self._evaluations.inputs(dataset, base.name, *add.values(), *(tests or {}).values())
        settings = {
            **{"data": dataset.name, "originals": len(plan.originals)},
            **{"model": base.name, "identity": base.identity},
            **{"add": _sources(add), "tests": _sources(tests or {}), "content": plan.digest},
            **{"seeds": seeds, "draw": draw, "reference": reference},
            **({"recipe": asdict(base.recipe)} if base.is_fine_tuned else {}),
        }
        key = digest("augmentation", settings)
        folder = self._layout.augmented(key)
        hits: dict[str, dict[str, list[list[bool]]]] = {}
        sizes: dict[str, int] = {}
        homes: dict[str, str] = {}
        with self._locks.turn(f"augment-{key}", progress):
            for seed in range(seeds):
                for arm, rows in augmentation.training_sets(
                    plan.originals, plan.spare, plan.arms, seed, draw
                ).items():
                    home = homes.setdefault(arm, _free_name(arm, list(homes.values())))
                    sizes.setdefault(arm, len(rows))
                    watch = within(progress, f"{arm}, seed {seed + 1} of {seeds}")
                    for test, right in _trial(base, rows, plan.tests, seed, folder, home, watch).items():
                        hits.setdefault(arm, {}).setdefault(test, []).append(right)
        place = Path(save).expanduser().absolute() if save else folder
        if save:
            with disk_errors(place):
                for home in homes.values():
                    shutil.copytree(folder / home, place / home, dirs_exist_ok=True)
        arrays = {
            arm: {test: np.array(runs) for test, runs in scored.items()} for arm, scored in hits.items()
        }
        table = augmentation.compare_arms(arrays, reference)
        table.insert(1, "rows", table["arm"].map(sizes))
        table["model"] = [base.saved_as(place / homes[arm]) for arm in table["arm"]]
        notes = [*plan.notes, f"Each arm's data and model, from the first seed, are in {place}."]
        if base.name == LINEAR and draw is None and seeds > 1:
            notes.append(
                "The linear model has no randomness, so its seeds agree unless each has its own "
                f"{OPTION.draw}."
            )
        return self._evaluations.keep(
            "augmentation",
            f"{dataset.name}, {base.name}",
            settings,
            notes,
            made_from=made_from,
            summary=table,
        )

    def _base(
        self, dataset: Dataset, name: str, recipe: TrainingSettings, learning_rate: float | None
    ) -> Base:
        if name.partition(":")[0] == LINEAR:
            return Base(LINEAR, LINEAR, dataset.labels, recipe)
        classifier = self._models.model_or_base(dataset, name, dataset.labels)
        if (base := Base.of(classifier, recipe)) is None:
            raise UsageError(
                f"{name} cannot be trained. "
                "Name a Hugging Face model or folder, sklearn:FILE, setfit:MODEL or linear."
            )
        if not base.is_fine_tuned:
            return base
        usual_rate = (
            _FURTHER_TRAINING_RATE if classifier.ability(Trainable).has_head else _FIRST_TRAINING_RATE
        )
        return replace(
            base, name=absolute(name), recipe=replace(recipe, learning_rate=learning_rate or usual_rate)
        )


def _trial(
    base: Base,
    rows: pd.DataFrame,
    tests: Mapping[str, pd.DataFrame],
    seed: int,
    folder: Path,
    home: str,
    progress: Progress,
) -> dict[str, list[bool]]:
    """Whether one arm's model is right on each test row. A trial that was finished is not repeated."""
    result, work = folder / "trials" / f"{home}-{seed}.json", folder / "trials" / f"{home}-{seed}"
    if not result.exists():
        trained = base.train(rows, seed, work, progress)
        hits = {
            name: augmentation.is_right(trained.classifier, test, progress) for name, test in tests.items()
        }
        if seed == 0:
            write_table(rows, folder / home / "train.jsonl")
            with disk_errors(folder):
                trained.save(folder / home)
        with atomic(result) as draft:
            draft.write_text(json.dumps(hits))
    shutil.rmtree(work, ignore_errors=True)
    found: dict[str, list[bool]] = json.loads(result.read_text())
    return found


def _sources(named: Mapping[str, object]) -> dict[str, str]:
    def title(source: object) -> str:
        if isinstance(source, Dataset):
            return source.name
        return str(source) if isinstance(source, str | Path) else "DataFrame"

    return {name: title(source) for name, source in named.items()}


def _free_name(arm: str, taken: list[str]) -> str:
    name = safe_file_name(arm.replace("/", " ")).replace("_", "-").lower()
    return f"{name}-{len(taken)}" if name in (*taken, "trials") else name
