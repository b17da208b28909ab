"""Another model made to answer in the labels of the classifier being explained."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from flipmap.errors import ContextOverflow, ModelError, UsageError
from flipmap.models.caps import Caps
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.llm import LLM, Message, Sampling, guess_tokens, guess_usage
from flipmap.records import Example, Usage

_SPELLINGS = {"pos": "positive", "neg": "negative", "entails": "entailment", "contradicts": "contradiction"}
_NLI = {"entailment", "neutral", "contradiction"}


def canonical(label: str) -> str:
    plain = label.strip().lower().replace("_", " ")
    return _SPELLINGS.get(plain, plain)


def known_task(labels: Sequence[str], is_pair: bool) -> str | None:
    """`nli` or `sentiment`, the roles of the default classifiers, where the labels say so."""
    names = {canonical(label) for label in labels}
    if is_pair:
        return "nli" if names <= _NLI else None
    return "sentiment" if names == {"negative", "positive"} else None


def speaking(
    model: Classifier, labels: Sequence[str], is_pair: bool, hypotheses: Mapping[str, str] | None = None
) -> Classifier:
    """The model under the given label names if it has them all, perhaps in another order; else zero-shot."""
    ours = {canonical(label): label for label in labels}
    theirs = [canonical(label) for label in model.labels]
    if set(ours) <= set(theirs) and not hypotheses:
        return model.renamed([ours.get(name, name) for name in theirs])
    if "entailment" not in theirs:
        raise ModelError(
            f"{model.name} answers {', '.join(model.labels[:10])}, not {', '.join(labels[:10])}. "
            "Choose a classifier with the same labels, or an NLI model."
        )
    return Classifier(ZeroShot(model, labels, hypotheses or _hypotheses(labels, is_pair)), model.name)


class ZeroShot:
    """An NLI model, asked which label's hypothesis a text entails. Of two labels, one needs a hypothesis."""

    def __init__(self, nli: Classifier, labels: Sequence[str], hypotheses: Mapping[str, str]) -> None:
        given = {canonical(label): hypothesis for label, hypothesis in hypotheses.items()}
        self._hypotheses = {i: given[name] for i, name in enumerate(map(canonical, labels)) if name in given}
        if len(self._hypotheses) != len(given) or len(given) < len(labels) - (len(labels) == 2):
            raise UsageError(f"Give one hypothesis for each of these labels: {', '.join(labels)}.")
        names = [canonical(label) for label in nli.labels]
        self._nli, self._yes = nli, names.index("entailment")
        self._no = names.index("contradiction") if "contradiction" in names else 1 - self._yes
        self.labels, self.identity = tuple(labels), nli.identity
        # Few rows at a time, so that progress moves and a job can be cancelled.
        self.batch_rows = max(1, 16 // len(given))

    def probabilities(self, examples: Sequence[Example]) -> Floats:
        asked = [Example(e.joined, hypothesis) for e in examples for hypothesis in self._hypotheses.values()]
        answers = self._nli.probabilities(asked) + np.float32(1e-12)
        odds = np.ones((len(examples), len(self.labels)), np.float32)
        entailed = answers[:, self._yes] / answers[:, self._no]
        odds[:, list(self._hypotheses)] = entailed.reshape(len(examples), -1)
        return np.asarray(odds / odds.sum(1, keepdims=True))


class Labeller:
    """An LLM, asked for the label. An answer that names none, or several, gives each the same share."""

    batch_rows = 4

    def __init__(self, llm: LLM, labels: Sequence[str], caps: Caps | None = None) -> None:
        self._llm = llm
        self._sampling = Sampling(temperature=0, max_tokens=24, caps=caps or Caps())
        self.labels, self.identity = tuple(labels), llm.identity

    def probabilities(self, examples: Sequence[Example]) -> Floats:
        table = np.ones((len(examples), len(self.labels)), np.float32)
        for row, example in zip(table, examples, strict=True):
            if len(named := self._named(self._ask(example))) == 1:
                row[:] = [label in named for label in self.labels]
        return np.asarray(table / table.sum(1, keepdims=True))

    def _ask(self, example: Example) -> str:
        try:
            reply = self._llm.complete([Message("user", _question(example, self.labels))], self._sampling)
        except ContextOverflow:
            return ""
        return reply.completions[0].text

    def _named(self, answer: str) -> list[str]:
        said = canonical(answer)
        found = [x for x in self.labels if re.search(rf"(?<!\w){re.escape(canonical(x))}(?!\w)", said)]
        # "not spam" also holds "spam".
        return [x for x in found if not any(x != y and canonical(x) in canonical(y) for y in found)]


def labelling_cost(examples: Sequence[Example], labels: Sequence[str]) -> Usage:
    """Roughly what a `Labeller` asks of its LLM."""
    return guess_usage([_question(e, labels) for e in examples], max(map(guess_tokens, labels)))


def _question(example: Example, labels: Sequence[str]) -> str:
    if example.pair is None:
        shown = f"Text: {example.text}\n\nWhich label fits the text?"
    else:
        shown = (
            f"First text: {example.text}\nSecond text: {example.pair}\n\n"
            "Which label fits the second text, given the first?"
        )
    return f"{shown} Reply with exactly one of these and nothing else: {', '.join(labels)}."


def _hypotheses(labels: Sequence[str], is_pair: bool) -> dict[str, str]:
    if known_task(labels, is_pair) == "sentiment":
        return {"positive": "The reviewer liked it."}
    if any(re.fullmatch(r"(label )?-?\d+", canonical(label)) for label in labels):
        raise UsageError(
            f"An NLI model cannot tell what the labels {', '.join(labels[:5])} mean. "
            "Name them with --label-names."
        )
    return {label: f"This text is about {canonical(label)}." for label in labels}
