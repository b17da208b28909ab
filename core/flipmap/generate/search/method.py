"""`search`: word edits proposed by a masked language model and chosen by the classifier."""

from contextlib import suppress

from flipmap.generate.method import Method
from flipmap.generate.search.editor import Editor
from flipmap.generate.search.meaning import change_meaning
from flipmap.generate.search.result import recorded
from flipmap.generate.search.scorer import BarRaised
from flipmap.models.classifier import Classifier
from flipmap.records import Counterfactual, Request

AIMS = {"smallest": Editor.smallest_sure, "meaning": change_meaning}


class Search(Method):
    def attempt(self, request: Request, classifier: Classifier) -> Counterfactual:
        editor, aim = Editor(request, classifier, self.inputs, quick=True), AIMS[self.settings.aim]
        editor.scorer.interrupts, drafts = True, None
        while drafts is None:
            with suppress(BarRaised):  # The scorer keeps its answers, so starting again costs no calls.
                drafts = aim(editor, request.text)
        editor.scorer.interrupts = False
        if drafts and editor.is_misled_by(drafts[0]):
            editor.use_float32()
            drafts = aim(editor, drafts[0].text) or drafts
        return recorded(editor, drafts)
