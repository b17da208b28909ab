"""Changes to how a text is written that leave its words alone. Each is named as a sentence would begin."""

import tomllib
from random import Random

import regex

from flipmap.changes.edit import Edit, Part, TextEdit, of_texts, portion
from flipmap.language import ANY_LANGUAGE, ENGLISH, Language

_FILLS = {
    "name": "Sam Alex Robin Chris Jo Kim Lee Dana",
    "site": "example myphotos filedrop webnotes pagelink docbox",
    "path": "p/4821 id/77310 a/x9k2 v/20654 d/q7m1 n/3390",
}
_LISTED = tomllib.loads(ANY_LANGUAGE.read("formatting.toml"))
_CASES: dict[str, TextEdit] = {
    "Writing in capitals": lambda text, _: text.upper(),
    "Writing in lower case": lambda text, _: text.lower(),
    "Giving every word a capital": lambda text, _: regex.sub(r"(?<!\S)\p{Ll}", lambda m: m[0].upper(), text),
}


def kinds(part: Part = "all", language: Language = ENGLISH) -> dict[str, dict[str, TextEdit]]:
    """Each subject's changes. lists/any/formatting.toml has most of them, and explains their keys."""

    def change(before: str = "", after: str = "", old: str = "^", new: str = "", count: int = 0) -> TextEdit:
        def edit(text: str, rng: Random) -> str:
            fills = {slot: rng.choice(portion(words.split(), part)) for slot, words in _FILLS.items()}
            return f"{before}{regex.sub(old, new, text, count=count)}{after.format(**fills)}"

        return edit

    words = language.words
    found = {
        "case": _CASES,
        **{subject: {name: change(**keys) for name, keys in own.items()} for subject, own in _LISTED.items()},
        "greeting": {
            f'Opening with the greeting "{each}"': change(f"{each} ") for each in words["greetings"]
        },
        "signature": {
            f'Adding the signature "{each}" and a name': change(after=f" {each}, {{name}}")
            for each in words["signatures"]
        }
        | {f'Adding the signature "{each}"': change(after=f" {each}") for each in words["footers"]},
    }
    return {subject: changes for subject, changes in found.items() if changes}


def variants(subject: str | None, part: Part, language: Language = ENGLISH) -> dict[str, Edit]:
    return {
        name: of_texts(change)
        for kind, changes in kinds(part, language).items()
        if subject in (None, kind)
        for name, change in changes.items()
    }
