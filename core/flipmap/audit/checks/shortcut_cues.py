"""Which of the patterns that go with a label may be shortcuts, and which a person would call the real cue."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flipmap.audit.audit_input import AuditInput, Positions
from flipmap.audit.checks.english import needs_english
from flipmap.audit.checks.label_meanings import LabelMeanings
from flipmap.audit.checks.shortcut_suspects import Corpus, Suspect, Tally, pair_suspects, suspects
from flipmap.audit.row_checks import once_per_audit
from flipmap.audit.shortcuts.candidates import Association

# Cosines between a phrase and a label's meaning, from which the phrase counts as a real cue. The more the
# counts or the layout speak against a phrase, the closer it must be; a part of an idiom need not be close.
_CUE_IF_GIVEN_AWAY, _CUE_IF_BLATANT, _CUE, _CUE_IF_IDIOM = 0.28, 0.18, 0.11, 0.06
_IDIOM = 0.35
# Rarer patterns that go with a label are the ordinary noise of any model that counts words.
_LEAST_PURITY, _LEAST_COVERAGE, _FEWEST_HOLDERS = 0.55, 0.08, 10
_SHIFT_ALPHA = 1e-3
_RELATIONS = re.compile("entail|contradict|paraphrase|duplicate|equivalent", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Lead:
    """A suspect that is no real cue. It has `shifted` if the audited rows do not bear out its correlation."""

    suspect: Suspect
    shifted: bool
    blatant: bool
    """Whether it is in a large share of its label's rows, and in hardly any others."""

    @property
    def given_away(self) -> bool:
        return self.shifted or self.suspect.detached


@once_per_audit
def _labels(audit: AuditInput) -> Tally:
    return Tally(Corpus(audit.examples, audit.seed), _names(audit, audit.gold), "labels")


@once_per_audit
def _answers(audit: AuditInput) -> Tally:
    return Tally(_labels(audit).corpus, _names(audit, audit.predicted), "answers")


@once_per_audit
def _training(audit: AuditInput) -> Tally | None:
    if audit.train is None:
        return None
    labels = [name if name in audit.labels else None for name in audit.train.frame["label"]]
    return Tally(Corpus(audit.train.examples(), audit.seed), labels, "training labels")


@once_per_audit
def _meanings(audit: AuditInput) -> LabelMeanings:
    tallies = (tally for tally in (_training(audit), _labels(audit)) if tally and tally.found)
    return LabelMeanings(next(tallies, None) or _answers(audit), audit.labels, audit.embed, audit.seed)


@once_per_audit
def label_leads(audit: AuditInput) -> list[Lead]:
    """From the training labels and the audited ones. These do not depend on the model."""
    trained = _leads(audit, tally, []) if (tally := _training(audit)) else []
    return trained + _leads(audit, _labels(audit), trained)


def answer_leads(audit: AuditInput) -> list[Lead]:
    """Further leads from the model's answers, which show a shortcut that the audited labels lack."""
    return _leads(audit, _answers(audit), label_leads(audit))


def _names(audit: AuditInput, codes: Positions) -> list[str | None]:
    return [audit.labels[code] if code >= 0 else None for code in codes]


def _repeats(suspect: Suspect, known: Sequence[Lead]) -> bool:
    ours = f" {suspect.subject.lower().strip('.,')} "
    others = (f" {lead.suspect.subject.lower().strip('.,')} " for lead in known)
    return any(ours in other or other in ours for other in others)


def _leads(audit: AuditInput, tally: Tally, known: Sequence[Lead]) -> list[Lead]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    # The encoder knows the meaning of English alone, and no word of one text says how two texts relate.
    english, sizes = needs_english(audit) is None, Counter(tally.labels)
    relation = audit.dataset.is_pair and _RELATIONS.search(" ".join(audit.labels))
    pairs = pair_suspects(tally, audit.labels) if audit.dataset.is_pair else ()
    leads = [Lead(suspect, False, False) for suspect in pairs if not _repeats(suspect, known)]
    for suspect in suspects(tally):
        item = suspect.association
        purity = (item.label_share - item.base_share) / (1 - item.base_share)
        coverage = item.label_share * len(item.holders) / sizes[item.label]
        blatant = coverage >= (0.2 if purity >= 0.8 else 0.5) and purity >= _LEAST_PURITY
        blatant = blatant and (suspect.bound < _IDIOM or len(set(suspect.places)) == 1)
        lead = Lead(suspect, tally.origin != "labels" and _shifted(audit, tally, item), blatant)
        grammar = set(suspect.subject.lower().split()) <= ENGLISH_STOP_WORDS or suspect.subject.isdigit()
        common = relation or (coverage >= _LEAST_COVERAGE and len(item.holders) >= _FEWEST_HOLDERS)
        plausible = english and common and purity >= _LEAST_PURITY and (blatant or not grammar)
        if _repeats(suspect, [*known, *leads]):
            continue
        if (plausible or lead.given_away) and (relation or not english or not _is_cue(audit, lead)):
            leads.append(lead)
    return leads


def _is_cue(audit: AuditInput, lead: Lead) -> bool:
    # Among many labels, which are topics or intents, the things that a text is about are what decides.
    topical = lead.suspect.noun and len(audit.labels) > 2
    if not lead.given_away and (topical or _meanings(audit).names_a_label(lead.suspect.subject)):
        return True
    least = _CUE_IF_IDIOM if lead.suspect.bound >= _IDIOM else _CUE
    if lead.given_away or lead.blatant:
        least = _CUE_IF_GIVEN_AWAY if lead.given_away else _CUE_IF_BLATANT
    suspect, bars = lead.suspect, {lead.suspect.label: least}
    # A model that mixes up two labels gives one's real cues to the other. That is the confusion's finding.
    for item in _labels(audit).found:
        if item.q <= 0.05 and item.pattern == suspect.association.pattern:
            bars.setdefault(item.label, _CUE_IF_GIVEN_AWAY if suspect.detached else _CUE)
    return any(
        cosine >= bar
        for label, bar in bars.items()
        for cosine in _meanings(audit).cosines(suspect.subject, label)
    )


def _shifted(audit: AuditInput, tally: Tally, item: Association) -> bool:
    """Whether the audited rows hold the phrase far less often, or hold it with any label."""
    from scipy.stats import binom, fisher_exact

    here = _labels(audit).corpus
    gold = audit.gold[here.positions]
    own = (gold == audit.labels.index(item.label)) | (not audit.has_labels)
    holders = np.array(here.index.get(item.pattern, []), np.intp)
    hits, there = int(own[holders].sum()), round(item.label_share * len(item.holders))
    if tally.origin == "training labels":
        # By characters, since short texts hold any word less often.
        theirs = tally.corpus.lengths[
            [label == item.label or not audit.has_labels for label in tally.labels]
        ].sum()
        ours = here.lengths[own].sum()
        if (
            3 * hits * theirs < there * ours
            and binom.cdf(hits, hits + there, ours / (ours + theirs)) <= _SHIFT_ALPHA
        ):
            return True
    if not audit.has_labels or not (held := int((gold[holders] >= 0).sum())):
        return False
    table = [[there, len(item.holders) - there], [hits, held - hits]]
    faded = hits / held - own.sum() / (gold >= 0).sum() < (item.label_share - item.base_share) / 3
    return bool(faded and fisher_exact(table, "greater").pvalue <= _SHIFT_ALPHA)
