"""One request to a server: its retries, and what each kind of failure means."""

import contextlib
import json
import os
import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, NoReturn

import openai

from flipmap.errors import ContextOverflow, LLMError, UsageError, logger
from flipmap.models.keys import OPENAI, Role, origin
from flipmap.models.llm import (
    BROKEN,
    REFUSED,
    TIMED_OUT,
    UNREACHABLE,
    Message,
    Sampling,
    guess_prompt_tokens,
)
from flipmap.models.server_llm.faults import RATE_LIMITED, REJECTED, Failed, is_overflow, retry_after
from flipmap.models.server_llm.gate import MOST_AHEAD, RequestGate, await_turn
from flipmap.models.server_llm.replies import ServerAnswer, complaint, inner_status, read_answer
from flipmap.models.threads import in_background

FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 300
_TRIES = {RATE_LIMITED: 8, TIMED_OUT: 2, UNREACHABLE: 3, BROKEN: 4}


class Connection:
    def __init__(self, url: str, key: str, role: Role) -> None:
        self.url, self.role = url, role
        self.concurrency = max(1, int(_setting("FLIPMAP_LLM_CONCURRENCY") or 16))
        self._timeout = _setting("FLIPMAP_LLM_TIMEOUT")
        self._key = key
        self._gate = RequestGate(self.concurrency)
        self._fatal: str | None = None
        # Given no key, the client would send OPENAI_API_KEY, to any address.
        self._client = openai.OpenAI(base_url=url, api_key=key or "none", max_retries=0)
        self._headers: dict[str, Any] = {"Authorization": f"Bearer {key}" if key else openai.omit}
        if origin(url) != OPENAI:
            custom = [
                line.split(":")[0].strip()
                for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
            ]
            private = {"OpenAI-Organization", "OpenAI-Project", *custom}
            self._headers |= {name: openai.omit for name in private if name.lower() != "authorization"}

    def models(self) -> list[str]:
        """The names that the server lists, if it lists any."""
        try:
            reply = self._client.models.with_raw_response.list(extra_headers=self._headers, timeout=10)
            return [str(model["id"]) for model in reply.http_response.json()["data"]]
        except openai.APIConnectionError:
            self._stop_unreachable()
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            self._stop_for_key(f"HTTP {error.status_code}")
        except (openai.APIError, ValueError, LookupError, TypeError):
            return []

    def ask(
        self, messages: Sequence[Message], options: dict[str, Any], sampling: Sampling, probe: bool = False
    ) -> ServerAnswer:
        """Raises `Failed` or `ContextOverflow` for this request, and `LLMError` for all that follow.

        A probe does not queue behind requests that hang, and gets one timeout.
        """
        failures = dict.fromkeys(_TRIES, 0)
        while True:
            try:
                with contextlib.nullcontext() if probe and not failures[RATE_LIMITED] else self._gate:
                    return self._send(messages, options, sampling)
            except Failed as failure:
                if failure.rejected or (probe and failure.kind == TIMED_OUT):
                    raise
                failures[failure.kind] += 1
                if failures[failure.kind] < _TRIES[failure.kind]:
                    time.sleep(FIRST_PAUSE * 2 ** (failures[failure.kind] - 1) * random.uniform(1, 1.5))
                elif failure.kind == RATE_LIMITED:
                    self.stop(f"keeps limiting the rate ({failure.detail}). Run it again later to go on.")
                else:
                    raise

    def stop(self, problem: str) -> NoReturn:
        """End the run. Requests that wait for their turn are then not sent."""
        self._fatal = self._fatal or f"The LLM server at {self.url} {problem}"
        raise LLMError(self._fatal) from None

    def stop_for(self, failure: Failed) -> NoReturn:
        if failure.kind == UNREACHABLE:
            self._stop_unreachable()
        if failure.kind == TIMED_OUT:
            self.stop("does not answer in time. Check it, or raise FLIPMAP_LLM_TIMEOUT (in seconds).")
        if failure.kind == REFUSED:
            self._stop_for_key(failure.detail)
        self.stop(f"fails every request ({failure}). Check {self.role.option()} and the server's log.")

    def _send(self, messages: Sequence[Message], options: dict[str, Any], sampling: Sampling) -> ServerAnswer:
        prompt = guess_prompt_tokens(messages)
        longest = options.get("max_tokens") or options.get("max_completion_tokens") or sampling.max_tokens
        reserved, used = prompt * 3 // 2 + options.get("n", 1) * longest, 0
        if self._fatal:
            raise LLMError(self._fatal)
        timeout = self._timeout or 60 + longest / 10

        def post(turns: Any) -> Any:
            return self._client.chat.completions.with_raw_response.create(
                messages=turns,
                extra_headers=self._headers,
                timeout=openai.Timeout(timeout * MOST_AHEAD, connect=5),
                **options,
            ).http_response

        sampling.caps.take(reserved)
        try:
            response = await_turn(self.url, in_background(post, list(map(asdict, messages))), timeout)
            body = _parsed(response.text)
            answer = read_answer(body, sampling.stop, prompt)
            if answer is None and (status := inner_status(body)):
                self._raise_for(status, response.text, response.headers)
            if answer is None:
                raise Failed(BROKEN, f"the reply is not a chat completion: {self._quote(response.text)}")
            used = answer.usage.prompt_tokens + answer.usage.completion_tokens
        except openai.APIStatusError as error:
            self._raise_for(error.status_code, error.response.text, error.response.headers)
        except openai.APIConnectionError as error:
            raise Failed(UNREACHABLE, self._quote(str(error.__cause__))) from None
        except TimeoutError:
            used = reserved  # The server may go on, and charge for it.
            self._gate.narrow(0)
            raise Failed(TIMED_OUT, "no answer in time") from None
        finally:
            sampling.caps.refund(reserved - used)
        self._gate.widen()
        return answer

    def _raise_for(self, status: int, body: str, headers: Mapping[str, str]) -> NoReturn:
        detail = f"HTTP {status}, {self._quote(str(complaint(_parsed(body)) or body))}"
        if status == 401:
            self._stop_for_key("HTTP 401")
        if status == 403:  # Of the key, or of this one input: a harmless prompt tells which.
            raise Failed(REFUSED, detail) from None
        if status == 402 or "insufficient_quota" in body:
            self.stop(f"says that the account has no credit left ({detail}). Add some, and run it again.")
        if status in (404, 405):
            advice = f"Check {self.role.option()}, and that {self.role.option('_url')} ends in /v1."
            self.stop(f"has no such model or path ({detail}). {advice}")
        if status != 429 and (status == 413 or is_overflow(body)):
            raise ContextOverflow(f"The prompt is too long for the LLM ({detail}).") from None
        if status not in (408, 409, 429) and status < 500:
            raise Failed(REJECTED, detail) from None
        pause = retry_after(headers)
        if pause > _LONGEST_PAUSE:
            self.stop(f"asks for a pause of {pause / 60:.0f} minutes ({detail}). Run it again then to go on.")
        if pause >= 5:
            logger.warning("The LLM server asks for a pause of %.0f s.", pause)
        if status == 429 or pause:
            self._gate.narrow(pause)
        raise Failed(RATE_LIMITED if status == 429 else BROKEN, detail) from None

    def _stop_unreachable(self) -> NoReturn:
        self.stop(f"cannot be reached. Check that it is running, and check {self.role.option('_url')}.")

    def _stop_for_key(self, detail: str) -> NoReturn:
        problem = "refused the API key" if self._key else "wants an API key"
        self.stop(
            f"{problem} ({detail}). Put a valid one in {self.role.variable}, or in the app's key field. "
            f"A key that was used with another server comes here only once {self.role.option('_url')} names "
            "this one. OPENAI_API_KEY is sent to OpenAI alone."
        )

    def _quote(self, text: str) -> str:
        """A server's words, fit for a message or a row's status. Some servers repeat the key."""
        return " ".join((text.replace(self._key, "[key]") if self._key else text).split())[:300]


def _parsed(text: str) -> Any:
    with contextlib.suppress(ValueError):
        return json.loads(text)


def _setting(name: str) -> float | None:
    if not (value := os.environ.get(name)):
        return None
    with contextlib.suppress(ValueError):
        if 0 < float(value) <= 86_400:
            return float(value)
    raise UsageError(f'{name} must be a number above 0, not "{value}".')
