"""A sentence with a stretch of another in it. They are joined at words that both have, so that seams hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise, takewhile

from flipmap.generate.search.syntax import fits_in_place
from flipmap.language import Change, Span, apply, pieces
from flipmap.language.grammar import (
    CONJUNCTIONS,
    DETERMINERS,
    PREPOSITIONS,
    QUESTION_WORDS,
    SUBJECTS,
    auxiliary,
    forms,
    is_content,
    lemmas,
    word_set,
)

_MOST_JOINTS = 12
_ENDS = (".", "!", "?", "。", "！", "？")
# What comes before one of these is whole without it, which "need" is not without "to be".
_OPEN_A_PHRASE = (PREPOSITIONS | CONJUNCTIONS | {","}) - word_set("of up down out off to than as if")
_OPEN_A_CLAUSE = QUESTION_WORDS | CONJUNCTIONS | SUBJECTS | {"that", "to", ","}
_ASK_OBJECT = word_set("what which who")
_VERB_AFTER = {"be": {"VBG", "VBN", "JJ"}, "have": {"VBN"}, "do": {"VB"}, None: {"VBZ", "VBD", "VBG", "VB"}}

Plain = list[str]
"""Words and marks, in lower case and with straight apostrophes."""


@dataclass(frozen=True)
class Sentence:
    """`parts` are its words and marks, without those that end it."""

    text: str
    parts: Sequence[Span]
    plain: Plain

    @classmethod
    def of(cls, text: str) -> "Sentence":
        parts = pieces(text)
        while len(parts) > 1 and parts[-1].text in _ENDS:
            parts.pop()
        return cls(text, parts, [part.text.lower().replace("’", "'") for part in parts])

    @property
    def asks(self) -> bool:
        first = self.plain[0]
        opens = first.partition("'")[0] in QUESTION_WORDS or (first.isalpha() and auxiliary(first))
        return bool(opens) or "?" in self.text[self.parts[-1].end :]


def splices(own: Sentence, donor: Sentence, english: bool) -> Iterator[str]:
    """`own`, with what stands between two shared words, or between one and an end, taken from `donor`."""
    ours, theirs = own.plain, donor.plain
    shared = [(i, j) for i, word in enumerate(ours) for j, other in enumerate(theirs) if word == other]
    shared.sort(key=lambda joint: not is_content(ours[joint[0]]))
    # The donor's stretch may also end where one of its phrases does.
    breaks = [j for j in range(2, len(theirs)) if theirs[j] in _OPEN_A_PHRASE and is_content(theirs[j - 1])]
    ends = [(len(ours), j) for j in [*breaks * english, len(theirs)]]
    for (i, j), (m, n) in combinations([(-1, -1), *sorted(shared[:_MOST_JOINTS]), *ends], 2):
        head, gone, tail = ours[: i + 1], ours[i + 1 : m], ours[m:]
        lead, new = theirs[: j + 1], theirs[j + 1 : n]
        if i >= m or not new or gone == new or (english and not _holds_together(own, donor, head, new, tail)):
            continue
        mends = _mends(own, donor, head, gone, lead, new) if english else []
        if mends is not None:
            yield apply(own.text, [*mends, _stretch(own, donor, i, j, m, n)])


def _holds_together(own: Sentence, donor: Sentence, head: Plain, new: Plain, tail: Plain) -> bool:
    """Whether the result is the donor itself, has a whole new predicate, or has like for like."""
    if _stems(head + tail) & _stems(new):
        return False  # As in "exchange my money exchanged".
    spliced = head + new + tail
    is_predicate = all(_frame(head)) and is_content(head[-1]) and not tail
    return spliced == donor.plain or is_predicate or fits_in_place(own.plain, spliced)


def _stretch(own: Sentence, donor: Sentence, i: int, j: int, m: int, n: int) -> Change:
    """Puts what stands between the donor's parts j and n between the sentence's parts i and m."""
    start, first = (0, 0) if i < 0 else (own.parts[i].end, donor.parts[j].end)
    if m < len(own.parts):
        end, new = own.parts[m].start, donor.text[first : donor.parts[n].start]
    else:
        end, new = own.parts[-1].end, donor.text[first : donor.parts[n - 1].end]
        if i < 0 and own.asks != donor.asks:
            end, new = len(own.text), new + ("?" if donor.asks else ".")
    if i < 0 and own.text[:1].isupper():
        new = new[:1].upper() + new[1:]
    if i < 0 == m and not own.text.startswith(("I ", "I'", "I’")) and own.parts[0].text.istitle():
        end, new = end + 1, new + own.text[0].lower()
    return Change(start, end, new)


def _mends(
    own: Sentence, donor: Sentence, head: Plain, gone: Plain, lead: Plain, new: Plain
) -> list[Change] | None:
    """What else must change for the verbs on both sides of each seam to agree. None if nothing would do.

    `gone` follows `head` in the sentence, and `new` follows `lead` in the donor.
    """
    to_the_end, same_mood = head + gone == own.plain, own.asks == donor.asks
    if not head:
        # The verb to come has an object only after the same kind of question word: not "Why did I need for".
        keeps_object = not _frame(gone)[1] or (own.plain[0] in _ASK_OBJECT) == (new[0] in _ASK_OBJECT)
        return [] if to_the_end or (keeps_object and same_mood and _frame(new) == _frame(gone)) else None
    if _is_noun_phrase(head[-1:] + gone) and _is_noun_phrase(lead[-1:] + new):
        return []
    # A question that has its verb takes no second one: not "Can I top up has been cancelled".
    first_clause = takewhile(lambda word: word not in _OPEN_A_CLAUSE, new)
    if own.asks and not _frame(head)[1] and any(map(auxiliary, first_clause)):
        return None
    # A question and a statement keep their verbs in different places.
    _, awaits_verb = frame = _frame(lead)
    if not same_mood and awaits_verb and not _is_noun_phrase(new):
        return None
    before, mends = [*head], []
    at, source = _last_helper(head), _last_helper(lead)
    if at is not None and source is not None and auxiliary(head[at]) != auxiliary(lead[source]):
        # "Why is my card" and "stopped working" take the donor's "has".
        part, before[at] = own.parts[at], lead[source]
        mends = [Change(part.start, part.end, before[at].capitalize() if part.text.istitle() else before[at])]
    # A new verb belongs with its own question word: "why do I" and "make it work" do not join.
    if _frame(before) != frame or (awaits_verb and QUESTION_WORDS & ({*before} ^ {*lead})):
        return None
    return mends if to_the_end or _frame(before + new) == _frame(head + gone) else None


def _stems(plain: Plain) -> set[str]:
    return {stem for word in plain if is_content(word) for stem in (word, *lemmas(word).values())}


def _last_helper(plain: Plain) -> int | None:
    return next((i for i in reversed(range(len(plain))) if auxiliary(plain[i])), None)


def _frame(plain: Plain) -> tuple[str | None, bool]:
    """What a beginning leaves open: the kind of its last auxiliary, and whether its verb is yet to come."""
    at = _last_helper(plain)
    kind = None if at is None else auxiliary(plain[at])
    in_phrase = False
    for before, word in pairwise(["", *plain] if at is None else plain[at:]):
        tags = forms(word)
        in_phrase = word in DETERMINERS or (in_phrase and ("NN" in tags or before in DETERMINERS))
        if not in_phrase and (tags & _VERB_AFTER[kind] or word in PREPOSITIONS - {"up", "of"}):
            return kind, False
    return kind, True


def _is_noun_phrase(plain: Plain) -> bool:
    return (
        len(plain) > 1 and plain[0] in DETERMINERS and all(forms(w) & {"NN", "NNS", "JJ"} for w in plain[1:])
    )
