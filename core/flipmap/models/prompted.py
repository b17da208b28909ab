"""Classifiers that are told their labels: `llm:NAME` and `zero-shot:MODEL`.

The server, the prompt and the labels follow the name as a query, as in `llm:NAME?url=...&label=a&label=b`,
so that one string loads the same classifier again in a resumed run, a job or a worker. It never holds a key.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import parse_qs, parse_qsl, urlencode

import numpy as np

from flipmap.errors import OPTION, UsageError
from flipmap.models.caps import CLASSIFIER_CAPS, Caps
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.defaults import default_model
from flipmap.models.keys import Role, check_url, key_for, origin
from flipmap.models.kinds import Context, ModelSpec, reference
from flipmap.models.labeller import PromptedLLM, labelling_cost
from flipmap.models.llm import LLM
from flipmap.models.llms import load_llm
from flipmap.models.one_class import split_class
from flipmap.models.second_opinion import ZeroShot, canonical, refuse_numbered, speaking
from flipmap.records import Example, Usage

PROMPTED = ("llm:", "zero-shot:")
_KEYS: ContextVar[Mapping[str, str]] = ContextVar("classifier_keys", default={})  # noqa: B039  # Never changed.


@dataclass(frozen=True)
class Prompted:
    """`llm:NAME` or `zero-shot:MODEL` with its settings. `str` of it is an M for any verb.

    Without `labels` it gets the data's. `role` says which key of the environment is for `url`; with
    `typed_key`, none is.
    """

    model: str
    url: str | None = None
    prompt: str | None = None
    labels: Sequence[str] = ()
    typed_key: bool = False
    role: Role = Role.MODEL

    def __post_init__(self) -> None:
        if self.url and not self.model.startswith("llm:"):
            raise UsageError(f"{self.role.option('_url')} is for llm:NAME, not {self.model}.")
        if not self.model.startswith(PROMPTED):
            raise UsageError(
                f"{self.role.option('_prompt')} is for llm:NAME or zero-shot:MODEL, not {self.model}."
            )
        if self.url:
            object.__setattr__(self, "url", check_url(self.url, self.role))

    def __str__(self) -> str:
        given = {"url": self.url, "label": self.labels, "prompt": self.prompt, "typed_key": self.typed_key}
        if self.role != Role.MODEL:
            given["role"] = self.role
        query = urlencode({name: value for name, value in given.items() if value}, doseq=True, safe=":/")
        return f"{self.model}?{query}" if query else self.model

    @classmethod
    def parse(cls, spec: str) -> Prompted:
        model, _, query = spec.partition("?")
        given = dict(parse_qsl(query))
        return cls(
            model,
            url=given.get("url"),
            prompt=given.get("prompt"),
            labels=tuple(parse_qs(query).get("label", ())),
            typed_key="typed_key" in given,
            role=Role(given.get("role", Role.MODEL)),
        )


class LLMAccess:
    """Caps, and keys by server address, for every `llm:` classifier that is used in a `with` block."""

    def __init__(
        self,
        max_requests: int | None = None,
        max_tokens: int | None = None,
        keys: Mapping[str, str] | None = None,
    ) -> None:
        self._caps = Caps(max_requests, max_tokens)
        self._keys = {origin(check_url(url, Role.MODEL)): key for url, key in (keys or {}).items()}
        self._undo = ExitStack()

    def apply(self) -> None:
        """For the rest of this thread, and for the jobs that it starts."""
        self._undo.callback(CLASSIFIER_CAPS.reset, CLASSIFIER_CAPS.set(self._caps))
        self._undo.callback(_KEYS.reset, _KEYS.set(self._keys))

    def __enter__(self) -> None:
        self.apply()

    def __exit__(self, *error: object) -> None:
        self._undo.close()


def load(spec: str, context: Context) -> Classifier:
    """The context's labels serve where the name has none of its own. No request is sent."""
    asked = Prompted.parse(split_class(spec)[0])
    kind, _, name = asked.model.partition(":")
    asked = replace(asked, labels=tuple(asked.labels or context.labels))
    if len({canonical(label) for label in asked.labels}) < max(2, len(asked.labels)):
        raise UsageError(
            f"{asked.model} needs two or more distinct labels to choose from. Use labelled data, or list "
            f"them with {OPTION.model_labels}."
        )
    if name and not asked.url and Path(name).expanduser().is_dir():
        asked = replace(asked, model=f"{kind}:{Path(name).expanduser().absolute()}")
    shown = f"{kind}:{name}"
    return Classifier(_llm(asked), shown) if kind == "llm" else _zero_shot(asked, shown)


def as_baseline(model: ModelSpec) -> ModelSpec:
    """The second model of a comparison. If it is an LLM on a server, the first one's key is not for it."""
    if isinstance(model, str) and model.startswith("llm:") and Prompted.parse(model).role == Role.MODEL:
        return f"{model}{'&' if '?' in model else '?'}role={Role.BASELINE}"
    return model


def classifier_cost(classifier: Classifier, examples: Sequence[Example], times: float = 1) -> Usage:
    """Roughly what its server, if it has one, is asked to classify texts like these so many times."""
    if not is_served(classifier):
        return Usage()
    asked = Prompted.parse(reference(classifier))
    once = labelling_cost(examples, asked.labels, asked.prompt)
    counts = once.llm_requests, once.prompt_tokens, once.completion_tokens
    return Usage(0, 0, *(round(count * times) for count in counts))


def without_settings(name: str) -> str:
    """A model's name for display: `llm:NAME` without its server, prompt and labels."""
    return name.partition("?")[0] if name.startswith(PROMPTED) else name


def is_served(classifier: Classifier) -> bool:
    return isinstance(classifier.model, _Portable) and bool(classifier.model.asked.url)


def offline(classifier: Classifier) -> Classifier:
    """For an estimate, which may send nothing: in place of a server's LLM, one that guesses."""
    return Classifier(_Guesser(classifier.labels), classifier.name) if is_served(classifier) else classifier


@dataclass
class _Guesser:
    labels: tuple[str, ...]
    identity: str = "guesser"

    def probabilities(self, examples: Sequence[Example]) -> Floats:
        return np.eye(len(self.labels), dtype=np.float32)[
            [len(e.joined) % len(self.labels) for e in examples]
        ]


def _llm(asked: Prompted, key: str | None = None) -> PromptedLLM:
    if not asked.prompt:
        refuse_numbered(asked.labels, f"Without {asked.role.option('_prompt')}, an LLM")
    if asked.url and key is None:
        typed = _KEYS.get().get(origin(asked.url), "" if asked.typed_key else None)
        key = key_for(asked.url, typed, asked.role)
    llm = load_llm(asked.model.removeprefix("llm:") or None, asked.url, key, asked.role)
    return _Portable(llm, asked, key)


class _Portable(PromptedLLM):
    """It travels to a Ray worker as its name and its key, since a worker has another environment."""

    def __init__(self, llm: LLM, asked: Prompted, key: str | None) -> None:
        super().__init__(llm, asked.labels, asked.prompt, asked.role)
        self.asked, self.reference, self._key = asked, str(asked), key

    def __reduce__(self) -> tuple[object, ...]:
        return _llm, (self.asked, self._key)


def _zero_shot(asked: Prompted, shown: str) -> Classifier:
    from flipmap.models.loading import load_classifier

    hypotheses = None
    if asked.prompt:
        template = asked.prompt.strip().replace("{}", "{label}")  # As transformers' pipeline spells it.
        if "{label}" not in template:
            raise UsageError(
                f"For zero-shot:MODEL, {asked.role.option('_prompt')} is a sentence with {{label}} in it, "
                "such as: This text is about {label}."
            )
        hypotheses = {x: template.replace("{label}", x) for x in asked.labels}
    nli = load_classifier(asked.model.removeprefix("zero-shot:") or default_model("judge"))
    classifier = speaking(nli, asked.labels, False, hypotheses)
    if not isinstance(classifier.model, ZeroShot):  # It has these labels itself.
        return classifier
    classifier.model.follow_pipeline(str(asked))
    return Classifier(classifier.model, shown)
