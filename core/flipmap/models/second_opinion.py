"""Another model made to answer in the labels of the classifier being explained."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from more_itertools import chunked

from flipmap.errors import OPTION, ModelError, UsageError
from flipmap.models.abilities import Tokenized
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.fingerprint import fingerprint
from flipmap.records import Example

_SPELLINGS = {"pos": "positive", "neg": "negative", "entails": "entailment", "contradicts": "contradiction"}
_NLI = {"entailment", "neutral", "contradiction"}
_PAIRS_AT_ONCE = 16


def canonical(label: str) -> str:
    plain = label.strip().lower().replace("_", " ")
    return _SPELLINGS.get(plain, plain)


def known_task(labels: Sequence[str], is_pair: bool) -> str | None:
    """`nli` or `sentiment`, the roles of the default classifiers, where the labels say so."""
    names = {canonical(label) for label in labels}
    if is_pair:
        return "nli" if names <= _NLI else None
    return "sentiment" if names == {"negative", "positive"} else None


def source(classifier: Classifier) -> str:
    """The identity of the model that answers, whatever labels and prompt it was given."""
    return str(getattr(classifier.model, "source", classifier.identity))


def refuse_numbered(labels: Sequence[str], who: str) -> None:
    if any(re.fullmatch(r"(label )?-?\d+", canonical(label)) for label in labels):
        raise UsageError(
            f"{who} cannot tell what the labels {', '.join(labels[:5])} mean. "
            f"Name them with {OPTION.label_names}."
        )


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

    reference: str | None = None
    """Set where it is the classifier being explained: the M that loads it again."""

    def __init__(self, nli: Classifier, labels: Sequence[str], hypotheses: Mapping[str, str]) -> None:
        given = {canonical(label): hypothesis for label, hypothesis in hypotheses.items()}
        self._hypotheses = {i: given[name] for i, name in enumerate(map(canonical, labels)) if name in given}
        if len(self._hypotheses) != len(given) or len(given) < len(labels) - (len(labels) == 2):
            raise UsageError(
                f"Give one hypothesis for each of these labels: {', '.join(labels)}.", option="hypothesis"
            )
        names = [canonical(label) for label in nli.labels]
        self._nli, self._yes = nli, names.index("entailment")
        self._no = names.index("contradiction") if "contradiction" in names else 1 - self._yes
        self.labels, self.source = tuple(labels), nli.identity
        self.is_fingerprinted = nli.can(Tokenized)
        self.identity = f"{self.source} asked {fingerprint(self.labels, self._hypotheses)}"
        # Few rows at a time, so that progress moves and a job can be cancelled.
        self.batch_rows = max(1, _PAIRS_AT_ONCE // len(given))
        self._logits: Callable[..., Any] | None = None

    def follow_pipeline(self, reference: str) -> None:
        """As the classifier, compare the labels' entailment logits, as transformers' pipeline does.

        A judge or a guide compares odds of entailment against contradiction, and so does a lone hypothesis.
        """
        self.reference = reference
        if len(self._hypotheses) == len(self.labels):
            self._logits = getattr(self._nli.model, "logits_and_vectors", None)
            self.identity += " by logits"

    def probabilities(self, examples: Sequence[Example]) -> Floats:
        from scipy.special import softmax

        asked = [Example(e.joined, hypothesis) for e in examples for hypothesis in self._hypotheses.values()]
        if self._logits:
            with self._nli.lock:
                logits = np.concatenate([self._logits(part)[0] for part in chunked(asked, _PAIRS_AT_ONCE)])
            support = logits[:, self._yes]
        else:
            logits = np.log(self._nli.probabilities(asked) + 1e-12)
            support = logits[:, self._yes] - logits[:, self._no]
        table = np.zeros((len(examples), len(self.labels)), np.float32)
        table[:, list(self._hypotheses)] = support.reshape(len(examples), -1)
        return np.asarray(softmax(table, 1))

    def truncated(self, examples: Sequence[Example]) -> list[bool]:
        longest = max(self._hypotheses.values(), key=len)
        return self._nli.truncated([Example(example.joined, longest) for example in examples])


def _hypotheses(labels: Sequence[str], is_pair: bool) -> dict[str, str]:
    if known_task(labels, is_pair) == "sentiment":
        return {"positive": "The reviewer liked it."}
    refuse_numbered(labels, "An NLI model")
    return {label: f"This text is about {canonical(label)}." for label in labels}
