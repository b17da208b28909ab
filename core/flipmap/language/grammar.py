"""What a dictionary tells of English words: the closed classes, and the forms that any other word can be."""

import functools
from collections import Counter
from collections.abc import Iterable

import regex


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


DETERMINERS = word_set(
    "a an the my your his her its our their this these those some any each every no another"
)
PREPOSITIONS = word_set(
    "about above across after against along alongside among around at atop before behind below beneath "
    "beside between beyond by despite down during for from in inside into near of off on onto out outside "
    "over past through throughout to toward towards under underneath until up upon via with within without"
)
CONJUNCTIONS = word_set("and or but nor because while although though if unless whereas since as than so")
SUBJECTS = word_set("i you he she it we they")
QUESTION_WORDS = word_set("what why how when where who which whose whom")
BE = word_set("am is are was were be been being")
HAVE = word_set("have has had")
DO = word_set("do does did")
MODALS = word_set("can cannot could will would shall should may might must")
AUXILIARIES = BE | HAVE | DO | MODALS
NUMBERS = word_set("two three four five six seven eight nine ten eleven twelve twenty")
# They fit almost anywhere and say almost nothing, so a masked language model offers them everywhere.
_FILLERS = word_set(
    "nearby afterwards afterward also too again already anyway anyways here there now then today yesterday "
    "tonight tomorrow still just even only yet ever else instead however therefore thus indeed otherwise "
    "meanwhile later earlier somewhere anywhere everywhere elsewhere somehow maybe perhaps etc overall "
    "actually apparently basically currently literally presumably reportedly allegedly supposedly seemingly "
    "possibly probably likely simply merely really accordingly respectively similarly additionally "
    "previously simultaneously subsequently pictured shown seen said very quite rather much such own same "
    "other others"
)
_CLOSED = (
    word_set(
        "me him us them mine yours hers ours theirs myself yourself himself herself itself ourselves "
        "themselves that all both either neither none nothing nobody something anything everything anyone "
        "everyone one not never more most less least like back away please"
    )
    | DETERMINERS | PREPOSITIONS | CONJUNCTIONS | SUBJECTS | QUESTION_WORDS | AUXILIARIES | _FILLERS
)  # fmt: skip
_ENDINGS = {"ly": {"RB"}, "ing": {"VBG"}, "ed": {"VBD", "VBN"}, "ss": {"NN"}, "s": {"NNS"}, "": {"NN"}}
_PLURALS = word_set("people police cattle")
_CONTRACTED = {"m": "be", "re": "be", "s": "be", "ve": "have", "ll": "do", "d": "do"}
_NOT = regex.compile(r"n'?t$")


def is_number(word: str) -> bool:
    return word.isdigit() or word.lower() in NUMBERS


@functools.lru_cache(1 << 16)
def is_content(word: str) -> bool:
    """Whether it is a noun, a verb, an adjective or an adverb that says something."""
    return word.isalpha() and len(word) > 1 and word.lower() not in _CLOSED and not is_number(word)


def auxiliary(word: str) -> str | None:
    """`be`, `have` or `do`, by the form of the verb that may follow it. A modal counts as `do`."""
    word = word.lower().replace("’", "'")
    host, _, clitic = word.partition("'")
    if clitic in _CONTRACTED and (host in SUBJECTS | QUESTION_WORDS or host in ("that", "there")):
        return _CONTRACTED[clitic]
    plain = {"ca": "can", "wo": "will"}.get(stem := _NOT.sub("", word), stem)
    return "be" if plain in BE else "have" if plain in HAVE else "do" if plain in DO | MODALS else None


@functools.lru_cache(1 << 16)
def lemmas(word: str) -> dict[str, str]:
    """The word's lemma under each Penn Treebank tag that it can have. Empty for an unknown word."""
    import lemminflect

    word, found = word.lower(), dict[str, str]()
    for kind, own in lemminflect.getAllLemmas(word).items():
        for lemma in own:
            tags = lemminflect.getAllInflections(lemma, kind)
            found |= {tag: lemma for tag, spellings in tags.items() if word in spellings and tag != "VBP"}
    if "NN" in found and "NNS" in found:  # The dictionary gives each mass noun as its own plural.
        del found["NN" if word in _PLURALS else "NNS"]
    return found


@functools.lru_cache(1 << 16)
def forms(word: str) -> frozenset[str]:
    """The tags that a content word can have. An unknown word goes by its ending."""
    if not is_content(word):
        return frozenset()
    by_ending = next(tags for end, tags in _ENDINGS.items() if word.lower().endswith(end))
    return frozenset(lemmas(word).keys() or by_ending)


def inflected(lemma: str, tag: str) -> str | None:
    import lemminflect

    return next(iter(lemminflect.getInflection(lemma, tag, inflect_oov=False)), None)


def form_in_place(word: str, rivals: Iterable[tuple[str, float]]) -> str | None:
    """The word's tag where it stands, by a vote of the other words that could stand there, with weights."""
    votes: Counter[str] = Counter()
    for rival, weight in rivals:
        tags = forms(rival)
        votes.update(dict.fromkeys(tags, weight / max(1, len(tags)) ** 2))
    return max(sorted(forms(word)), key=votes.__getitem__, default=None)
