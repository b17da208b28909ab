"""Finding the stored results that belong in a report, and making those that are missing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from flipmap.catalog.answers import is_fingerprinted
from flipmap.catalog.evaluations import Evaluations
from flipmap.catalog.provenance import OTHER_ANSWERS, Provenance
from flipmap.data.dataset import Dataset
from flipmap.generate.metrics.measures import MetricOptions
from flipmap.generate.metrics.service import Metrics
from flipmap.maps.dccs import Dccs
from flipmap.maps.service import Maps
from flipmap.maps.view import MapView
from flipmap.models.classifier import Classifier
from flipmap.models.kinds import reference
from flipmap.records import Progress
from flipmap.store import runs
from flipmap.store.database import Store
from flipmap.store.runs import Run
from flipmap.store.snapshots import Snapshots, fingerprint

_NEWEST_RUNS = 10


@dataclass(eq=False)
class ReportInputs:
    _store: Store
    _snapshots: Snapshots
    _dccs: Dccs
    _evaluations: Evaluations
    _maps: Maps
    _metrics: Metrics
    _provenance: Provenance

    def holds(self, result: str) -> bool:
        """False for a result of a function or a server that has answered differently since."""
        return self._provenance.present().why_stale(result) != OTHER_ANSWERS

    def runs_of(self, dataset: Dataset, classifier: Classifier) -> list[Run]:
        """The newest, in the order in which they were made."""
        own = [
            run
            for run in runs.every(self._store)
            if run.done
            and run.snapshot
            and run.recipe.revisions["classifier"] == classifier.identity
            and self._snapshots.load(run.snapshot).version == dataset.version
            and self.holds(run.id)
        ]
        return own[:_NEWEST_RUNS][::-1]

    def latest_view(
        self, dataset: Dataset, classifier: Classifier, make: bool, progress: Progress
    ) -> MapView | None:
        found = self._maps.find_map(dataset, classifier)
        if found is None and make:
            self._maps.map(dataset, classifier, progress=progress)
        elif found and make and found.record.kind != "imported" and not is_fingerprinted(classifier):
            made = found.record  # It is made again if the model's answers have changed.
            self._maps.map(
                dataset, classifier, full=made.full, epochs=made.epochs, seed=made.seed, progress=progress
            )
        if (found := self._maps.find_map(dataset, classifier)) is None:
            return None
        by_both = make or self._dccs.is_encoded(found, look_alike="both")
        return self._dccs.map_view(found, look_alike="both" if by_both else "model", progress=progress)

    def latest_shortcuts(self, dataset: Dataset, classifier: Classifier) -> pd.DataFrame | None:
        """It is never made for a report, whose audit has tried the same patterns."""
        for line in self._evaluations.evaluations("shortcuts").to_dict("records"):
            settings = line["settings"]
            made_of = settings["snapshot"], settings["identity"]
            if made_of == (fingerprint(dataset), classifier.identity) and pd.isna(line["stale"]):
                return self._evaluations.evaluation(line["id"])
        return None

    def current_metrics(self, run: Run, make: bool, progress: Progress) -> pd.DataFrame:
        """Measured again as it last was, since verdicts may have changed. No text is measured twice."""
        options: MetricOptions = {"perplexity": make, "modification": make}
        for line in self._evaluations.evaluations("metrics").to_dict("records"):
            last = line["settings"]
            if last["source"] != run.id or "model" in last:
                continue
            if (
                len(self._evaluations.evaluation(line["id"], "rows")) == run.done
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
        return self._metrics.evaluate(run.id, api_key="", progress=progress, **options)

    def related(self, dataset: Dataset, classifier: Classifier, chosen: Sequence[Run]) -> list[pd.DataFrame]:
        """The current comparisons of these runs, suites of this model, and experiments on this data."""

        def concerns(kind: str, settings: dict[str, Any]) -> bool:
            match kind:
                case "comparison" | "grid":
                    return any(part["source"] == run.id for part in settings["sources"] for run in chosen)
                case "faithfulness":
                    return bool(settings["sources"][0]["generation"]["data"] == dataset.name)
                case "suite":
                    return reference(classifier) in (settings["model"], settings.get("against"))
            return kind == "augmentation" and settings["data"] == dataset.name

        listed = self._evaluations.evaluations().to_dict("records")[::-1]
        return [
            self._evaluations.evaluation(line["id"])
            for line in listed
            if pd.isna(line["stale"]) and concerns(line["kind"], line["settings"])
        ]
