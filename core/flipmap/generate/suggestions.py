"""New examples in the pattern of a DCC: from an LLM that has seen its same-label neighbours, or by edits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from flipmap.errors import ContextOverflow
from flipmap.generate.method import MethodInputs
from flipmap.generate.prompts import CLOSE, OPEN
from flipmap.generate.registry import build_method
from flipmap.language import words
from flipmap.models.llm import LLM, Message, Sampling, guess_tokens
from flipmap.records import OK, Example, Request

PROMPT_NEIGHBORS = 4

_NLI_JOINERS = {"entailment": "Implication", "neutral": "Possibility", "contradiction": "Contradiction"}
_OTHER_JOINER = "Second text"
_TASKS = {
    "single": 'Each example below is a text with the label "{label}".',
    "pair": 'Each example below is a pair of texts with the label "{label}".',
}
_REQUEST = (
    "Write one more example that has the same label for the same kind of reason, above all like the last "
    f"one, but about something else. Use the same format, and put it between {OPEN} and {CLOSE}."
)
_HEADING = re.compile(r"^\W*(?:example ?\d*|premise|(?:first )?text)\W*:[\s*]*|^\d+[.)]\s+", re.IGNORECASE)
_JOINERS = "|".join([*_NLI_JOINERS.values(), _OTHER_JOINER, "Hypothesis"])
_JOINT = re.compile(rf"[\s*]*\b({_JOINERS})\**:[\s*]*", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Suggestions:
    """`label` is the one that the examples are meant to have. `notes` say what was left out, and why."""

    examples: tuple[Example, ...]
    prompt: str
    notes: tuple[str, ...]
    label: str = ""


def suggest_edits(inputs: MethodInputs, row: Example, label: str, rivals: Sequence[str]) -> Suggestions:
    """Edits that cross the model's boundary: to the row's `label` if it is missed, and else to a rival."""
    original = inputs.classifier.verify(row)
    others = (rival for rival in rivals if rival in original.labels)
    target = label if original.label != label else next(others, None) or inputs.runner_up(row, original)
    request = Request(row, original, (target,), row.fields[-1])
    result = next(build_method(inputs).generate([request]))
    flips = [each.text for each in result.candidates if each.label == target][result.garbled :]
    note = f'The model answers "{target}" for each.' if flips else f'No natural edit leads to "{target}".'
    return Suggestions(tuple(map(request.edited, flips)), "", (note,), target)


def suggest(
    llm: LLM, row: Example, label: str, neighbors: Sequence[Example], *, n: int = 5, seed: int = 0
) -> Suggestions:
    """Up to `n` new examples. `neighbors` are the row's nearest with its label, the most similar first."""
    shown = [*reversed(neighbors[:PROMPT_NEIGHBORS]), row]
    longest = max(guess_tokens(example.joined) for example in shown)
    sampling = Sampling(n, max_tokens=min(2 * longest + 32, 768), seed=seed, stop=CLOSE, start=OPEN)
    for dropped in range(len(shown)):
        prompt = suggestion_prompt(shown[dropped:], label)
        try:
            reply = llm.complete([Message("user", prompt)], sampling)
            break
        except ContextOverflow:
            continue
    else:
        raise ContextOverflow("This row is too long for the LLM. Choose one with a longer context.")
    notes = [f"The prompt was too long for the LLM, so {dropped} neighbours were left out."] * bool(dropped)
    seen = {_wording(example) for example in shown}
    examples, failures = [], []
    for completion in reply.completions:
        example = _parse(completion.text, None if row.pair is None else _joiner(label))
        if completion.status != OK:
            failures.append(completion.status)
        elif example is None:
            failures.append("not in the format of the examples")
        elif _wording(example) in seen:
            failures.append("a copy")
        else:
            seen.add(_wording(example))
            examples.append(example)
    notes += [f"Dropped {failures.count(why)} of {n} answers: {why}." for why in dict.fromkeys(failures)]
    return Suggestions(tuple(examples), prompt, tuple(notes), label)


def suggestion_prompt(examples: Sequence[Example], label: str) -> str:
    """The examples come in increasing similarity, since an LLM follows the last ones most closely."""
    task = _TASKS["single" if examples[0].pair is None else "pair"].format(label=label)
    bodies = [e.text if e.pair is None else f"{e.text}\n{_joiner(label)}: {e.pair}" for e in examples]
    return "\n\n".join([f"{task} {_REQUEST}", *(f"{OPEN}{body}{CLOSE}" for body in bodies)])


def _joiner(label: str) -> str:
    return _NLI_JOINERS.get(label.casefold(), _OTHER_JOINER)


def _parse(answer: str, joiner: str | None) -> Example | None:
    body = answer.split(CLOSE)[0].split(OPEN)[-1].strip()
    body = _HEADING.sub("", _HEADING.sub("", body))
    if joiner is None:
        return Example(body) if words(body) else None
    text, *rest = _JOINT.split(body, maxsplit=2)
    if rest:
        # Under another label's word, the second text was written for that label.
        pair = rest[1].strip().split("\n")[0] if rest[0].capitalize() in (joiner, "Hypothesis") else ""
    else:
        text, _, pair = body.partition("\n")
    return Example(text.strip(), pair.strip()) if words(text) and words(pair) else None


def _wording(example: Example) -> tuple[str, ...]:
    """Case and punctuation do not make a copy new."""
    return tuple(word.text.casefold() for word in words(example.joined))
