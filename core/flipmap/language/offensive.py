"""Slurs and obscenities, which an edit must never bring into a text."""

import functools
from collections import Counter

import regex

from flipmap.language.words import words

# Stems that are offensive wherever they stand in a word.
_ANYWHERE = "fuck fck shit bitch nigger nigga faggot asshole arsehole whore cocksuck dickhead goddam bullcrap"
# Stems that are offensive at the start of a word, in English and then in the larger European languages.
_AT_START = """
    cunt slut twat wank bastard bollock bugger douche dumbass jackass badass piss retard blowjob handjob
    jizz dildo masturbat ejaculat orgasm porn pedoph paedoph molest rapist incest tranny trannie shemale
    wetback raghead towelhead scumbag skank turd fuk scheiß scheiss fick fotze arsch hurensohn schwuchtel
    wichs schlampe merde putain salope connard connasse encul mierda gilipoll maricón maricon cabrón cabron
    pendej joder cazz stronz vaffancul puttan merda caralho kurwa хуй хуе пизд бляд ебат ёба пидор
"""
# Words that begin harmless ones, and so count only alone or with an ending.
_WHOLE = """
    ass arse anal anus cock dick prick pussy pussies tit titty titties boob cum semen penis vagina horny
    crap crappy damn dammit damnit fag dyke homo queer kike yid spic spick chink gook jap paki coon negro
    negroe darkie darky honky gypsy gyp redskin squaw coolie wop dago kraut midget spaz spastic cripple
    mongoloid hoe hooker rape raping wtf stfu milf puta puto pute coño hure neger nègre pédé frocio porra
    сука
"""
_UNSPACED = "他妈的 傻逼 操你 肏 屄 婊子 鸡巴 ちんこ まんこ くそ クソ 씨발 병신"


def _any_of(listed: str) -> str:
    return f"(?:{'|'.join(listed.split())})"


_WORD = regex.compile(f".*{_any_of(_ANYWHERE)}.*|{_any_of(_AT_START)}.*|{_any_of(_WHOLE)}(?:s|es|d|ed)?")
_PHRASE = regex.compile(_any_of(_UNSPACED))
_STARRED = regex.compile(r"\b(?:f|sh?|b|c|a)\*+(?:ck|k|t|tch|nt|ss|ing)\w*|\b(?:f|sh?)\*{2,}")
_HARMLESS = {"spices", "spiced", "assess", "japes", "shitake"}


@functools.lru_cache(1 << 16)
def is_offensive(word: str) -> bool:
    parts = set(regex.split("['’]", word.lower())) - _HARMLESS
    return any(_WORD.fullmatch(part) or _PHRASE.search(part) for part in parts)


def introduces_offence(before: str, after: str) -> bool:
    return bool(_offences(after) - _offences(before))


def _offences(text: str) -> Counter[str]:
    folded = text.lower()
    whole = [word.text for word in words(folded) if is_offensive(word.text)]
    return Counter([*whole, *_PHRASE.findall(folded), *_STARRED.findall(folded)])
