"""`search`: word edits proposed by a masked language model and chosen by the classifier."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from flipmap.generate.method import MethodInputs, answer
from flipmap.generate.search.editor import Editor
from flipmap.generate.search.meaning import change_meaning
from flipmap.generate.search.result import recorded
from flipmap.generate.search.scorer import BarRaised
from flipmap.models.classifier import Classifier
from flipmap.records import Counterfactual, Request

AIMS = {"smallest": Editor.smallest_sure, "meaning": change_meaning}


class Search:
    def __init__(self, inputs: MethodInputs) -> None:
        self._inputs = inputs

    def generate(self, requests: Iterable[Request]) -> Iterator[Counterfactual]:
        return (answer(request, "search", self._inputs.classifier, self._attempt) for request in requests)

    def _attempt(self, request: Request, classifier: Classifier) -> Counterfactual:
        editor, aim = Editor(request, classifier, self._inputs, quick=True), AIMS[self._inputs.settings.aim]
        editor.scorer.interrupts, drafts = True, None
        while drafts is None:
            with suppress(BarRaised):  # The scorer keeps its answers, so starting again costs no calls.
                drafts = aim(editor, request.text)
        editor.scorer.interrupts = False
        if drafts and editor.is_misled_by(drafts[0]):
            editor.use_float32()
            drafts = aim(editor, drafts[0].text) or drafts
        return recorded(editor, drafts)
