"""Reading what servers send, which often is not what the API describes. A missing part is read as None."""

import math
import re
from dataclasses import dataclass
from typing import Any

from jmespath import search

from flipmap.models.llm import CUT_OFF, EMPTY, REFUSED, Completion, Token, guess_tokens, through_stop
from flipmap.records import Usage

# Some chat templates open the block themselves, so only its end is in the answer.
_THOUGHTS = re.compile(r"\A.*</think>|<think>.*\Z", re.DOTALL)
_FAILED = "(error || finish_reason == 'error')"
_SHOWN_REASONING = """
    choices[?message.reasoning_content || message.reasoning || message.content[?thinking]]
    || usage.completion_tokens_details.reasoning_tokens
    """


@dataclass(frozen=True, slots=True)
class ServerAnswer:
    completions: tuple[Completion, ...]
    usage: Usage
    reasoned: bool = False
    prompt_tokens: int = 0
    """As the server counted them for this one request, if it did."""


def read_answer(body: Any, stop: str | None, prompt_tokens: int) -> ServerAnswer | None:
    """None unless the body has a choice that did not fail. Tokens that are not counted are guessed."""
    listed = search("type(choices) == 'array' && choices", body) or ()
    if not (choices := [choice for choice in listed if not search(_FAILED, choice)]):
        return None
    contents = list(map(_content, choices))
    completions = tuple(_completion(choice, stop) for choice in choices)
    read, shown, total = (_count(body, kind) for kind in ("prompt", "completion", "total"))
    written = max(shown, total - read if read else 0)  # Gemini counts its reasoning in the total alone.
    usage = Usage(
        llm_requests=1,
        prompt_tokens=read or prompt_tokens,
        completion_tokens=written or sum(map(guess_tokens, contents)),
    )
    reasoned = bool(
        written > shown > 0
        or Completion("", CUT_OFF) in completions
        or search(_SHOWN_REASONING, body)
        or "think>" in "".join(contents)
    )
    return ServerAnswer(completions, usage, reasoned, prompt_tokens=read)


def inner_status(body: Any) -> int | None:
    """The HTTP status of an error that came inside a 200, as from OpenRouter. 500 if it names none."""
    if not (failed := search(f"[@, choices][] | [?{_FAILED}]", body)):
        return None
    code = str(search("error.code", failed[0]))
    return int(code) if re.fullmatch(r"[45]\d\d", code) else 500


def complaint(body: Any) -> Any:
    """The message of an error, wherever the server puts it."""
    return search("error.message || (choices[].error.message)[0] || message", body)


def _completion(choice: Any, stop: str | None) -> Completion:
    text = _THOUGHTS.sub("", _content(choice)).strip()
    refusal, reason = search("message.refusal", choice), search("finish_reason", choice)
    if refusal or reason == "content_filter":
        return Completion(_storable(refusal or text), REFUSED)
    if stopped := through_stop(text, stop):
        return Completion(stopped)
    if reason == "length":
        return Completion(text, CUT_OFF, _tokens(choice) if text else ())
    return Completion(text, tokens=_tokens(choice)) if text else Completion("", EMPTY)


def _tokens(choice: Any) -> tuple[Token, ...]:
    """None of them, unless the server gave a log-probability for each."""

    def read(entry: Any) -> tuple[str, float]:
        return str(entry["token"]), math.exp(min(entry["logprob"], 0))

    try:
        return tuple(
            Token(*read(e), [read(o) for o in e.get("top_logprobs") or () if o["token"] != e["token"]])
            for e in choice["logprobs"]["content"]
        )
    except (LookupError, TypeError):
        return ()


def _content(choice: Any) -> str:
    """It is a string, or a list of parts."""
    parts = search("[message.content, message.content[].text][] | [?type(@) == 'string']", choice)
    return _storable("".join(parts or ()))


def _storable(text: object) -> str:
    """JSON can carry half of a surrogate pair, which no tokenizer or database takes."""
    return str(text).encode(errors="replace").decode()


def _count(body: Any, kind: str) -> int:
    value = search(f"usage.{kind}_tokens", body)
    return value if isinstance(value, int) and value > 0 else 0
