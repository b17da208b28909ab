"""`refine`: an LLM drafts, the classifier answers, `search` finishes, and needless edits are undone."""

from flipmap.generate.drafts import Drafter, Talk
from flipmap.generate.search.draft import FLIP, Draft, ranked
from flipmap.generate.search.editor import Editor
from flipmap.generate.search.edits import is_short
from flipmap.generate.search.meaning import change_meaning
from flipmap.generate.search.result import candidates, recorded
from flipmap.generate.sentence_window import SentenceWindow
from flipmap.generate.turns import window_for
from flipmap.language import distance
from flipmap.models.classifier import Classifier
from flipmap.models.llm import PASSING_FAULTS, SERVER_FAILED
from flipmap.records import OK, Candidate, Counterfactual

_PRUNED = 2
_TRIES_SHOWN = 2


class Refine(Drafter):
    def edit(self, talk: Talk, classifier: Classifier) -> Counterfactual:
        original, editor = talk.request.text, Editor(talk.request, classifier, self.inputs)
        if window_for(self.settings, original) == "text":
            texts = [tried.text for tried in _whole(editor, talk)]
        else:
            texts = [draft.text for draft in SentenceWindow(editor, talk).drafts()[:1]]
        margins = editor.scorer.scored(texts)
        flips = sorted((t for t in margins if margins[t] >= FLIP), key=lambda t: distance(original, t))
        closest = max(margins, key=margins.__getitem__, default=original)
        if self.settings.aim == "meaning":
            result = recorded(editor, change_meaning(editor, flips[0] if flips else closest))
        else:
            result = recorded(editor, _smallest(editor, flips, closest))
        if not flips and any(c.status.startswith(PASSING_FAULTS) for c in talk.candidates):
            talk.notes.append(SERVER_FAILED)
        elif talk.candidates and all(c.status != OK for c in talk.candidates):
            talk.notes.append("The LLM gave no usable draft, so this is the work of search alone.")
        elif result.flipped and not flips:
            talk.notes.append("No draft of the LLM flipped the classifier, so search finished the edit.")
        return result


def _smallest(editor: Editor, flips: list[str], closest: str) -> list[Draft]:
    original = editor.request.text
    drafts = [editor.pruned(text) for text in flips[: max(_PRUNED, editor.settings.alternatives)]]
    if not flips and closest != original:
        drafts = editor.smallest(closest)
    best = ranked(drafts)[:1]
    # A rewrite whose edits all lean on each other cannot be pruned. Starting afresh may give less.
    if not best or best[0].margin < FLIP or (best[0].distance > 2 and is_short(original)):
        drafts += editor.smallest(original)
    return ranked(drafts)


def _whole(editor: Editor, talk: Talk) -> list[Candidate]:
    """Drafts of the whole field; if none flips, more after telling the LLM what the classifier said."""
    tries: list[Candidate] = []
    for _ in range(2):
        if editor.budget.left:
            feedback = sorted(tries, key=lambda c: c.target_probability or 0)[-_TRIES_SHOWN:]
            legal = [text for text in map(editor.legal_part, talk.ask(feedback)) if text != talk.request.text]
            tries += candidates(editor, [*editor.scorer.scored(legal)])
        if not tries or any(c.label == talk.request.target for c in tries):
            break
    talk.note_scores(tries)
    return tries
