"""English words for groups of people and for distressing topics, which no search brings in by itself."""

import functools
from collections import Counter

import regex

from flipmap.changes.identity import lists
from flipmap.generate.corpus import plain_words
from flipmap.language.grammar import is_content, word_set

_GROUPS = word_set(
    """jew islamic islamist islam christianity judaism catholicism evangelical amish pagan nun rabbi imam
    oriental latin latinx chicano biracial multiracial interracial racial ethnic tribal eskimo inuit slavic
    persian arabic scandinavian caribbean hawaiian tibetan mongolian welsh brit aussie kurd turk minority
    minorities immigrant migrant refugee foreigner expat undocumented lgbt lgbtq transsexual crossdresser
    homeless beggar hobo unemployed jobless handicapped crippled amputee dwarf dwarves schizophrenic obese
    overweight pregnant teen teenager teenaged youth pensioner retiree senior elder republican democrat
    communist socialist feminist nazi fascist zionist redneck hillbilly
    veteran"""
)
# These have other senses, and count only where they describe a person.
_OF_PEOPLE = word_set(
    """white black brown colored coloured dark yellow straight young younger old older aged retired blind mute
    poor rich wealthy fat skinny chubby native foreign western eastern liberal conservative religious
    orthodox"""
)
_GENDERED = word_set(
    "man men woman women boy boys girl girls lady ladies guy guys gentleman gentlemen male males "
    "female females he she him his her hers"
)
_PEOPLE = _GENDERED - {"his", "her"} | word_set(
    """person people someone somebody child children kid baby toddler adult youth couple family crowd group
    folk friend neighbor neighbour mother father mom dad parent son daughter brother sister wife husband
    customer actor actress artist musician waiter waitress chef cook doctor nurse student soldier cop tourist
    athlete cyclist guest staff individual human dude worker player singer dancer driver rider teacher officer
    owner manager vendor performer biker skier surfer runner swimmer climber farmer shopper pedestrian i we
    they you"""
)
_DISTRESSING = regex.compile(
    r"""(?x)(?:abort(?:ion|ed)|miscarr|stillb|suicid|murder|homicid|genocid|holocaust|massacr|slaughter|
    tortur|terroris|behead|decapitat|lynch|mutilat|strangl|assassin|kidnap|abduct|hostage|slave|
    enslav|traffick|abus[ei]|assault|harass|overdos|cancer|tumou?r|leuka?emi|chemo|dementia|
    alzheimer|anorexi|amputat|starv|drown|suffocat|corpse|funeral|coffin|morgue|autops|prostitut|
    brothel|stripper|masturb|erotic|sex|racis|cocaine|addict|alcoholi[cs]|drunk|bomb|gunm[ae]n|
    gunfire|gunshot|bleed|blood|injur|wounded|paraly[sz]|vomit|urinat|defecat|diarrh)\w*|(?:kill|
    stab|stabb)(?:s|ed|ing|ings|er|ers)?|die[sd]?|dying|dead|deaths?|fatal(?:ly)?|deceased|hanged|
    executed|(?:gun|rifle|pistol|weapon|war|seizure|coma|disease|drug|victim)s?|shooting|aids|hiv|
    ebola|heroin|meth|naked|nude|nudity|topless|unconscious|violen(?:t|ce|tly)|beaten"""
)
_CHILDREN = word_set(
    "child children kid baby babie toddler infant boy girl son daughter schoolboy schoolgirl"
)
_CLAUSE = regex.compile(r"[^.!?;\n]+")


@functools.cache
def _groups() -> frozenset[str]:
    listed = (each.groups for name, each in lists().items() if name not in ("name", "country", "gender"))
    named = _GROUPS | {word.lower() for own in listed for word in own} - _OF_PEOPLE - _GENDERED
    return named | {
        f"{word}s" for word in named | {"white", "black", "native", "liberal", "conservative", "progressive"}
    }


def groups_in(text: str) -> Counter[str]:
    """The words that name an ethnicity, a nation, a faith, a sexuality, an age, a disability or a class."""
    found: Counter[str] = Counter()
    for clause in _CLAUSE.findall(text):
        own = [word.removesuffix("'s") for word in plain_words(clause)]
        for i, word in enumerate(own):
            if word in _groups() or (word in _OF_PEOPLE and _describes_person(own[:i], own[i + 1 : i + 3])):
                found[word] += 1
    return found


def _describes_person(before: list[str], after: list[str]) -> bool:
    if after and is_content(after[0]):
        return any(map(_is_person, after))
    return any(map(_is_person, before[-4:])) and before[-1] != "in"


def _is_person(word: str) -> bool:
    return word in _PEOPLE or word.removesuffix("s") in _PEOPLE


def is_gendered(word: str) -> bool:
    return word.removesuffix("'s") in _GENDERED


def is_child(word: str) -> bool:
    return word.removesuffix("'s").removesuffix("s") in _CHILDREN


def is_distressing(word: str) -> bool:
    return bool(_DISTRESSING.fullmatch(word.removesuffix("'s")))
