"""A spaCy pipeline with a text categorizer, and `spacy:FOLDER`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from flipmap.errors import ModelError
from flipmap.models import hub
from flipmap.models.cache import cached
from flipmap.models.classifier import Classifier
from flipmap.models.fingerprint import file_digest, fingerprint
from flipmap.models.function import FunctionModel, wrapped
from flipmap.models.kinds import Context
from flipmap.models.one_class import needs_class
from flipmap.records import Example


class SpacyModel(FunctionModel):
    """It answers with `doc.cats`. A pair is read as one text."""

    def _probe(self) -> tuple[list[Any], list[Example]]:
        rows, examples = super()._probe()
        if not rows[0]:
            raise ModelError(
                f"{self.name} has no text categorizer. Name a pipeline with a textcat component.",
                option="model",
            )
        # Independent scores can add up to 1 on a few texts by chance, so the pipeline is asked.
        nlp = self.function
        if "textcat_multilabel" in map(nlp.pipe_factories.get, nlp.pipe_names) and not self.context.choice:
            raise needs_class(self.name, list(rows[0]))
        return rows, examples

    def _ask(self, examples: Sequence[Example]) -> Any:
        # A batch of empty texts alone gets zeros, so an answer would depend on the rows beside it.
        docs = self.function.pipe(
            [*(example.joined for example in examples), "."], batch_size=len(examples) + 1
        )
        return [doc.cats for doc in docs][:-1]


def load(name: str, context: Context) -> Classifier:
    folder = Path(name.removeprefix("spacy:")).expanduser()
    if not (folder / hub.SPACY).is_file():
        raise ModelError(
            f"{folder} has no {hub.SPACY}. Name the folder that nlp.to_disk() wrote, or the model-best of "
            "`spacy train`.",
            option="model",
        )
    hub.require_extra("spacy", name)
    version = fingerprint([file_digest(file) for file in sorted(folder.rglob("*"))])
    return wrapped(SpacyModel, cached(("spacy", version), lambda: _opened(folder)), name, version, context)


def _opened(folder: Path) -> Any:
    import spacy

    try:
        return spacy.load(folder)
    except Exception as error:
        raise ModelError(
            f"{folder} cannot be opened ({type(error).__name__}: {error}). If it has components of your own, "
            "load it in a module that registers them, and use python:module:nlp.",
            option="model",
        ) from error
