"""`refine`: an LLM drafts, the classifier answers, `search` finishes, and needless edits are undone."""

from collections.abc import Sequence
from dataclasses import replace

from flipmap.generate.drafts import Drafter, Drafts
from flipmap.generate.search.draft import FLIP, Draft, ranked
from flipmap.generate.search.editor import Editor
from flipmap.generate.search.edits import is_short
from flipmap.generate.search.meaning import change_meaning
from flipmap.generate.search.result import candidates, recorded
from flipmap.language import Change, apply, distance
from flipmap.models.classifier import Classifier
from flipmap.models.llm import PASSING_FAULTS, SERVER_FAILED
from flipmap.records import OK, Candidate, Counterfactual, Request

_PRUNED = 2
_SENTENCES = 4


class Refine(Drafter):
    def attempt(self, request: Request, classifier: Classifier) -> Counterfactual:
        editor = Editor(request, classifier, self.inputs)
        talk: list[Drafts] = []  # What the LLM was asked about this row, and what it answered.
        ask = self._whole if is_short(request.text) else self._by_sentence
        margins = editor.scorer.scored(ask(editor, talk))
        flips = sorted((t for t in margins if margins[t] >= FLIP), key=lambda t: distance(request.text, t))
        closest = max(margins, key=margins.__getitem__, default=None)
        if self.settings.aim == "meaning":
            result = recorded(editor, change_meaning(editor, flips[0] if flips else closest or request.text))
        else:
            result = recorded(editor, self._smallest(editor, flips, closest))
        tries = [candidate for drafts in talk for candidate in drafts.candidates]
        notes = [note for drafts in talk for note in drafts.notes]
        if not flips and any(c.status.startswith(PASSING_FAULTS) for c in tries):
            notes.append(SERVER_FAILED)
        elif tries and all(c.status != OK for c in tries):
            notes.append("The LLM gave no usable draft, so this is the work of search alone.")
        elif result.flipped and not flips:
            notes.append("No draft of the LLM flipped the classifier, so search finished the edit.")
        shown = {candidate.text for candidate in result.candidates}
        return replace(
            result,
            candidates=(*result.candidates, *(c for c in tries if c.text not in shown)),
            prompt="\n\n---\n\n".join(drafts.prompt for drafts in talk),
            notes=tuple(dict.fromkeys([*notes, *result.notes])),
            usage=sum((drafts.usage for drafts in talk), result.usage),
        )

    def _smallest(self, editor: Editor, flips: list[str], closest: str | None) -> list[Draft]:
        original = editor.request.text
        drafts = [editor.pruned(text) for text in flips[: max(_PRUNED, self.settings.alternatives)]]
        if not flips and closest:
            drafts = editor.smallest(closest)
        best = ranked(drafts)[:1]
        # A rewrite whose edits all lean on each other cannot be pruned. Starting afresh may give less.
        if not best or best[0].margin < FLIP or (best[0].distance > 2 and is_short(original)):
            drafts += editor.smallest(original)
        return ranked(drafts)

    def _whole(self, editor: Editor, talk: list[Drafts]) -> list[str]:
        """Drafts of the whole field; if none flips, more after telling the LLM what the classifier said."""
        tries = self._ask(editor, talk)
        if tries and not any(c.label == editor.request.target for c in tries):
            tries += self._ask(
                editor, talk, feedback=sorted(tries, key=lambda c: c.target_probability or 0)[-2:]
            )
        return [c.text for c in tries]

    def _by_sentence(self, editor: Editor, talk: list[Drafts]) -> list[str]:
        """Rewrites of the sentences that carry the prediction, one more at a time until the text flips."""
        scorer, original = editor.scorer, editor.request.text
        carrying = scorer.most_against(original, editor.read_passages(original), _SENTENCES)
        kept: list[Change] = []
        margin = scorer.margins([original])[0]
        for part in carrying:
            tail = len(original) - part.end
            tries = self._ask(editor, talk, span=(part.start, part.end))
            rewrites = [Change(part.start, part.end, c.text[part.start : len(c.text) - tail]) for c in tries]
            margins = scorer.margins([apply(original, [*kept, rewrite]) for rewrite in rewrites])
            if rewrites and max(margins) > margin:
                margin = max(margins)
                kept.append(rewrites[margins.index(margin)])
            if margin >= FLIP and self.settings.aim == "smallest":
                break
        return [apply(original, kept)] if kept else []

    def _ask(
        self,
        editor: Editor,
        talk: list[Drafts],
        feedback: Sequence[Candidate] = (),
        span: tuple[int, int] | None = None,
    ) -> list[Candidate]:
        """The usable answers, scored. Edits that break the user's limits are undone first."""
        if not editor.budget.left:
            return []
        drafts = self.draft(editor.request, feedback=feedback, span=span)
        legal = [text for text in map(editor.legal_part, drafts.texts) if text != editor.request.text]
        usable = candidates(editor, [*editor.scorer.scored(legal)])
        talk.append(replace(drafts, candidates=(*usable, *(c for c in drafts.candidates if c.status != OK))))
        return usable
