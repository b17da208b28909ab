"""Reading what servers send, which often is not what the API describes."""

import re
from dataclasses import dataclass
from typing import Any

from flipmap.models.llm import CUT_OFF, EMPTY, REFUSED, Completion, guess_tokens, through_stop
from flipmap.records import Usage

# Some chat templates open the block themselves, so only its end is in the answer.
_THOUGHTS = re.compile(r"\A.*</think>|<think>.*\Z", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Answer:
    completions: tuple[Completion, ...]
    usage: Usage
    reasoned: bool = False


def read_answer(body: Any, stop: str | None, prompt_tokens: int) -> Answer | None:
    """None unless the body has choices. Tokens are guessed where the server does not count them."""
    choices = _get(body, "choices")
    if not isinstance(choices, list) or not choices:
        return None
    contents = [_content(choice) for choice in choices]
    usage = Usage(
        llm_requests=1,
        prompt_tokens=_count(body, "prompt_tokens") or prompt_tokens,
        completion_tokens=_count(body, "completion_tokens") or sum(map(guess_tokens, contents)),
    )
    reasoned = bool(
        _get(body, "usage", "completion_tokens_details", "reasoning_tokens")
        or any(_get(c, "message", "reasoning_content") or _get(c, "message", "reasoning") for c in choices)
        or any("think>" in content for content in contents)
    )
    return Answer(tuple(_completion(choice, stop) for choice in choices), usage, reasoned)


def _completion(choice: Any, stop: str | None) -> Completion:
    text = _THOUGHTS.sub("", _content(choice)).strip()
    refusal, reason = _get(choice, "message", "refusal"), _get(choice, "finish_reason")
    if refusal or reason == "content_filter":
        return Completion(_storable(str(refusal or text)), REFUSED)
    if stopped := through_stop(text, stop):
        return Completion(stopped)
    if reason == "length":
        return Completion(text, CUT_OFF)
    return Completion(text) if text else Completion("", EMPTY)


def _content(choice: Any) -> str:
    content = _get(choice, "message", "content")
    if isinstance(content, list):
        content = "".join(str(_get(part, "text") or "") for part in content)
    return _storable(content) if isinstance(content, str) else ""


def _storable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which no tokenizer or database takes."""
    return text.encode(errors="replace").decode()


def _count(body: Any, name: str) -> int:
    value = _get(body, "usage", name)
    return value if isinstance(value, int) and value > 0 else 0


def _get(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
