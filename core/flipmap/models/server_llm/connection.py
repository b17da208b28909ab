"""One request to a server: its retries, and what each kind of failure means."""

import contextlib
import os
import random
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NoReturn

import httpx2
import jmespath

from flipmap.errors import ContextOverflow, LLMError, UsageError, logger
from flipmap.models.keys import Role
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
        self._fatal = ""
        self._client = httpx2.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            follow_redirects=True,  # To another origin, it leaves the key out.
            limits=httpx2.Limits(),  # None: the gate sets the limit.
        )

    def models(self) -> list[str]:
        """The names that the server lists, if it lists any."""
        try:
            response = self._client.get("models", timeout=10)
        except httpx2.HTTPError:
            self._stop_unreachable()
        if response.status_code in (401, 403):
            self._stop_for_key(f"HTTP {response.status_code}")
        return jmespath.search("data[].to_string(id)", _parsed(response)) or []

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
        waits = httpx2.Timeout(timeout * MOST_AHEAD, connect=5)

        def post(request: dict[str, Any]) -> httpx2.Response:
            return self._client.post("chat/completions", json=request, timeout=waits)

        sampling.caps.take(reserved)
        try:
            sent = in_background(post, {"messages": list(map(asdict, messages)), **options})
            response = await_turn(self.url, sent, timeout)
            if response.is_error or not (answer := read_answer(_parsed(response), sampling.stop, prompt)):
                self._raise_for(response)
            used = answer.usage.prompt_tokens + answer.usage.completion_tokens
        except httpx2.HTTPError as error:
            raise Failed(UNREACHABLE, self._quote(str(error))) from None
        except TimeoutError:
            used = reserved  # The server may go on, and charge for it.
            self._gate.narrow(0)
            raise Failed(TIMED_OUT, "no answer in time") from None
        finally:
            sampling.caps.refund(reserved - used)
        self._gate.widen()
        return answer

    def _raise_for(self, response: httpx2.Response) -> NoReturn:
        body = response.text
        if not (status := response.status_code if response.is_error else inner_status(_parsed(response))):
            raise Failed(BROKEN, f"the reply is not a chat completion: {self._quote(body)}")
        detail = f"HTTP {status}, {self._quote(str(complaint(_parsed(response)) or body))}"
        if status == 401:
            self._stop_for_key("HTTP 401")
        if status == 403:  # Of the key, or of this one input: a harmless prompt tells which.
            raise Failed(REFUSED, detail)
        if status == 402 or "insufficient_quota" in body:
            self.stop(f"says that the account has no credit left ({detail}). Add some, and run it again.")
        if status in (404, 405):
            advice = f"Check {self.role.option()}, and that {self.role.option('_url')} ends in /v1."
            self.stop(f"has no such model or path ({detail}). {advice}")
        if status != 429 and (status == 413 or is_overflow(body)):
            raise ContextOverflow(f"The prompt is too long for the LLM ({detail}).")
        if status not in (408, 409, 429) and status < 500:
            raise Failed(REJECTED, detail)
        pause = retry_after(response.headers)
        if pause > _LONGEST_PAUSE:
            self.stop(f"asks for a pause of {pause / 60:.0f} minutes ({detail}). Run it again then to go on.")
        if pause >= 5:
            logger.warning("The LLM server asks for a pause of %.0f s.", pause)
        if status == 429 or pause:
            self._gate.narrow(pause)
        raise Failed(RATE_LIMITED if status == 429 else BROKEN, detail)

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


def _parsed(response: httpx2.Response) -> Any:
    with contextlib.suppress(ValueError):
        return response.json()


def _setting(name: str) -> float:
    """0 where it is not set."""
    if not (value := os.environ.get(name)):
        return 0
    with contextlib.suppress(ValueError):
        if 0 < float(value) <= 86_400:
            return float(value)
    raise UsageError(f'{name} must be a number above 0, not "{value}".')
