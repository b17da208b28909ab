"""Loading a judge, as a classifier that answers in the labels of the one being explained."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from flipmap.catalog.answers import Answers
from flipmap.catalog.datasets import Catalog
from flipmap.catalog.models import Models
from flipmap.catalog.sources import read_like
from flipmap.catalog.trained_on import TrainedOn
from flipmap.data.dataset import Dataset
from flipmap.generate.judging.judges import check_judge, refuse_guides, unchecked
from flipmap.generate.judging.neighbor_judge import NEIGHBORS, NeighborVote
from flipmap.maps.stored_vectors import Vectors, require_labels
from flipmap.models.caps import Caps
from flipmap.models.classifier import Classifier
from flipmap.models.defaults import default_model
from flipmap.models.labeller import Labeller
from flipmap.models.llms import load_llm
from flipmap.models.second_opinion import source, speaking
from flipmap.records import Progress
from flipmap.run_settings import Settings
from flipmap.store.files import digest
from flipmap.store.runs import Judging
from flipmap.store.snapshots import fingerprint
from flipmap.training.vectors import encoder_source

_DEFAULT_JUDGE = "default"


@dataclass(frozen=True)
class JudgeChoice:
    """What the user said of the judge. `llm_url` takes the place of the run's own server."""

    name: str | None
    hypotheses: Mapping[str, str] | None = None
    llm_url: str | None = None
    api_key: str | None = None
    caps: Caps | None = None


@dataclass(eq=False)
class JudgeLoader:
    _catalog: Catalog
    _answers: Answers
    _models: Models
    _trained_on: TrainedOn
    _vectors: Vectors

    def load(
        self,
        choice: JudgeChoice,
        classifier: Classifier,
        is_pair: bool,
        settings: Settings,
        reading: Mapping[str, Any],
        progress: Progress,
    ) -> Classifier:
        """`reading` has the data's column choices, which also serve for the data that a judge learns from."""
        name, labels = choice.name, classifier.labels
        if not name or name == _DEFAULT_JUDGE:
            name = default_model("judge")
        kind, _, llm_name = name.partition(":")
        if kind == "llm":
            llm = load_llm(llm_name or settings.llm, choice.llm_url or settings.llm_url, choice.api_key)
            judge = Classifier(Labeller(llm, labels, choice.caps), name)
        elif name.startswith(NEIGHBORS):
            judge = speaking(self._neighbor_judge(name, reading, progress), labels, is_pair)
        else:
            judge = speaking(
                self._models.load(name, reading, data_labels=labels), labels, is_pair, choice.hypotheses
            )
        refuse_guides(judge, classifier, settings)
        remembered = self._answers.of(judge).classifier.renamed(judge.labels)
        # Verdicts are filed under the model that answers, with the labels and hypotheses that it was given.
        remembered.identity = digest(source(judge), judge.labels, dict(choice.hypotheses or {}))
        return remembered

    def check(self, judge: Classifier, rows: Dataset | None, progress: Progress) -> Judging:
        """The judge's accuracy on the labelled rows that it was not trained on."""
        if rows is None:
            return unchecked(judge, "There are no labelled rows to check the judge on.")
        progress("Checking the judge", 0, 0)
        unseen = rows.frame[~self._trained_on.mask(judge, rows.examples(), rows)]
        if rows.frame["label"].notna().any() and unseen["label"].isna().all():
            why = "was trained on all of these labelled rows, so they cannot show how good it is"
            return unchecked(judge, f"{judge.name} {why}.")
        return check_judge(judge, replace(rows, frame=unseen))

    def _neighbor_judge(self, name: str, reading: Mapping[str, Any], progress: Progress) -> Classifier:
        read = functools.partial(self._catalog.dataset, progress=progress)
        rows, encoder = read_like(read, name.removeprefix(NEIGHBORS), reading), encoder_source()
        require_labels(rows, "This judge takes a vote among labelled rows")
        identity = f"{NEIGHBORS}{fingerprint(rows)} by {encoder.identity}"
        vote = NeighborVote(rows, self._vectors.of(rows, encoder, progress), encoder.vectors, identity)
        return Classifier(vote, name)
