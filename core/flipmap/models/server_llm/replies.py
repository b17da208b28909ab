"""Reading what servers send, which often is not what the API describes."""

import math
import re
from dataclasses import dataclass
from typing import Any

from flipmap.models.llm import CUT_OFF, EMPTY, REFUSED, Completion, Token, guess_tokens, through_stop
from flipmap.records import Usage

# Some chat templates open the block themselves, so only its end is in the answer.
_THOUGHTS = re.compile(r"\A.*</think>|<think>.*\Z", re.DOTALL)


@dataclass(frozen=True, slots=True)
class ServerAnswer:
    completions: tuple[Completion, ...]
    usage: Usage
    reasoned: bool = False
    prompt_tokens: int = 0
    """As the server counted them for this one request, if it did."""


def read_answer(body: Any, stop: str | None, prompt_tokens: int) -> ServerAnswer | None:
    """None unless the body has a choice that did not fail. Tokens that are not counted are guessed."""
    choices = [choice for choice in _list(body, "choices") if not _failed(choice)]
    if not choices:
        return None
    contents = [_content(choice) for choice in choices]
    completions = tuple(_completion(choice, stop) for choice in choices)
    read, shown = _count(body, "prompt_tokens"), _count(body, "completion_tokens")
    # Gemini counts its hidden reasoning in the total alone.
    written = max(shown, _count(body, "total_tokens") - read if read else 0)
    usage = Usage(0, 0, 1, read or prompt_tokens, written or sum(map(guess_tokens, contents)))
    reasoned = bool(
        written > shown > 0
        or any(c.status == CUT_OFF and not c.text for c in completions)
        or _get(body, "usage", "completion_tokens_details", "reasoning_tokens")
        or any(_get(part, "thinking") for c in choices for part in _list(c, "message", "content"))
        or any(_get(c, "message", "reasoning_content") or _get(c, "message", "reasoning") for c in choices)
        or any("think>" in content for content in contents)
    )
    return ServerAnswer(completions, usage, reasoned, prompt_tokens=read)


def inner_status(body: Any) -> int | None:
    """The HTTP status of an error that came inside a 200, as from OpenRouter. 500 if it names none."""
    for part in [body, *_list(body, "choices")]:
        if _failed(part):
            code = str(_get(part, "error", "code"))
            return int(code) if re.fullmatch(r"[45]\d\d", code) else 500
    return None


def complaint(body: Any) -> str | None:
    """The message of an error, wherever the server puts it."""
    found = [_get(part, "error", "message") for part in [body, *_list(body, "choices")]]
    return next((str(message) for message in [*found, _get(body, "message")] if message), None)


def _failed(part: Any) -> bool:
    return bool(_get(part, "error")) or _get(part, "finish_reason") == "error"


def _completion(choice: Any, stop: str | None) -> Completion:
    text = _THOUGHTS.sub("", _content(choice)).strip()
    refusal, reason = _get(choice, "message", "refusal"), _get(choice, "finish_reason")
    if refusal or reason == "content_filter":
        return Completion(_storable(str(refusal or text)), REFUSED)
    if stopped := through_stop(text, stop):
        return Completion(stopped)
    if reason == "length":
        return Completion(text, CUT_OFF, _tokens(choice))
    return Completion(text, tokens=_tokens(choice)) if text else Completion("", EMPTY)


def _tokens(choice: Any) -> tuple[Token, ...]:
    """None of them, unless the server gave a log-probability for each."""

    def read(entry: Any) -> tuple[str, float]:
        return str(entry["token"]), math.exp(min(entry["logprob"], 0))

    try:
        return tuple(
            Token(*read(e), [read(o) for o in _list(e, "top_logprobs") if o["token"] != e["token"]])
            for e in _list(choice, "logprobs", "content")
        )
    except (LookupError, TypeError):
        return ()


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


def _list(value: Any, *keys: str) -> list[Any]:
    found = _get(value, *keys)
    return found if isinstance(found, list) else []


def _get(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
