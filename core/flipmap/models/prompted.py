"""Classifiers that are told their labels: `llm:NAME` and `zero-shot:MODEL`.

The server, the prompt and the labels follow the name as a query, as in `llm:NAME?url=...&label=a&label=b`,
so that one string loads the same classifier again in a resumed run, a job or a worker. It never holds a key.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from urllib.parse import parse_qs, parse_qsl, urlencode

import numpy as np

from flipmap.data.classes import listing
from flipmap.errors import OPTION, ContextOverflow, UsageError, logger
from flipmap.models.caps import CLASSIFIER_CAPS, Caps
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.defaults import default_model
from flipmap.models.keys import Role, check_url, key_for, origin
from flipmap.models.kinds import Context, ModelSpec, reference
from flipmap.models.label_answers import label_probabilities
from flipmap.models.labeller import Labeller, NoLabel, labelling_cost, question
from flipmap.models.llm import Message, Sampling, ScoresAnswers, guess_tokens
from flipmap.models.llms import load_llm
from flipmap.models.one_class import split_class
from flipmap.models.second_opinion import ZeroShot, canonical, refuse_numbered, speaking
from flipmap.models.threads import in_background
from flipmap.records import OK, Example, Usage

PROMPTED = ("llm:", "zero-shot:")
_KEYS: ContextVar[Mapping[str, str]] = ContextVar("classifier_keys", default={})  # noqa: B039  # Never changed.
_LEAST_MASS = 0.1  # The share of all replies that begin with a label.
_FORCED = (
    "For some texts the LLM would hardly begin its reply with a label, so its prediction is only the least "
    "unlikely one. Ask for the label alone in its prompt, or use a larger LLM."
)
_BARE = "The LLM server gives no log-probabilities, so each probability is 0 or 1."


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


class PromptedLLM(Labeller):
    """The classifier being explained. An answer that states no label is an error, and never a guess."""

    budget = 300
    """A search's calls for one row, unless the user sets them: each is a request."""

    def __init__(self, asked: Prompted, key: str | None = None) -> None:
        if not asked.prompt:
            refuse_numbered(asked.labels, f"Without {asked.role.option('_prompt')}, an LLM")
        if asked.url and key is None:
            typed = _KEYS.get().get(origin(asked.url), "" if asked.typed_key else None)
            key = key_for(asked.url, typed, asked.role)
        llm = load_llm(asked.model.removeprefix("llm:"), asked.url, key, asked.role)
        super().__init__(llm, asked.labels, prompt=asked.prompt)
        self.asked, self.reference, self._key = asked, str(asked), key
        self._warned: set[str] = set()

    def __reduce__(self) -> tuple[object, ...]:
        """It travels to a Ray worker as its name and its key, since a worker has another environment."""
        return PromptedLLM, (self.asked, self._key)

    @property
    def bare_labels(self) -> bool:
        return _BARE in self._warnings

    @property
    def batch_rows(self) -> int:
        """As many as the server takes at once, and as the cap still allows."""
        return max(1, min(self._llm.concurrency, CLASSIFIER_CAPS.get().room(1, 1)))

    def probabilities(self, examples: Sequence[Example]) -> Floats:
        if len(examples) > 1:  # A batch that stopped half-way would lose the answers that were paid for.
            CLASSIFIER_CAPS.get().require(len(examples))
            rows = [future.result() for future in [in_background(self._row, e) for e in examples]]
        else:
            rows = [self._row(example) for example in examples]
        # In the caller's thread, since a job collects the warnings of its own thread.
        for warning in sorted(self._warnings - self._warned):
            self._warned.add(warning)
            logger.warning(warning)
        return np.array(rows, np.float32)

    def _row(self, example: Example) -> Floats:
        chat = [Message("user", question(example, self.labels, self.asked.prompt, self.asked.role))]
        # The user's own prompt may ask for reasons before the label.
        longest = 512 if self.asked.prompt else 16 + max(map(guess_tokens, self.labels))
        sampling = Sampling(temperature=0, max_tokens=longest, logprobs=True, caps=CLASSIFIER_CAPS.get())
        try:
            if isinstance(self._llm, ScoresAnswers):
                return self._scored(self._llm, chat)
            label, answer = self._ask(example, chat, sampling)
        except ContextOverflow as error:
            raise NoLabel(f'The LLM cannot read "{example.joined:.120}". {error.template}') from None
        if label is None:
            said = f'"{answer.text:.120}"' if answer.status == OK else answer.status
            raise NoLabel(
                f'The LLM gave no label for "{example.joined:.120}". Its answer: {said}. Ask for one of '
                f"{listing(self.labels)} alone in {self.asked.role.option('_prompt')}, or leave that row out."
            )
        if (row := label_probabilities(answer.tokens, label, self.labels)) is not None:
            return row
        self._warnings.add(_BARE)
        return self._certain(label)

    def _scored(self, llm: ScoresAnswers, chat: Sequence[Message]) -> Floats:
        """Each label's probability as the start of the reply, in its usual spellings."""
        spelt = {s: i for i, x in enumerate(self.labels) for s in (x.lower(), x[:1].upper() + x[1:])}
        spelt |= {label: i for i, label in enumerate(self.labels)}
        each = np.exp(llm.log_probabilities(chat, list(spelt), CLASSIFIER_CAPS.get()))
        mass = np.bincount(list(spelt.values()), each) + 1e-300
        if mass.sum() < _LEAST_MASS:
            self._warnings.add(_FORCED)
        return np.asarray(mass / mass.sum(), np.float32)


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
    shown, folder = asked.model, Path(name).expanduser()
    if name and not asked.url and folder.is_dir():
        asked = replace(asked, model=f"{kind}:{folder.absolute()}")
    return Classifier(PromptedLLM(asked), shown) if kind == "llm" else _zero_shot(asked, shown)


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
    return Usage(*(round(count * times) for count in astuple(once)))


def without_settings(name: str) -> str:
    """A model's name for display: `llm:NAME` without its server, prompt and labels."""
    return name.partition("?")[0] if name.startswith(PROMPTED) else name


def is_served(classifier: Classifier) -> bool:
    return isinstance(classifier.model, PromptedLLM) and bool(classifier.model.asked.url)


def offline(classifier: Classifier) -> Classifier:
    """For an estimate, which may send nothing: in place of a server's LLM, one that guesses."""
    return Classifier(_Guesser(classifier.labels), classifier.name) if is_served(classifier) else classifier


@dataclass
class _Guesser:
    labels: tuple[str, ...]
    identity: str = "guesser"

    def probabilities(self, examples: Sequence[Example]) -> Floats:
        chosen = [len(example.joined) % len(self.labels) for example in examples]
        return np.eye(len(self.labels), dtype=np.float32)[chosen]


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
