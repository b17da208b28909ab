"""The search for one request, as steps that `search` and `refine` both use."""

import functools
import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flipmap.generate.corpus import plain_words
from flipmap.generate.helpers import borrows_rows, helper_models
from flipmap.generate.method import MethodInputs, row_seed
from flipmap.generate.nearness import Nearness
from flipmap.generate.registry import uses_llm
from flipmap.generate.search.beam import Beam
from flipmap.generate.search.borrowing import Borrower
from flipmap.generate.search.constraints import Limits
from flipmap.generate.search.draft import FLIP, Draft, ranked
from flipmap.generate.search.edits import is_short
from flipmap.generate.search.fluency import Fluency
from flipmap.generate.search.kinds import kind_of
from flipmap.generate.search.proposals import Proposer
from flipmap.generate.search.pruning import prune
from flipmap.generate.search.saliency import GradientSaliency, OcclusionSaliency, Saliency
from flipmap.generate.search.scorer import Budget, Scorer
from flipmap.generate.search.sensitive import is_gendered
from flipmap.generate.search.sources import SOURCES
from flipmap.generate.search.tuning import (
    BLACK_BOX_BUDGET,
    FAMILIAR_SHARE,
    FAVOURED_WORDS,
    FIRST_TEXT_STRICTNESS,
    LONG_BUDGET,
    MEANING_BUDGET_FACTOR,
    SHORT_BORROWING,
    SHORT_BUDGET,
    SURE_MARGIN,
    SURE_STEPS,
    SURE_TOKENS,
)
from flipmap.language import ENGLISH, apply, changes, language_of
from flipmap.language.grammar import is_content
from flipmap.models.classifier import Classifier
from flipmap.models.defaults import DEFAULT_MODELS
from flipmap.models.filler import Fill, Gap, load_filler
from flipmap.models.loading import load_classifier
from flipmap.models.perplexity import load_language_model
from flipmap.models.second_opinion import speaking
from flipmap.records import Request
from flipmap.run_settings import KINDS


class Editor:
    """A `quick` one scores drafts with the classifier's int8 copy. What it records is the model's own."""

    def __init__(
        self, request: Request, classifier: Classifier, inputs: MethodInputs, quick: bool = False
    ) -> None:
        self.request, self.inputs, self.settings = request, inputs, inputs.settings
        self.classifier, self._is_quick = classifier, quick
        settings, is_pair = inputs.settings, request.example.pair is not None
        self.corpus = inputs.corpus(request.example)
        models = helper_models(settings, classifier.labels, is_pair)
        # A method with an LLM may never ask the filler.
        self._filler = functools.cache(lambda: load_filler(models["filler"]))
        self._english = (
            models["filler"] == DEFAULT_MODELS["filler"] or language_of([request.example.joined]) == ENGLISH
        )
        reader = (load_language_model(models["fluency"]) if "fluency" in models else self._filler()).reader()
        if request.field == "pair":
            self.fluency = Fluency(reader, lead=request.example.text)
        else:
            self.fluency = Fluency(reader, strictness=FIRST_TEXT_STRICTNESS if is_pair else 1.0)
        self.guide = classifier
        if "guide" in models and (guide := load_classifier(models["guide"])).identity != classifier.identity:
            self.guide = speaking(guide, classifier.labels, is_pair).counted()
        # An LLM's words are weighed one by one, which would use up the calls before its last sentence.
        neural = SHORT_BUDGET if is_short(request.text) else LONG_BUDGET * (1 + uses_llm(settings.method))
        default = neural if classifier.has_gradients else BLACK_BOX_BUDGET
        default = getattr(classifier.model, "budget", None) or default  # Where each call is paid for.
        calls = settings.budget or default * (MEANING_BUDGET_FACTOR if settings.aim == "meaning" else 1)
        # A call is kept back to verify each final text.
        calls -= min(settings.alternatives, calls // 2)
        self.budget = Budget(calls, time.monotonic() + (settings.time_limit or math.inf))
        self.scorer = self.scorer_for(classifier, inputs.nearness(request.example))
        self.scorer.remember(request.text, request.original)
        self._fills: dict[Gap, list[Fill]] = {}
        unread = len(request.text) - classifier.readable(request.example, request.field)
        self.limits = Limits(settings, unread, self._is_familiar)
        self._own_words = {*plain_words(request.example.joined)}
        self.donors, self._leanings = self._sources_of_words()

    def _sources_of_words(self) -> tuple[Sequence[str], dict[str, float]]:
        """The texts to borrow from, and their words. Those that favour the target most come first."""
        example, target, settings = self.request.example, self.request.target, self.settings
        if example.pair is not None:
            other = example.get("pair" if self.request.field == "text" else "text")
            may_borrow = not settings.kinds or "borrow" in settings.kinds
            return [other] * may_borrow, dict.fromkeys(filter(is_content, plain_words(other)), 1.0)
        if borrows_rows(settings, self.classifier.labels):
            return self.corpus.rows.get(target, []), self.corpus.leanings(target)
        return [], {}

    def _is_familiar(self, word: str) -> bool:
        is_common = self.corpus.share(word) >= FAMILIAR_SHARE
        return word in self._own_words or (is_common and not is_gendered(word))

    def legal_part(self, text: str) -> str:
        """A text that was written without the user's limits, with the edits that break them undone."""
        original, kinds = self.request.text, self.settings.kinds or KINDS
        edits = [edit for edit in changes(original, text) if kind_of(original, edit) in kinds]
        return self.limits.legal_part(original, apply(original, edits))

    def scorer_for(self, classifier: Classifier, nearness: Nearness | None = None) -> Scorer:
        request, quick = self.request, classifier.quick() if self._is_quick else classifier
        exact = classifier if classifier is self.classifier and quick is not classifier else None
        return Scorer(quick, request.example, request.field, request.target, self.budget, nearness, exact)

    def is_misled_by(self, draft: Draft) -> bool:
        """Whether it flips only the int8 copy, which near a steep boundary can be out by several nats."""
        if self.scorer.exact is None or draft.margin < FLIP or not self.budget.take(1):
            return False
        return self.classifier.verify(self.request.edited(draft.text)).label != self.request.target

    def use_float32(self) -> None:
        self._is_quick = False
        self.scorer = self.scorer_for(self.classifier, self.scorer.nearness)

    def proposer(self, limits: Limits, saliency: Saliency) -> Proposer:
        random = np.random.default_rng(row_seed(self.settings.seed, self.request))
        favoured = [*filter(is_content, self._leanings)][:FAVOURED_WORDS]
        return Proposer(
            SOURCES,
            limits,
            saliency,
            self._filler(),
            self._fills,
            favoured,
            self.corpus,
            random,
            self._english,
        )

    def borrowed(self, scorer: Scorer, goal: float, most: float = math.inf) -> list[Draft]:
        """Drafts of the original in the donors' words, of at most so many tokens."""
        borrower = Borrower(
            scorer, self.fluency, self.limits, self.donors, self._leanings, self._english, goal, most
        )
        return borrower.explore(self.request.text)

    def beam(self, scorer: Scorer, goal: float, wanted: int = 1, part: str = "") -> Beam:
        """For the whole text, or for a `part` of it that the classifier reads."""
        limits = replace(self.limits, unread=0) if part else self.limits
        saliency = GradientSaliency if scorer.classifier.has_gradients else OcclusionSaliency
        proposer = self.proposer(limits, saliency(scorer))
        return Beam(scorer, proposer, self.fluency, part or self.request.text, goal, wanted)

    def smallest(self, start: str) -> list[Draft]:
        """The drafts found by editing `start`, the best first and pruned."""
        original = self.request.text
        beam = self.beam(self.scorer, FLIP, self.settings.alternatives)
        # A class's rows are cheap to try and often suffice. A pair's other text is the last resort.
        first = is_short(original) and self.request.example.pair is None
        beam.known = self.borrowed(self.scorer, FLIP) if first else []
        # Several word edits seldom make sense together, so only one may beat a short, natural borrowing.
        good = [d for d in beam.known if d.margin >= FLIP and d.reads_well]
        beam.is_brief = sum(d.distance <= SHORT_BORROWING for d in good) >= beam.wanted
        drafts = ranked(d for d in beam.explore(start) if d.text != original and not (good and d.garbled))
        best = drafts[0] if drafts and drafts[0].margin >= FLIP else None
        if best and best.distance > 1 and not best.borrowed:
            best = self.pruned(best.text)
            drafts = ranked([best, *(draft for draft in drafts if draft.text != best.text)])
        if not first and not (best and best.reads_well):
            drafts = ranked([*drafts, *self.borrowed(self.scorer, FLIP, best.cost if best else math.inf)])
        return drafts

    def smallest_sure(self, start: str) -> list[Draft]:
        """`smallest`; but a pair's second text may take a token or two more for a flip that is sure.

        A bare flip of a pair seldom changes its meaning.
        """
        original, goal = self.request.text, SURE_MARGIN
        if self.request.field != "pair" or not is_short(original):
            return self.smallest(start)
        beam = self.beam(self.scorer, goal, self.settings.alternatives)
        drafts = [draft for draft in beam.explore(start, SURE_STEPS) if draft.text != original]
        if not any(draft.margin >= goal and draft.reads_well for draft in drafts):
            drafts += self.borrowed(self.scorer, goal, SURE_TOKENS)
        sure = ranked((draft for draft in drafts if draft.margin >= goal and draft.reads_well), goal)
        rest = ranked(draft for draft in drafts if draft not in sure)
        if sure or any(draft.margin >= FLIP and not draft.garbled for draft in rest):
            return [*sure, *rest]
        return ranked([*rest, *self.smallest(start)])

    def pruned(self, text: str) -> Draft:
        return prune(self.request.text, text, self.scorer, self.fluency, self.limits)
