"""`refine`: an LLM drafts, the classifier answers, `search` finishes, and needless edits are undone."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from flipmap.generate.drafts import Drafter
from flipmap.generate.method import MethodInputs, answer
from flipmap.generate.search.draft import FLIP, Draft, ranked
from flipmap.generate.search.editor import Editor
from flipmap.generate.search.edits import is_short, passages
from flipmap.generate.search.meaning import change_meaning
from flipmap.generate.search.result import candidates, recorded
from flipmap.language import Change, apply, distance
from flipmap.models.classifier import Classifier
from flipmap.models.llm import PASSING_FAULTS, SERVER_FAILED
from flipmap.records import OK, Candidate, Counterfactual, Request, Usage

_PRUNED = 2
_SENTENCES = 4


@dataclass
class _Talk:
    """What the LLM was asked about one row, and what it answered."""

    prompts: list[str] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)


class Refine:
    def __init__(self, inputs: MethodInputs) -> None:
        self._inputs = inputs
        self._drafter = Drafter(inputs)

    def generate(self, requests: Iterable[Request]) -> Iterator[Counterfactual]:
        classifier = self._inputs.classifier
        return self._drafter.each(requests, lambda r: answer(r, "refine", classifier, self._attempt))

    def _attempt(self, request: Request, classifier: Classifier) -> Counterfactual:
        editor = Editor(request, classifier, self._inputs)
        talk = _Talk()
        ask = self._whole if is_short(request.text) else self._by_sentence
        texts = ask(editor, talk)
        margins = dict(zip(texts, editor.scorer.margins(texts), strict=True))
        flips = sorted((t for t in texts if margins[t] >= FLIP), key=lambda t: distance(request.text, t))
        if editor.settings.aim == "meaning":
            drafts = change_meaning(
                editor, flips[0] if flips else max(texts, key=margins.__getitem__, default=request.text)
            )
        else:
            drafts = self._smallest(editor, flips, max(texts, key=margins.__getitem__, default=None))
        result = recorded(editor, drafts)
        if not flips and any(c.status.startswith(PASSING_FAULTS) for c in talk.candidates):
            talk.notes.append(SERVER_FAILED)
        elif talk.candidates and all(c.target_probability is None for c in talk.candidates):
            talk.notes.append("The LLM gave no usable draft, so this is the work of search alone.")
        elif result.flipped and not flips:
            talk.notes.append("No draft of the LLM flipped the classifier, so search finished the edit.")
        shown = {candidate.text for candidate in result.candidates}
        return replace(
            result,
            candidates=(*result.candidates, *(c for c in talk.candidates if c.text not in shown)),
            prompt="\n\n---\n\n".join(talk.prompts),
            notes=tuple(dict.fromkeys([*talk.notes, *result.notes])),
            usage=talk.usage + result.usage,
        )

    def _smallest(self, editor: Editor, flips: list[str], closest: str | None) -> list[Draft]:
        original = editor.request.text
        drafts = [editor.pruned(text) for text in flips[: max(_PRUNED, editor.settings.alternatives)]]
        if not flips and closest:
            drafts = editor.smallest(closest)
        best = ranked(drafts)[:1]
        # A rewrite whose edits all lean on each other cannot be pruned. Starting afresh may give less.
        if not best or best[0].margin < FLIP or (best[0].distance > 2 and is_short(original)):
            drafts += editor.smallest(original)
        return ranked(drafts)

    def _whole(self, editor: Editor, talk: _Talk) -> list[str]:
        """Drafts of the whole field; if none flips, more after telling the LLM what the classifier said."""
        tries = self._ask(editor, talk)
        if tries and not any(c.label == editor.request.target for c in tries):
            tries += self._ask(
                editor, talk, feedback=sorted(tries, key=lambda c: c.target_probability or 0)[-2:]
            )
        return list(dict.fromkeys(c.text for c in tries))

    def _by_sentence(self, editor: Editor, talk: _Talk) -> list[str]:
        """Rewrites of the sentences that carry the prediction, one more at a time until the text flips."""
        scorer, original = editor.scorer, editor.request.text
        parts = [p for p in passages(original, short=False) if p.end <= len(original) - editor.limits.unread]
        without = scorer.margins([apply(original, [Change(p.start, p.end, "")]) for p in parts])
        carrying = sorted(zip(without, parts, strict=True), key=lambda pair: -pair[0])[:_SENTENCES]
        kept: list[Change] = []
        margin = scorer.margins([original])[0]
        for _, part in carrying:
            tail = len(original) - part.end
            tries = self._ask(editor, talk, span=(part.start, part.end))
            rewrites = [Change(part.start, part.end, c.text[part.start : len(c.text) - tail]) for c in tries]
            margins = scorer.margins([apply(original, [*kept, rewrite]) for rewrite in rewrites])
            if rewrites and max(margins) > margin:
                margin = max(margins)
                kept.append(rewrites[margins.index(margin)])
            if margin >= FLIP and editor.settings.aim == "smallest":
                break
        return [apply(original, kept)] if kept else []

    def _ask(
        self,
        editor: Editor,
        talk: _Talk,
        feedback: Sequence[Candidate] = (),
        span: tuple[int, int] | None = None,
    ) -> list[Candidate]:
        """The usable answers, scored. Edits that break the user's limits are undone first."""
        request = editor.request
        if not editor.budget.left:
            return []
        drafts = self._drafter.draft(request, n=editor.settings.samples, feedback=feedback, span=span)
        talk.prompts.append(drafts.prompt)
        talk.notes += drafts.notes
        talk.usage += drafts.usage
        texts = [
            text for text in dict.fromkeys(editor.legal_part(t) for t in drafts.texts) if text != request.text
        ]
        margins = editor.scorer.margins(texts)
        usable = candidates(editor, [t for t, m in zip(texts, margins, strict=True) if math.isfinite(m)])
        talk.candidates += [*usable, *(c for c in drafts.candidates if c.status != OK)]
        return usable
