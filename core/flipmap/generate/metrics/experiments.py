"""Verbs that make runs in order to compare them: a grid of settings, and the test of faithfulness."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, cast

import pandas as pd

from flipmap.catalog.datasets import Catalog
from flipmap.catalog.models import Models
from flipmap.catalog.sources import Data
from flipmap.data.dataset import Dataset
from flipmap.errors import OPTION, UsageError
from flipmap.generate.metrics import comparison
from flipmap.generate.metrics.comparisons import Comparisons, source_names
from flipmap.generate.metrics.measures import MetricOptions
from flipmap.generate.metrics.reading import Measured
from flipmap.generate.metrics.service import Metrics
from flipmap.generate.planning import split_options
from flipmap.generate.registry import METHODS, PUBLISHED_METHODS
from flipmap.generate.service import Generation
from flipmap.generate.settings import Settings
from flipmap.maps.stored_vectors import require_labels
from flipmap.models.caps import Caps
from flipmap.models.kinds import ModelSpec
from flipmap.records import Progress, no_progress, within
from flipmap.store.snapshots import Snapshots

_FAITHFULNESS_ROWS = 50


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
        api_key: str | None = None,
        progress: Progress = no_progress,
        **options: Any,
    ) -> pd.DataFrame:
        """`compare`'s table with `method, shots, attribution`, of a run for each mix that can differ.

        It takes the options of `generate` and `evaluate`. A cap holds for each run, and for its measures.
        """
        if not shot_counts or not attributions:
            raise UsageError(f"{OPTION.shots} and {OPTION.attributions} need at least one value each.")
        generation, measuring = _parted(options)
        cells = comparison.grid_cells(_checked(methods), shot_counts, attributions)
        asked = [
            generation | {name: value for name, value in cell.items() if value is not None} for cell in cells
        ]
        # Now, so that a slip does not show only after the first runs.
        for shots, by in product(shot_counts, attributions):
            Settings(shots=shots, attribution=by)
        made = []
        for number, each in enumerate(asked, 1):
            part = within(progress, f"{each['method']}, run {number} of {len(asked)}")
            made.append(self._run_measured(data, model, each, measuring, api_key, part))
        labels = [{"source": name, **cell} for name, cell in zip(source_names(made), cells, strict=True)]
        table = comparison.compared(
            [each.table for each in made], labels, measuring.get("ceval", False)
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
        generation, measuring = _parted(options)
        methods = _checked(methods)
        plain = _without(generation, "edit", "target", "max_requests", "max_tokens")
        reading = split_options(None, cast(Any, plain))[1]
        generation = _without(generation, *reading)
        whole = self._catalog.dataset(
            data, progress=progress, **cast(Any, _without(reading, "sample", "limit"))
        )
        require_labels(whole, "Faithfulness is tested on classifiers that learn the labels")
        if train is None and not (reading.get("sample") or reading.get("limit")):
            reading["sample"] = min(_FAITHFULNESS_ROWS, max(len(whole) // 5, 1))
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
            asked = generation | {"method": method}
            both = [
                self._run_measured(
                    rows, model, asked, measuring, api_key, within(progress, f"{method}, {side}")
                )
                for side, model in zip(("normal", "reversed"), models, strict=True)
            ]
            drops = comparison.drops(both[0].table, both[1].table, measuring.get("ceval", False))
            lines += [{"method": method, **line} for line in drops]
            made += both
        title = f"{', '.join(methods)} on {rows.name}"
        return self._comparisons.keep("faithfulness", title, pd.DataFrame(lines), made, snapshot=source)

    def _correct(self, dataset: Dataset, model: ModelSpec) -> pd.Series:
        classifier, gold = self._models.classifier(model, dataset), dataset.frame["label"]
        said = classifier.classify(dataset.examples(classifier.columns)).names(classifier.labels)
        return gold.eq(said)[gold.notna()]

    def _run_measured(
        self,
        data: Data,
        model: ModelSpec,
        generation: dict[str, Any],
        measuring: MetricOptions,
        api_key: str | None,
        progress: Progress,
    ) -> Measured:
        rows = self._generation.generate(data, model, api_key=api_key, progress=progress, **generation)
        caps = Caps(generation.get("max_requests"), generation.get("max_tokens"))
        return self._metrics.measured(rows.attrs["run"], None, None, measuring, api_key, caps, progress)


def _without(options: Any, *names: str) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in names}


def _parted(options: Mapping[str, Any]) -> tuple[dict[str, Any], MetricOptions]:
    """Those of `generate`, and those of `evaluate`. One LLM serves both."""
    generation = _without(options, *(MetricOptions.__annotations__.keys() - {"llm", "llm_url"}))
    return generation, cast(
        MetricOptions, {k: v for k, v in options.items() if k in MetricOptions.__annotations__}
    )


def _checked(methods: Sequence[str]) -> list[str]:
    strange = [method for method in methods if method not in METHODS]
    if strange or not methods:
        raise UsageError(f'There is no method "{"".join(strange[:1])}". Choose from: {", ".join(METHODS)}.')
    return list(dict.fromkeys(methods))
