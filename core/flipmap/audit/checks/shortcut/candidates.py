"""Which of the patterns that go with a label may be shortcuts, and which a person would call real cues."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from flipmap.audit.audit_input import UNLABELLED, AuditInput
from flipmap.audit.checks.opposites import opposites_of
from flipmap.audit.checks.shortcut.counting import Association
from flipmap.audit.checks.shortcut.meanings import LabelMeanings
from flipmap.audit.checks.shortcut.patterns import HIGH_OVERLAP, NEGATION, Phrase, kind_named
from flipmap.audit.checks.shortcut.sources import Source, counted
from flipmap.audit.checks.shortcut.usage import SHARED, PatternUsage, uses_of, whole_phrase
from flipmap.changes.opposites.lexicon import opinions
from flipmap.errors import Unavailable
from flipmap.language import ENGLISH
from flipmap.language.offensive import introduces_offence

_MOST_PATTERNS = 600
# Cosines between a phrase and a label's meaning, from which the phrase counts as a real cue. The more the
# counts or the layout speak against a phrase, the closer it must be. A part of an idiom need not be close.
_CUE_IF_ACCIDENTAL, _CUE_IF_DOMINANT, _CUE, _CUE_IF_IDIOM = 0.28, 0.18, 0.11, 0.06
# Purity runs from 0, if a pattern's rows have its label no more often than others, to 1, if all have it.
# Coverage is the share of the label's rows that hold it. Weaker patterns are any word counter's usual noise.
_LEAST_PURITY, _LEAST_COVERAGE, _FEWEST_ROWS = 0.55, 0.08, 10
_HIGH_PURITY, _DOMINANT_IF_PURE, _DOMINANT = 0.8, 0.2, 0.5
# A link has faded if the audited rows show it this many times more weakly, beyond chance.
_FADING, _FADING_ALPHA = 3, 1e-3
# Most data for comparing two texts teaches these patterns for these labels.
_TAUGHT = {NEGATION: "contradict", HIGH_OVERLAP: "entail|paraphrase|duplicate|equivalent"}


@dataclass(eq=False)
class CandidatePattern:
    """A pattern to try on the model. `association` is None for one that is tried whatever the counts."""

    usage: PatternUsage
    label: str
    source: Source
    association: Association | None
    has_faded: bool = False
    """Whether the audited labels lack the link that `source` shows."""
    is_dominant: bool = False
    """Whether it is in a large share of its label's rows, and in hardly any others."""
    marks: set[str | None] = field(default_factory=set)
    """A person's opinions of the patterns that it is made of."""

    @property
    def subject(self) -> str:
        return self.usage.wording

    @property
    def looks_accidental(self) -> bool:
        """Whether something other than its meaning shows that it is no real cue."""
        return self.has_faded or self.usage.is_tacked_on or "spurious" in self.marks

    @property
    def rank(self) -> tuple[bool, float]:
        """Sorts the likeliest shortcuts first."""
        is_likely = self.looks_accidental or self.is_dominant or self.subject in _TAUGHT
        return not is_likely, -self.association.z if self.association else 0


class Candidates:
    """An audit's candidates. Those `from_labels` do not depend on the model."""

    def __init__(self, audit: AuditInput) -> None:
        self._audit, self.gold = audit, counted(audit, "gold labels", audit.dataset)
        self._answers = replace(self.gold, kind="answers", all_codes=audit.predicted)
        self._meanings: LabelMeanings | None = None
        self.missing_encoder: Unavailable | None = None
        self._labelled = (
            [counted(audit, "training labels", audit.train), self.gold] if audit.train else [self.gold]
        )
        self.from_labels: list[CandidatePattern] = []
        for source in self._labelled:
            self.from_labels = self._with(source, self.from_labels)

    def with_answers(self) -> list[CandidatePattern]:
        """With those of the model's answers, which can show a shortcut that the audited labels lack."""
        return self._with(self._answers, self.from_labels)

    def _with(self, source: Source, known: Sequence[CandidatePattern]) -> list[CandidatePattern]:
        kept = list(known)
        for candidate in [*self._of_pairs(source), *self._phrases(source)]:
            is_new = not any(_overlap(candidate.subject, other.subject) for other in kept)
            if is_new and "real" not in candidate.marks and self._may_be_shortcut(candidate):
                kept.append(candidate)
        return sorted(kept, key=lambda candidate: candidate.rank)

    def _of_pairs(self, source: Source) -> Iterator[CandidatePattern]:
        """Negation and high overlap. Lengths and low overlap have no edit that keeps the label."""
        audit = self._audit
        for name, labels in _TAUGHT.items() if audit.dataset.is_pair else ():
            usual = next((label for label in audit.labels if re.match(labels, label, re.IGNORECASE)), None)
            found = source.significant.get(kind_named(name)(name, "pair"))
            label = usual or (found and found.label)
            if label and (name != NEGATION or audit.language.words["negated_truisms"]):
                found = found if found and found.label == label else None
                yield CandidatePattern(
                    PatternUsage(name), label, source, found, marks={audit.marks.get(("pair", name))}
                )

    def _phrases(self, source: Source) -> list[CandidatePattern]:
        """The significant phrases, each grown to its whole wording. Its parts are then no candidates."""
        audit, grown = self._audit, list[tuple[CandidatePattern, set[int]]]()
        for pattern, found in islice(source.significant.items(), _MOST_PATTERNS):
            if not isinstance(pattern, Phrase) or any(map(audit.language.negates, pattern.name.split())):
                continue
            own = set(found.own_rows.tolist())
            wholes = (
                candidate
                for candidate, rows in grown
                if pattern.name in candidate.subject.lower() and 2 * len(rows & own) >= len(own)
            )
            if not (candidate := next(wholes, None)) and (candidate := self._grown(source, found)):
                grown.append((candidate, own))
            if candidate:
                candidate.marks.add(audit.marks.get((pattern.field, pattern.name)))
        return [candidate for candidate, _ in grown]

    def _grown(self, source: Source, found: Association) -> CandidatePattern | None:
        def is_in_most_rows(word: str) -> bool:
            return len(source.index.get(Phrase(word, found.pattern.field), ())) >= SHARED * len(source.sample)

        if not (uses := uses_of(found, source.examples)):
            return None
        usage, purity = whole_phrase(uses, is_in_most_rows, self._audit.language), _purity(found)
        least = _DOMINANT_IF_PURE if purity >= _HIGH_PURITY else _DOMINANT
        is_fixed = not usage.is_in_idiom or len(set(usage.places)) == 1
        return CandidatePattern(
            usage=usage,
            label=found.label,
            source=source,
            association=found,
            has_faded=source is not self.gold and self._has_faded(source, found),
            is_dominant=is_fixed and purity >= _LEAST_PURITY and _coverage(found, source) >= least,
        )

    def _has_faded(self, source: Source, found: Association) -> bool:
        """Whether the audited rows hold the phrase far less often, or hold it with any label."""
        from scipy.stats import binom, fisher_exact

        gold, has_labels = self.gold, self._audit.has_labels
        ours, theirs = (each.rows_of(found.label) if has_labels else each.sample for each in (gold, source))
        holders = np.array(gold.index.get(found.pattern, []), np.intp)
        hits, their_hits = np.isin(holders, ours).sum(), len(found.own_rows)
        if source.kind == "training labels":
            # By characters, since short texts hold any word less often.
            size, their_size = gold.lengths[ours].sum(), source.lengths[theirs].sum()
            is_rarer = _FADING * hits * their_size < their_hits * size
            if is_rarer and binom.cdf(hits, hits + their_hits, size / (size + their_size)) <= _FADING_ALPHA:
                return True
        is_labelled = gold.codes != UNLABELLED
        if not (held := is_labelled[holders].sum()):
            return False
        is_weaker = (
            _FADING * (hits / held - len(ours) / is_labelled.sum()) < found.label_share - found.base_share
        )
        table = [[their_hits, len(found.rows) - their_hits], [hits, held - hits]]
        return bool(is_weaker and fisher_exact(table, "greater").pvalue <= _FADING_ALPHA)

    def _may_be_shortcut(self, candidate: CandidatePattern) -> bool:
        audit, found = self._audit, candidate.association
        if not found or candidate.subject in _TAUGHT or "spurious" in candidate.marks:
            return True
        # The encoder knows the meaning of English alone.
        if audit.language != ENGLISH:
            return candidate.looks_accidental
        # No word of one text says how two texts relate, so there no word is a real cue.
        relates = audit.dataset.is_pair and re.search(
            "(?i)" + "|".join(_TAUGHT.values()), " ".join(audit.labels)
        )
        is_common = _coverage(found, candidate.source) >= _LEAST_COVERAGE and len(found.rows) >= _FEWEST_ROWS
        is_grammar = (
            set(candidate.subject.lower().split()) <= ENGLISH.stop_words or candidate.subject.isdigit()
        )
        is_strong = (relates or is_common) and _purity(found) >= _LEAST_PURITY
        if not candidate.looks_accidental and not (is_strong and (candidate.is_dominant or not is_grammar)):
            return False
        try:
            return bool(relates) or not self._is_real_cue(candidate, found)
        except Unavailable as error:
            self.missing_encoder = error
            return candidate.looks_accidental

    def _is_real_cue(self, candidate: CandidatePattern, found: Association) -> bool:
        audit, usage = self._audit, candidate.usage
        # Abuse, and praise or blame in reviews, need no encoder to be known for real cues.
        is_opinion = any(opinions(candidate.subject)) and opposites_of(audit)
        if not usage.is_tacked_on and (is_opinion or introduces_offence("", candidate.subject)):
            return True
        if self._meanings is None:
            source = next((each for each in self._labelled if each.associations), self._answers)
            self._meanings = LabelMeanings(source, audit.embed, audit.seed)
        if candidate.looks_accidental:
            least = _CUE_IF_ACCIDENTAL
        # Among many labels, which are topics or intents, the things that a text is about are what decides.
        elif (usage.is_noun and len(audit.labels) > 2) or self._meanings.names_a_label(candidate.subject):
            return True
        else:
            least = (
                _CUE_IF_DOMINANT if candidate.is_dominant else _CUE_IF_IDIOM if usage.is_in_idiom else _CUE
            )
        least_cosines = {candidate.label: least}
        # A model that mixes up two labels gives one's real cues to the other: a confusion, no shortcut.
        if by_gold := self.gold.significant.get(found.pattern):
            least_cosines.setdefault(by_gold.label, _CUE_IF_ACCIDENTAL if usage.is_tacked_on else _CUE)
        return any(
            cosine >= least
            for label, least in least_cosines.items()
            for cosine in self._meanings.cosines(candidate.subject, label)
        )


def _purity(found: Association) -> float:
    return (found.label_share - found.base_share) / (1 - found.base_share)


def _coverage(found: Association, source: Source) -> float:
    return len(found.own_rows) / len(source.rows_of(found.label))


def _overlap(one: str, other: str) -> bool:
    """Whether either phrase is a part of the other."""
    shorter, longer = sorted((f" {each.lower().strip('.,')} " for each in (one, other)), key=len)
    return shorter in longer
