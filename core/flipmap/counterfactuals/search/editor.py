"""The search for one request, as steps that `search` and `refine` both use."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flipmap.counterfactuals.helpers import helper_models
from flipmap.counterfactuals.method import UNREAD_TAIL, candidate, row_seed, verified
from flipmap.counterfactuals.nearness import Nearness
from flipmap.counterfactuals.search.beam import Beam
from flipmap.counterfactuals.search.constraints import Limits
from flipmap.counterfactuals.search.draft import FLIP, Draft, ranked
from flipmap.counterfactuals.search.edits import is_short
from flipmap.counterfactuals.search.fluency import Fluency
from flipmap.counterfactuals.search.proposals import Proposer, phrases_of
from flipmap.counterfactuals.search.pruning import prune
from flipmap.counterfactuals.search.saliency import Saliency, saliency_for
from flipmap.counterfactuals.search.scorer import Budget, Scorer
from flipmap.counterfactuals.search.sources import SOURCES
from flipmap.counterfactuals.search.tuning import TUNING
from flipmap.counterfactuals.settings import Settings
from flipmap.models.classifier import Classifier
from flipmap.models.defaults import DEFAULT_MODELS
from flipmap.models.filler import Fill, Gap, load_filler
from flipmap.models.loading import load_classifier
from flipmap.models.perplexity import load_language_model
from flipmap.models.second_opinion import speaking
from flipmap.records import Candidate, Counterfactual, Request, Usage
from flipmap.text import changes
from flipmap.text.fitting import looks_english


class Editor:
    def __init__(
        self, request: Request, classifier: Classifier, settings: Settings, nearness: Nearness | None = None
    ) -> None:
        self.request, self.settings = request, settings
        is_pair = request.example.pair is not None
        models = helper_models(settings, classifier.labels, is_pair)
        self._filler = load_filler(models["filler"])
        self._english = models["filler"] == DEFAULT_MODELS["filler"] or looks_english(request.example.joined)
        reader = (load_language_model(models["fluency"]) if "fluency" in models else self._filler).reader()
        if request.field == "pair":
            self.fluency = Fluency(reader, lead=request.example.text)
        else:
            self.fluency = Fluency(reader, strictness=TUNING.first_text_strictness if is_pair else 1.0)
        self.guide = classifier
        if "guide" in models and (guide := load_classifier(models["guide"])).identity != classifier.identity:
            self.guide = speaking(guide, classifier.labels, is_pair).counted()
        neural = TUNING.short_budget if is_short(request.text) else TUNING.long_budget
        default = neural if classifier.has_gradients else TUNING.black_box_budget
        default = getattr(classifier.model, "budget", None) or default  # Where each call is paid for.
        calls = settings.budget or default * (TUNING.meaning_factor if settings.aim == "meaning" else 1)
        # A call is kept back to verify each final text.
        calls -= min(settings.alternatives, calls // 2)
        self.budget = Budget(calls, time.monotonic() + (settings.time_limit or math.inf))
        self.scorer = self.scorer_for(classifier, nearness)
        self.scorer.remember(request.text, request.original)
        self._fills: dict[Gap, list[Fill]] = {}
        unread = len(request.text) - classifier.readable(request.example, request.field)
        self.limits = Limits(settings, unread)

    def scorer_for(self, classifier: Classifier, nearness: Nearness | None = None) -> Scorer:
        request = self.request
        return Scorer(classifier, request.example, request.field, request.target, self.budget, nearness)

    def proposer(self, scorer: Scorer, limits: Limits, saliency: Saliency) -> Proposer:
        random = np.random.default_rng(row_seed(self.settings.seed, self.request))
        phrases = phrases_of(scorer.wording)
        return Proposer(SOURCES, limits, saliency, self._filler, self._fills, phrases, random, self._english)

    def beam(self, scorer: Scorer, original: str, limits: Limits, goal: float, wanted: int = 1) -> Beam:
        proposer = self.proposer(scorer, limits, saliency_for(scorer))
        return Beam(scorer, proposer, self.fluency, original, goal, wanted)

    def smallest(self, start: str) -> list[Draft]:
        """The drafts found by editing `start`, the best first and pruned."""
        original = self.request.text
        beam = self.beam(self.scorer, original, self.limits, FLIP, self.settings.alternatives)
        drafts = ranked([draft for draft in beam.explore(start) if draft.text != original])
        if drafts and drafts[0].margin >= FLIP and drafts[0].distance > 1:
            pruned = self.pruned(drafts[0].text)
            drafts = [pruned, *(draft for draft in drafts if draft.text != pruned.text)]
        return drafts

    def smallest_sure(self, start: str) -> list[Draft]:
        """`smallest`; but a pair's flip that barely passes gives way to a sure one, at most a token longer.

        A bare flip seldom changes the meaning, so the search starts again and does not build on it.
        """
        drafts = self.smallest(start)
        if self.request.field != "pair" or not drafts or not FLIP <= drafts[0].margin < TUNING.shaky:
            return drafts
        most = drafts[0].distance + 1
        beam = replace(self.beam(self.scorer, self.request.text, self.limits, TUNING.sure), dead_end=FLIP)
        found = [d for d in beam.explore(start, most) if d.distance <= most and d.reads_well]
        sure = [draft for draft in ranked(found, TUNING.sure)[:1] if draft.margin >= TUNING.sure]
        return [*sure, *(draft for draft in drafts if draft not in sure)]

    def pruned(self, text: str) -> Draft:
        return prune(self.request.text, text, self.scorer, self.fluency, self.limits)

    def candidate(self, text: str) -> Candidate:
        """The record of a text that has been scored."""
        return candidate(self.request, text, self.scorer.prediction(text))

    def record(self, drafts: Sequence[Draft]) -> Counterfactual:
        """The first draft as the result. Its candidates are the distinct flips, verified, and near misses."""
        request, method, classifier = self.request, self.settings.method, self.scorer.classifier
        spent = None
        if self.budget.left < 2:
            spent = "the budget ran out" if self.budget.calls < 2 else "the time ran out"
        # The classifier's own calls are added by `answer`.
        usage = Usage(model_calls=0 if self.guide is classifier else self.guide.calls)
        drafts = [draft for draft in drafts if self.limits.kept_by(request.text, draft.text)]
        if not drafts:
            return Counterfactual(request, method, status=spent or "no edit was found", usage=usage)
        flips = _distinct(request.text, [d for d in drafts if d.margin >= FLIP])[: self.settings.alternatives]
        results = [verified(request, method, draft.text, classifier) for draft in flips or drafts[:1]]
        candidates = [candidate(request, r.text or "", r.prediction) for r in results if r.prediction]
        misses = [draft for draft in drafts[1:] if -math.inf < draft.margin < 0][: TUNING.near_misses]
        candidates += [self.candidate(draft.text) for draft in misses]
        notes = []
        if not results[0].flipped:
            notes.append(f"No flip was found{f' before {spent}' if spent else ''}. This text came closest.")
        if request.text[len(request.text) - self.limits.unread :].strip():
            notes.append(UNREAD_TAIL)
        return replace(results[0], candidates=tuple(candidates), notes=tuple(notes), usage=usage)


def _distinct(original: str, flips: Sequence[Draft]) -> list[Draft]:
    """The flips, less any that only adds edits to an earlier one."""
    kept: list[tuple[Draft, set[object]]] = []
    for flip in flips:
        edits: set[object] = set(changes(original, flip.text))
        if not any(earlier <= edits for _, earlier in kept):
            kept.append((flip, edits))
    return [flip for flip, _ in kept]
