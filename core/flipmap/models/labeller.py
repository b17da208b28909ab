"""An LLM asked for a text's label, as a judge, and as the base of the classifier `llm:NAME`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from flipmap.errors import ContextOverflow, LLMError, ModelError, UsageError
from flipmap.models.abilities import Floats
from flipmap.models.caps import Caps
from flipmap.models.fingerprint import fingerprint
from flipmap.models.keys import Role
from flipmap.models.label_answers import stated_label
from flipmap.models.llm import (
    CUT_OFF,
    LLM,
    PASSING_FAULTS,
    Completion,
    Message,
    Sampling,
    ScoresAnswers,
    guess_tokens,
    guess_usage,
)
from flipmap.records import OK, Example, Usage

_REPLY = "Reply with exactly one of these and nothing else: {labels}."
_SINGLE = f"Text: {{text}}\n\nWhich label fits the text? {_REPLY}"
_PAIR = (
    "First text: {text}\nSecond text: {pair}\n\n"
    f"Which label fits the second text, given the first? {_REPLY}"
)
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_REMINDED = (
    "For some texts the LLM stated no label until it was asked again and made to choose one. "
    "Ask for the label alone in its prompt, or use a larger LLM."
)


class NoLabel(ModelError):
    """The LLM that is the classifier gave no label for one text."""

    kind = "no_label"


class Unanswered(LLMError):
    """The server failed on one text, and may not do so again."""

    kind = "unanswered"


class Labeller:
    """A judge. Where the LLM states no label, each gets the same share: no opinion."""

    def __init__(
        self, llm: LLM, labels: Sequence[str], caps: Caps | None = None, prompt: str | None = None
    ) -> None:
        self._llm, self._caps = llm, caps or Caps()
        self._warnings: set[str] = set()
        self.labels, self.source = tuple(labels), llm.identity
        self.is_fingerprinted = isinstance(llm, ScoresAnswers)  # Only an LLM in this process does that.
        self.identity = f"{self.source} asked {fingerprint(self.labels, prompt, _SINGLE, _PAIR)}"

    @property
    def batch_rows(self) -> int:
        """A cap can fall on any request, and must lose no answer."""
        return 1

    def probabilities(self, examples: Sequence[Example]) -> Floats:
        return np.array([self._row(example) for example in examples], np.float32)

    def _row(self, example: Example) -> Floats:
        chat, label = [Message("user", question(example, self.labels))], None
        with suppress(ContextOverflow):
            label, _ = self._ask(example, chat, Sampling(temperature=0, max_tokens=24, caps=self._caps))
        return self._certain(label)

    def _ask(
        self, example: Example, chat: Sequence[Message], sampling: Sampling
    ) -> tuple[str | None, Completion]:
        """The stated label and its answer. An answer that states none is followed by a forced choice."""
        answer = self._llm.complete(chat, sampling).completions[0]
        if answer.status.startswith(PASSING_FAULTS):
            raise Unanswered(f"The LLM server failed on one text ({answer.status}). Run it again to go on.")
        if answer.status not in (OK, CUT_OFF) or not (said := answer.text):
            return None, answer
        for text in map(example.get, example.fields):  # What it merely repeats is not its own word.
            if len(text) > max(map(len, self.labels)) + 2:
                said = said.replace(text, " ")
        label = stated_label(said, self.labels, whole=answer.status == OK)
        if label is not None or sampling.choices:
            return label, answer
        reminder = Message("user", _REPLY.format(labels=", ".join(self.labels)))
        chat = [*chat, Message("assistant", answer.text), reminder]
        self._warnings.add(_REMINDED)
        return self._ask(example, chat, replace(sampling, choices=self.labels))

    def _certain(self, label: str | None) -> Floats:
        row = np.array([label in (own, None) for own in self.labels], np.float32)
        return np.asarray(row / row.sum())


def question(
    example: Example, labels: Sequence[str], prompt: str | None = None, role: Role = Role.MODEL
) -> str:
    """A prompt with `{text}` is the whole question. Any other goes before ours, as instructions."""
    template = _SINGLE if example.pair is None else _PAIR
    if prompt:
        template = prompt if "{text}" in prompt else f"{prompt.rstrip()}\n\n{template}"
    values = {"text": example.text, "pair": example.pair, "labels": ", ".join(labels)}
    used = {"labels", *_PLACEHOLDER.findall(template)}
    if wrong := used ^ {name for name, value in values.items() if value is not None}:
        problem = "cannot have" if min(wrong) in used else "must have"
        raise UsageError(
            f"{role.option('_prompt')} {problem} {{{min(wrong)}}}. Its placeholders are {{text}}, "
            "{labels}, and {pair} where the rows are pairs of texts."
        )
    return _PLACEHOLDER.sub(lambda match: str(values[match[1]]), template)


def labelling_cost(examples: Sequence[Example], labels: Sequence[str], prompt: str | None = None) -> Usage:
    """Roughly what it costs to ask for each example's label once."""
    return guess_usage([question(e, labels, prompt) for e in examples], max(map(guess_tokens, labels)))
