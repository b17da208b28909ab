"""What the workspace already knows of a dataset and a model, and on request what it still lacks."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from flipmap.datasets.dataset import Dataset
from flipmap.models.classifier import Classifier
from flipmap.records import Progress
from flipmap.store import runs
from flipmap.store.runs import Run
from flipmap.store.snapshots import fingerprint
from flipmap.workspace.map_view import MapView
from flipmap.workspace.metrics import MetricOptions, MetricVerbs
from flipmap.workspace.models import reference
from flipmap.workspace.shortcuts import ShortcutVerbs

_NEWEST_RUNS = 10


class FindingVerbs(ShortcutVerbs, MetricVerbs):
    def _runs_of(self, dataset: Dataset, classifier: Classifier) -> list[Run]:
        """The newest, in the order in which they were made."""
        own = [
            run
            for run in runs.every(self._store)
            if run.done
            and run.snapshot
            and run.recipe.revisions["classifier"] == classifier.identity
            and self._snapshots.load(run.snapshot).version == dataset.version
        ]
        return own[:_NEWEST_RUNS][::-1]

    def _latest_view(
        self, dataset: Dataset, classifier: Classifier, make: bool, progress: Progress
    ) -> MapView | None:
        found = self.find_map(dataset, classifier)
        if found is None and make:
            self.map(dataset, classifier, progress=progress)
            found = self.find_map(dataset, classifier)
        return None if found is None else self.map_view(found, progress=progress)

    def _latest_shortcuts(
        self, dataset: Dataset, classifier: Classifier, make: bool, progress: Progress
    ) -> pd.DataFrame | None:
        for line in self.evaluations("shortcuts").to_dict("records"):
            settings = line["settings"]
            if (settings["snapshot"], settings["identity"]) == (fingerprint(dataset), classifier.identity):
                return self.evaluation(line["id"])
        return self.shortcuts(dataset, classifier, leads=True, progress=progress) if make else None

    def _current_metrics(self, run: Run, make: bool, progress: Progress) -> pd.DataFrame:
        """Measured again as it last was, since verdicts may have changed. No text is measured twice."""
        options: MetricOptions = {"perplexity": make, "modification": make}
        for line in self.evaluations("metrics").to_dict("records"):
            last = line["settings"]
            if last["source"] != run.id or "model" in last:
                continue
            if (
                len(self.evaluation(line["id"], "rows")) == run.done
            ):  # Else new rows would go to an LLM unasked.
                options = {
                    "ceval": last["ceval"],
                    "perplexity": make or last["perplexity"],
                    "modification": make or last["modification"],
                    "quality": last["quality"],
                    "llm": last.get("llm"),
                    "llm_url": last.get("llm_url"),
                }
            break
        return self.evaluate(run.id, api_key="", progress=progress, **options)

    def _related(self, dataset: Dataset, classifier: Classifier, chosen: Sequence[Run]) -> list[pd.DataFrame]:
        """Comparisons of these runs, suites that this model ran, and experiments on this data."""

        def concerns(kind: str, settings: dict[str, Any]) -> bool:
            match kind:
                case "comparison" | "grid":
                    return any(part["source"] == run.id for part in settings["sources"] for run in chosen)
                case "faithfulness":
                    return bool(settings["sources"][0]["generation"]["data"] == dataset.name)
                case "suite":
                    return reference(classifier) in (settings["model"], settings.get("against"))
            return kind == "augmentation" and settings["data"] == dataset.name

        listed = self.evaluations().to_dict("records")[::-1]
        return [self.evaluation(line["id"]) for line in listed if concerns(line["kind"], line["settings"])]
