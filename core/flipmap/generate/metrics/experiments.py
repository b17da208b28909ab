"""Verbs that make runs in order to compare them: a grid of settings, and the test of faithfulness."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import pandas as pd

from flipmap.catalog.datasets import Catalog
from flipmap.catalog.models import Models
from flipmap.catalog.sources import Data
from flipmap.data.dataset import Dataset
from flipmap.data.options import DataOptions
from flipmap.errors import OPTION, UsageError
from flipmap.generate.metrics import comparison
from flipmap.generate.metrics.comparisons import Comparisons, source_names
from flipmap.generate.metrics.measures import METRIC_OPTIONS, Measuring
from flipmap.generate.metrics.reading import ResultSet
from flipmap.generate.metrics.service import Metrics
from flipmap.generate.registry import METHODS, PUBLISHED_METHODS, check_method
from flipmap.generate.service import Generation
from flipmap.maps.stored_vectors import require_labels
from flipmap.models.caps import Caps
from flipmap.models.kinds import ModelSpec
from flipmap.records import Progress, no_progress, within
from flipmap.run_settings import Settings
from flipmap.store.snapshots import Snapshots

_FAITHFULNESS_ROWS, _FAITHFULNESS_PARTS = 50, 5


@dataclass(eq=False)
class Experiments:
    _snapshots: Snapshots
    _catalog: Catalog
    _comparisons: Comparisons
    _generation: Generation
    _metrics: Metrics
    _models: Models

    def grid(
        self,
        /,
        data: Data,
        model: ModelSpec,
        *,
        methods: Sequence[str] = PUBLISHED_METHODS,
        shot_counts: Sequence[int] = (1,),
        attributions: Sequence[str] = ("saliency",),
        windows: Sequence[str] = (),
        api_key: str | None = None,
        progress: Progress = no_progress,
        **options: Any,
    ) -> pd.DataFrame:
        """`compare`'s table with `method, shots, attribution, window`, of a run for each mix that can differ.

        It takes the options of `generate` and `evaluate`. A cap holds for each run, and for its measures.
        """
        if not shot_counts or not attributions:
            raise UsageError(f"{OPTION.shots} and {OPTION.attributions} need at least one value each.")
        windows = windows or [options.get("window") or "auto"]
        cells = comparison.grid_cells(_checked(methods), shot_counts, attributions, windows)
        # Now, so that a slip does not show only after the first runs.
        for shots, by, window in product(shot_counts, attributions, windows):
            Settings(shots=shots, attribution=by, window=window)
        made = []
        for number, cell in enumerate(cells, 1):
            part = within(progress, f"{cell['method']}, run {number} of {len(cells)}")
            asked = options | {name: value for name, value in cell.items() if value is not None}
            made.append(self._run_measured(data, model, asked, api_key, part))
        labels = [{"source": name, **cell} for name, cell in zip(source_names(made), cells, strict=True)]
        table = comparison.compared(
            [each.table for each in made], labels, options.get("ceval", False)
        ).astype({"shots": "Int64"})
        return self._comparisons.keep("grid", f"Grid of {', '.join(methods)}", table, made)

    def faithfulness(
        self,
        /,
        data: Data,
        *,
        train: Data | None = None,
        methods: Sequence[str] = ("search",),
        api_key: str | None = None,
        progress: Progress = no_progress,
        **options: Any,
    ) -> pd.DataFrame:
        """Each method's metrics on a `normal` linear classifier and on a `reversed` one, and the `drop`.

        The classifiers learn from `train`, or else from the rows outside `sample`, which is then by default
        a fifth of the data and at most 50 rows. The metric `accuracy` is the classifiers' own.
        """
        methods = _checked(methods)
        reading: Any = {name: options.pop(name) for name in DataOptions.__annotations__ if name in options}
        whole = self._catalog.dataset(data, progress=progress, **reading | {"sample": None, "limit": None})
        require_labels(whole, "Faithfulness is tested on classifiers that learn the labels")
        if train is None and not (reading.get("sample") or reading.get("limit")):
            reading["sample"] = min(_FAITHFULNESS_ROWS, max(len(whole) // _FAITHFULNESS_PARTS, 1))
        rows = self._catalog.dataset(data, **reading)
        if train is None:
            train = replace(whole, frame=whole.frame.drop(rows.frame.index))
            if not len(train):
                raise UsageError(
                    "No rows are left to train on. "
                    f"Give a smaller {OPTION.sample}, or other data with {OPTION.train}."
                )
            whole = rows
        source = str(train) if isinstance(train, str) else self._snapshots.save(self._catalog.dataset(train))
        models = [f"linear:{source}", f"linear-reversed:{source}"]
        lines = [
            {"method": None, **comparison.accuracy_drop(*(self._correct(whole, model) for model in models))}
        ]
        made = []
        for method in methods:
            asked = options | {"method": method}
            both = [
                self._run_measured(rows, model, asked, api_key, within(progress, f"{method}, {side}"))
                for side, model in zip(("normal", "reversed"), models, strict=True)
            ]
            drops = comparison.drops(both[0].table, both[1].table, options.get("ceval", False))
            lines += [{"method": method, **line} for line in drops]
            made += both
        title = f"{', '.join(methods)} on {rows.name}"
        return self._comparisons.keep("faithfulness", title, pd.DataFrame(lines), made, snapshot=source)

    def _correct(self, dataset: Dataset, model: ModelSpec) -> pd.Series:
        classifier, gold = self._models.classifier(model, dataset), dataset.frame["label"]
        said = classifier.classify(dataset.examples(classifier.columns)).names(classifier.labels)
        return gold.eq(pd.Series(said, gold.index, object))[gold.notna()]

    def _run_measured(
        self, data: Data, model: ModelSpec, options: dict[str, Any], api_key: str | None, progress: Progress
    ) -> ResultSet:
        """`options` are those of `generate` and of `evaluate`. One LLM serves both."""
        measures = {name: value for name, value in options.items() if name in METRIC_OPTIONS}
        generation = {n: v for n, v in options.items() if n not in measures or n in ("llm", "llm_url")}
        rows = self._generation.generate(data, model, api_key=api_key, progress=progress, **generation)
        caps = Caps(options.get("max_requests"), options.get("max_tokens"))
        return self._metrics.measured(rows.attrs["run"], Measuring.of(measures, api_key, caps), progress)


def _checked(methods: Sequence[str]) -> list[str]:
    if not methods:
        raise UsageError(f"Name at least one method. Choose from: {', '.join(METHODS)}.")
    for method in methods:
        check_method(Settings(method))
    return list(dict.fromkeys(methods))
