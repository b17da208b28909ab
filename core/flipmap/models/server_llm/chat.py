"""The server back end: it learns which parameters a server takes, and gets `n` answers from any."""

import functools
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from flipmap.errors import ContextOverflow, UsageError, logger
from flipmap.models.keys import Role
from flipmap.models.llm import CUT_OFF, Completion, Message, Reply, Sampling
from flipmap.models.server_llm.connection import Connection
from flipmap.models.server_llm.faults import REJECTED, Failed
from flipmap.models.server_llm.replies import ServerAnswer
from flipmap.models.threads import in_background
from flipmap.records import Usage

_PREAMBLE_TOKENS = 64
_REASONING_TOKENS = 4096
_SMALLEST_CONTEXT = 500
_NEARLY_TWICE = 1.8
_HARMLESS = (Message("user", "Answer with the word yes."),)
_PARAMETERS = {
    "max_tokens": r"\bmax_tokens\b",
    "max_completion_tokens": r"\bmax_completion_tokens\b",
    "temperature": r"\btemperature\b",
    "seed": r"\b(random_)?seed\b",
    "top_logprobs": r"\btop_logprobs\b",
    "logprobs": r"(?i)log.?prob",
    "response_format": r"(?i)response.format|json.schema",
    "n": r"(?<!\\)\bn(_cmpl)?\b|\bchoices?\b|\bcandidate",
}


class ServerLLM:
    """`stop` is applied here and never sent: some models reject it, and others would stop in mid-thought."""

    def __init__(self, name: str | None, url: str, key: str, identity: str, role: Role) -> None:
        self.identity = identity
        self._name = name
        self._connection = Connection(url, key, role)
        self.concurrency = self._connection.concurrency
        self._refused: set[str] = set()
        self._reasons = False
        self._bytes_read_whole = 0

    def complete(self, messages: Sequence[Message], sampling: Sampling) -> Reply:
        def ask(index: int) -> ServerAnswer:
            """For all the samples, or after that for one alone."""
            asked = replace(sampling, n=1, seed=sampling.seed + index) if index else sampling
            try:
                return (self._ask if index else self._ask_whole)(messages, asked)
            except Failed as failure:
                return ServerAnswer((Completion("", str(failure)),) * asked.n, Usage(llm_requests=1))

        # Ollama ignores n, so count what came back and ask again.
        first = ask(0)
        more = [in_background(ask, index) for index in range(len(first.completions), sampling.n)]
        answers = [first, *(future.result() for future in more)]
        completions = [completion for answer in answers for completion in answer.completions]
        return Reply(tuple(completions[: sampling.n]), sum((answer.usage for answer in answers), Usage()))

    @functools.cached_property
    def _model(self) -> str:
        names = [self._name] if self._name else self._connection.models()
        if len(names) != 1:
            url, role = self._connection.url, self._connection.role
            if listed := ", ".join(names[:20]):
                raise UsageError(
                    f"Name the model of the server at {url} with {role.option()}. It has: {listed}."
                )
            raise UsageError(
                f"The server at {url} gives no list of models. Check that {role.option('_url')} ends in /v1. "
                f"If it is right, name the model with {role.option()}."
            )
        return names[0]

    def _ask_whole(self, messages: Sequence[Message], sampling: Sampling) -> ServerAnswer:
        """Ollama cuts a long prompt without a word. Only its count of the prompt's tokens shows that.

        A fair count depends on the script and the tokenizer, so it is tested with a prompt twice as
        long. A server that cuts gives the same count again.
        """
        answer, text = self._ask(messages, sampling), " ".join(message.content for message in messages)
        read, size = answer.prompt_tokens, len(text.encode(errors="replace"))
        if not _SMALLEST_CONTEXT < read < size or size <= self._bytes_read_whole:
            return answer
        again = ServerAnswer((), Usage())
        is_cut = read < len(text.split())  # No tokenizer gives fewer tokens than there are words.
        if not is_cut:
            longer = [*messages[:-1], Message("user", f"{text} {messages[-1].content}")]
            brief = Sampling(max_tokens=1, caps=sampling.caps)
            with suppress(ContextOverflow, Failed):
                again = self._connection.ask(longer, self._options(brief), brief)
        if is_cut or again.prompt_tokens == read:
            raise ContextOverflow("The server read only a part of the prompt. Give it a longer context.")
        # It has room to spare, or it refuses a long prompt and so cuts none.
        if again.prompt_tokens > _NEARLY_TWICE * read or not again.completions:
            self._bytes_read_whole = size
        return replace(answer, usage=answer.usage + again.usage)

    def _ask(self, messages: Sequence[Message], sampling: Sampling) -> ServerAnswer:
        """One reply. `Failed` means that the server works, but not for this prompt."""
        spent, doubted = Usage(), False
        while True:
            thinking, options = self._reasons, self._options(sampling)
            try:
                answer = self._connection.ask(messages, options, sampling)
            except ContextOverflow:
                if not thinking or "max_tokens" not in options:
                    raise
                # The room for thoughts may be what overflows: let the server give what it has.
                self._refused |= {"max_tokens", "max_completion_tokens"}
                continue
            except Failed as failure:
                if self._learn(failure, options, messages) or self._probe(options, sampling):
                    continue
                if failure.rejected or doubted:
                    raise
                doubted = True  # The server may have been down until just before the probe.
                continue
            self._reasons |= answer.reasoned
            spent += answer.usage
            if thinking or not answer.reasoned or all(c.status != CUT_OFF for c in answer.completions):
                return replace(answer, usage=spent)

    def _options(self, sampling: Sampling) -> dict[str, Any]:
        length = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        options = {
            "model": self._model,
            "temperature": sampling.temperature,
            "seed": sampling.seed % 2**31,
            length: sampling.max_tokens + (_REASONING_TOKENS if self._reasons else _PREAMBLE_TOKENS),
            **({"n": sampling.n} if sampling.n > 1 else {}),
            **({"response_format": _one_of(sampling.choices)} if sampling.choices else {}),
        }
        options = {name: value for name, value in options.items() if name not in self._refused}
        if sampling.logprobs and "logprobs" not in self._refused:
            # OpenAI gives up to 20, and some others up to 5.
            options |= {"logprobs": True, "top_logprobs": 5 if "top_logprobs" in self._refused else 20}
        return options

    def _learn(self, failure: Failed, options: dict[str, Any], messages: Sequence[Message]) -> bool:
        """Stop sending the first parameter that a complaint names, unless it may be quoting the prompt."""
        named = {
            found.start(): name
            for name, pattern in _PARAMETERS.items()
            if name in options
            and (found := re.search(pattern, failure.detail))
            and not any(re.search(pattern, message.content) for message in messages)
        }
        if failure.kind != REJECTED or not named:
            return False
        name = named[min(named)]
        if name == "top_logprobs" and options[name] == 5:
            name = "logprobs"
        if name == "temperature" and name not in self._refused:
            logger.warning("The LLM takes no temperature, so it uses its own.")
        self._reasons |= name == "max_tokens" and "max_completion_tokens" in failure.detail
        self._refused.add(name)
        return True

    def _probe(self, options: dict[str, Any], sampling: Sampling) -> bool:
        """Find where a fault lies: True if in a parameter, which is then dropped; False if in the prompt.

        If it lies in the server, the run stops, and does not fail its rows one by one.
        """

        def fault(options: dict[str, Any]) -> Failed | None:
            try:
                self._connection.ask(_HARMLESS, options, sampling, probe=True)
            except Failed as failure:
                return failure
            return None

        failure = fault(options)
        if failure is None:
            return False
        if self._learn(failure, options, _HARMLESS):
            return True
        extras = options.keys() & ({"response_format"} & options.keys() or {"n", "logprobs", "top_logprobs"})
        if not extras or not failure.answered or fault({k: options[k] for k in options.keys() - extras}):
            self._connection.stop_for(failure)
        if not fault(options):
            return False
        self._refused |= extras
        return True


def _one_of(labels: Sequence[str]) -> dict[str, Any]:
    label = {"label": {"type": "string", "enum": list(labels)}}
    schema = {"type": "object", "properties": label, "required": ["label"], "additionalProperties": False}
    return {"type": "json_schema", "json_schema": {"name": "label", "strict": True, "schema": schema}}
