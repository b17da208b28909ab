"""An LLM's marks for a text's grammar, fluency and cohesiveness."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from flipmap.errors import ContextOverflow
from flipmap.generate.metrics.summary import QUALITIES
from flipmap.generate.parallel import in_order
from flipmap.models.caps import Caps
from flipmap.models.llm import LLM, PASSING_FAULTS, Message, Sampling, guess_tokens, guess_usage
from flipmap.records import OK, Usage

PROMPT = """Rate the text between <text> and </text>. Judge how it is written, not what it says.

Grammar: is it free of mistakes?
Fluency: does it read as a person would write it?
Cohesiveness: do its parts fit together?

<text>{text}</text>

Give each a whole number from 1 (very poor) to 5 (excellent). Answer with these three lines and nothing else:
Grammar: N
Fluency: N
Cohesiveness: N"""
# Room for a reasoning model's thoughts. Others stop after the three lines.
_SAMPLING = Sampling(temperature=0.2, max_tokens=200)
_USUAL_MOVE = 0.5
_MARK = r"\W*?(?:score\W*?)?(?<!-)(\d+(?:\.\d+)?)(?!\d|\s*(?:-|to)\s*\d|\s*(?:/|out of)\s*(?!5\b)\d)"


def rate(llm: LLM, texts: Sequence[str], caps: Caps) -> Iterator[dict[str, float] | None]:
    """The three marks of each text: None where the answer is unusable, and empty where the server failed."""
    sampling = replace(_SAMPLING, caps=caps)

    def ask(text: str) -> dict[str, float] | None:
        try:
            answer = llm.complete([Message("user", PROMPT.format(text=text))], sampling).completions[0]
        except ContextOverflow:
            return None
        if answer.status.startswith(PASSING_FAULTS):
            return {}
        return read_marks(answer.text) if answer.status == OK else None

    def width(text: str) -> int:
        # Near a cap, texts go one by one, so that no answer that was paid for waits behind a refused one.
        return min(llm.concurrency, caps.room(1, 2 * (guess_tokens(PROMPT + text) + sampling.max_tokens)))

    return in_order(ask, texts, width)


def agree(then: Sequence[dict[str, float] | None], now: Sequence[dict[str, float] | None]) -> bool:
    """Whether these are the marks of one rater. They are sampled, so a few may move by a point."""
    both = [(old, new) for old, new in zip(then, now, strict=True) if old and new]
    moved = [abs(old[name] - new[name]) for old, new in both for name in QUALITIES]
    return sum(moved) <= _USUAL_MOVE * len(moved) if both else not any([*then, *now])


def rating_cost(texts: Sequence[str]) -> Usage:
    """Roughly what `rate` asks of an LLM that does not reason."""
    answer = "".join(f"{name}: 5\n" for name in QUALITIES)
    return guess_usage([PROMPT.format(text=text) for text in texts], guess_tokens(answer))


def read_marks(answer: str) -> dict[str, float] | None:
    """All three marks, if the answer gives each and on the scale that was asked for."""
    matches = {name: re.search(name + _MARK, answer, re.IGNORECASE) for name in QUALITIES}
    marks = {name: float(match[1]) for name, match in matches.items() if match and 1 <= float(match[1]) <= 5}
    return marks if len(marks) == len(QUALITIES) else None
