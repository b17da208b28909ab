"""Opposites in English: of praise and blame from `changes.opposites`, and everyday ones from here."""

import functools
from collections import defaultdict

from flipmap.changes.opposites.lexicon import entries
from flipmap.language.grammar import inflected

_WORDS = """
    inside/outside indoors/outdoors indoor/outdoor before/after with/without above/below always/never
    everyone/nobody everybody/nobody everything/nothing something/nothing someone/nobody more/less many/few
    big/small large/small huge/tiny tall/short long/short wide/narrow thick/thin heavy/light high/low
    deep/shallow higher/lower bigger/smaller longer/shorter faster/slower better/worse fast/slow quick/slow
    early/late hot/cold warm/cold wet/dry full/empty crowded/empty busy/quiet loud/quiet noisy/quiet
    bright/dim sunny/rainy clean/dirty tidy/messy soft/hard smooth/rough strong/weak sharp/blunt clear/unclear
    easy/difficult easy/hard simple/complicated cheap/expensive safe/dangerous happy/sad happy/unhappy
    cheerful/gloomy calm/angry kind/cruel generous/stingy honest/dishonest fair/unfair careful/careless
    healthy/sick awake/asleep right/wrong correct/incorrect true/false real/fake same/different
    possible/impossible able/unable available/unavailable valid/invalid successful/unsuccessful public/private
    physical/virtual maximum/minimum tender/tough crisp/soggy fresh/stale sweet/sour quickly/slowly
    happily/sadly loudly/quietly often/rarely perfectly/poorly warmly/coldly politely/rudely day/night
    morning/evening summer/winter success/failure
"""
_VERBS = """
    sit/stand walk/run open/close start/stop begin/end enter/leave arrive/leave win/lose find/lose buy/sell
    send/receive push/pull throw/catch rise/fall raise/lower increase/decrease add/remove accept/reject
    accept/decline allow/forbid enable/disable lock/unlock block/unblock deposit/withdraw confirm/cancel
    laugh/cry smile/frown love/hate praise/criticize remember/forget save/waste improve/ruin fix/break
    work/fail work/rest help/hinder agree/disagree include/exclude
"""


@functools.cache
def _everyday() -> dict[str, list[str]]:
    pairs: list[list[str | None]] = [[*pair.split("/")] for pair in _WORDS.split()]
    for tag in ("VB", "VBZ", "VBG", "VBD", "VBN"):
        pairs += [[inflected(verb, tag) for verb in pair.split("/")] for pair in _VERBS.split()]
    found = defaultdict(list)
    for one, other in pairs:
        if one and other:
            found[one].append(other)
            found[other].append(one)
    return dict(found)


def antonyms(word: str) -> list[str]:
    entry = entries().get(word := word.lower())
    return list(dict.fromkeys([*(entry.opposites if entry else ()), *_everyday().get(word, ())]))


def are_opposites(old: str, new: str) -> bool:
    signs = [entry.sign if (entry := entries().get(word.lower())) else 0 for word in (old, new)]
    return signs[0] * signs[1] < 0 or new.lower() in antonyms(old)
