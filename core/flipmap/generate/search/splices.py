"""A sentence with a stretch of another in it. They are joined at words that both have, so that seams hold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, takewhile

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


@dataclass(frozen=True)
class Sentence:
    """`parts` are its words and marks, without those that end it."""

    text: str
    parts: Sequence[Span]
    plain: Sequence[str]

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
        if i >= m or j + 1 >= n or ours[i + 1 : m] == theirs[j + 1 : n]:
            continue
        if english and _stems([*ours[: i + 1], *ours[m:]]) & _stems(theirs[j + 1 : n]):
            continue  # As in "exchange my money exchanged".
        if english and not _holds_together(ours, theirs, i, j, m, n):
            continue
        mends = _mends(own, donor, i, j, m, n) if english else []
        if mends is not None:
            yield apply(own.text, [*mends, _stretch(own, donor, i, j, m, n)])


def _holds_together(ours: Sequence[str], theirs: Sequence[str], i: int, j: int, m: int, n: int) -> bool:
    """Whether the result is the donor itself, has a whole new predicate, or has like for like."""
    spliced = [*ours[: i + 1], *theirs[j + 1 : n], *ours[m:]]
    helper, awaits_verb = _frame(ours[: i + 1])
    is_predicate = helper and awaits_verb and is_content(ours[i]) and m == len(ours)
    return spliced == theirs or bool(is_predicate) or fits_in_place(ours, spliced)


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


def _mends(own: Sentence, donor: Sentence, i: int, j: int, m: int, n: int) -> list[Change] | None:
    """What else must change for the verbs on both sides of each seam to agree. None if nothing would do."""
    ours, theirs = own.plain, donor.plain
    to_the_end = m == len(ours)
    if i < 0:
        if to_the_end:
            return []
        # The verb to come has an object only after the same kind of question word: not "Why did I need for".
        keeps_object = not _frame(ours[:m])[1] or _asks_for_object(ours) == _asks_for_object(theirs)
        return (
            [] if keeps_object and own.asks == donor.asks and _frame(theirs[:n]) == _frame(ours[:m]) else None
        )
    if _is_noun_phrase(ours[i:m]) and _is_noun_phrase(theirs[j:n]):
        return []
    # A question that has its verb takes no second one: not "Can I top up has been cancelled".
    if own.asks and not _frame(ours[: i + 1])[1] and _goes_on_to_a_verb(theirs[j + 1 : n]):
        return None
    # A question and a statement keep their verbs in different places.
    if own.asks != donor.asks and _frame(theirs[: j + 1])[1] and not _is_noun_phrase(theirs[j + 1 : n]):
        return None
    before, mends = [*ours[: i + 1]], []
    at, source = _last_helper(before), _last_helper(theirs[: j + 1])
    if at is not None and source is not None and auxiliary(ours[at]) != auxiliary(theirs[source]):
        # "Why is my card" and "stopped working" take the donor's "has".
        part, before[at] = own.parts[at], theirs[source]
        mends = [Change(part.start, part.end, before[at].capitalize() if part.text.istitle() else before[at])]
    if _frame(before) != _frame(theirs[: j + 1]):
        return None
    # A new verb belongs with its own question word: "why do I" and "make it work" do not join.
    if _frame(before)[1] and QUESTION_WORDS & {*before} != QUESTION_WORDS & {*theirs[: j + 1]}:
        return None
    return mends if to_the_end or _frame([*before, *theirs[j + 1 : n]]) == _frame(ours[:m]) else None


def _asks_for_object(plain: Sequence[str]) -> bool:
    return plain[0] in ("what", "which", "who")


def _goes_on_to_a_verb(plain: Sequence[str]) -> bool:
    """Whether an auxiliary comes before any word that opens a new clause."""
    return any(map(auxiliary, takewhile(lambda word: word not in _OPEN_A_CLAUSE, plain)))


def _stems(plain: Sequence[str]) -> set[str]:
    return {stem for word in plain if is_content(word) for stem in (word, *lemmas(word).values())}


def _last_helper(plain: Sequence[str]) -> int | None:
    return next((i for i in reversed(range(len(plain))) if auxiliary(plain[i])), None)


def _frame(plain: Sequence[str]) -> tuple[str | None, bool]:
    """What a beginning leaves open: the kind of its last auxiliary, and whether its verb is yet to come."""
    at = _last_helper(plain)
    kind = None if at is None else auxiliary(plain[at])
    wanted = {"be": {"VBG", "VBN", "JJ"}, "have": {"VBN"}, "do": {"VB"}, None: {"VBZ", "VBD", "VBG", "VB"}}[
        kind
    ]
    in_phrase = False
    for k in range(0 if at is None else at + 1, len(plain)):
        tags = forms(plain[k])
        in_phrase = plain[k] in DETERMINERS or (in_phrase and ("NN" in tags or plain[k - 1] in DETERMINERS))
        if not in_phrase and (tags & wanted or plain[k] in PREPOSITIONS - {"up", "of"}):
            return kind, False
    return kind, True


def _is_noun_phrase(plain: Sequence[str]) -> bool:
    return (
        len(plain) > 1 and plain[0] in DETERMINERS and all(forms(w) & {"NN", "NNS", "JJ"} for w in plain[1:])
    )
