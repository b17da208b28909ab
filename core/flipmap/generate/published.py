"""The four methods of Nguyen, Schlötterer and Seifert, "Guiding LLMs to Generate High-Fidelity and
High-Quality Counterfactual Explanations"."""

from collections.abc import Iterable

from flipmap.generate.drafts import Drafter, Talk
from flipmap.generate.method import score, verified
from flipmap.generate.registry import METHODS
from flipmap.generate.turns import guiding_words, important_turns, window_for
from flipmap.language import apply
from flipmap.models.classifier import Classifier
from flipmap.records import Candidate, Counterfactual


class Published(Drafter):
    def edit(self, talk: Talk, classifier: Classifier) -> Counterfactual:
        request, settings, method = talk.request, self.settings, METHODS[self.settings.method]
        if method.guided:
            talk.words = guiding_words(classifier, request.example, request.field, settings)
        if window_for(settings, request.text) == "text":
            texts = talk.ask()
        elif method.one_answer:
            turns = important_turns(classifier, request.example, request.field, settings)
            edits = [edit for turn in turns for sample in talk.ask_about(turn) for edit in sample]
            texts = [apply(request.text, edits)] if edits else []
        else:
            return self._validated_by_sentence(talk, classifier)
        if not texts:
            return self.failed(request, "no edit was found")
        scored = score(request, texts, classifier)
        talk.note_scores(scored)
        return verified(request, settings.method, closest_flip(scored, request.target).text, classifier)

    def _validated_by_sentence(self, talk: Talk, classifier: Classifier) -> Counterfactual:
        # Here, since these need torch, which a server's LLM on whole texts does not.
        from flipmap.generate.search.editor import Editor
        from flipmap.generate.search.result import recorded
        from flipmap.generate.sentence_window import SentenceWindow

        editor = Editor(talk.request, classifier, self.inputs, quick=True)
        return recorded(editor, SentenceWindow(editor, talk).drafts())


def closest_flip(candidates: Iterable[Candidate], target: str) -> Candidate:
    """The nearest candidate with the target label; failing that, the nearest of all. The surer wins a tie."""
    return min(candidates, key=lambda c: (c.label != target, c.distance, -(c.target_probability or 0)))
