"""New examples in the pattern of a DCC: from an LLM that has seen its same-label neighbours, or by edits."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from flipmap.catalog.datasets import example_at
from flipmap.errors import ContextOverflow, check_range
from flipmap.generate.method import MethodInputs, build_method
from flipmap.generate.prompts import CLOSE, OPEN
from flipmap.generate.turns import important_turns, window_for
from flipmap.language import Change, Span, apply, sentences, words
from flipmap.maps.view import MapView
from flipmap.models.classifier import Classifier
from flipmap.models.llm import LLM, Message, Sampling, guess_tokens
from flipmap.models.llms import load_llm
from flipmap.records import OK, Example, Field, Request
from flipmap.run_settings import Settings

PROMPT_NEIGHBORS = 4
_MOST_SUGGESTIONS, _MOST_EDITS = 50, 20
_SPARE_TOKENS, _MOST_TOKENS = 32, 768

_NLI_JOINERS = {"entailment": "Implication", "neutral": "Possibility", "contradiction": "Contradiction"}
_OTHER_JOINER = "Second text"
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


@dataclass(eq=False)
class Suggester:
    def suggest(
        self,
        view: MapView,
        row: int,
        *,
        n: int = 5,
        seed: int = 0,
        llm: str | None = None,
        llm_url: str | None = None,
        api_key: str | None = None,
        kinds: Sequence[str] | None = None,
        window: str = "auto",
    ) -> Suggestions:
        """Up to `n` new examples like this row, from an LLM that is shown its same-label neighbours.

        In the `window` sentence, they are this row with a new sentence in the place of its most telling one.
        With `kinds` of edit, or an empty list for all, `search` edits the row and no LLM is needed.
        """
        check_range("The number of suggestions", n, 1, _MOST_SUGGESTIONS)
        label, example = view.row(row)["label"], example_at(view.map.dataset, row)
        other, same = view.neighborhood.around(row, PROMPT_NEIGHBORS)
        if kinds is not None:
            settings = Settings(alternatives=min(n, _MOST_EDITS), kinds=tuple(kinds), seed=seed)
            inputs = MethodInputs(view.map.classifier(), settings, data=view.neighborhood.pool.dataset)
            example = example_at(view.map.dataset, row, inputs.classifier.columns)
            return suggest_edits(inputs, example, label, other["label"].tolist())
        shown = [example_at(view.neighborhood.pool.dataset, neighbor) for neighbor in same["row"]]
        ask = functools.partial(suggest, load_llm(llm, llm_url, api_key), label=label, n=n, seed=seed)
        field = max(example.fields, key=lambda field: len(example.get(field)))
        if window_for(Settings(llm_url=llm_url, window=window), example.get(field)) == "text":
            return ask(example, neighbors=shown)
        classifier = view.map.classifier() if view.map.record.model_labels else None
        part, *others = (_telling(classifier, each, field) for each in [example, *shown])
        cut = [each.with_field(field, other.text) for each, other in zip(shown, others, strict=True)]
        found = ask(example.with_field(field, part.text), neighbors=cut)
        whole = (
            new.with_field(field, apply(example.get(field), [Change(part.start, part.end, new.get(field))]))
            for new in found.examples
        )
        return replace(found, examples=tuple(whole))


def _telling(classifier: Classifier | None, example: Example, field: Field) -> Span:
    """The sentence that weighs most with the classifier. Without one that reads new texts, the first."""
    text, found = example.get(field), []
    if classifier and classifier.answers_new_texts:
        found = [turn.sentence for turn in important_turns(classifier, example, field, Settings())]
    return [*found, *sentences(text), Span(0, len(text), text, "sentence")][0]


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
    sampling = Sampling(
        n, max_tokens=min(2 * longest + _SPARE_TOKENS, _MOST_TOKENS), seed=seed, stop=CLOSE, start=OPEN
    )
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
    unit = "text" if examples[0].pair is None else "pair of texts"
    task = f'Each example below is a {unit} with the label "{label}".'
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
