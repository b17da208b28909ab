"""Changes to how a text is written that leave its words alone. Each is named as a sentence would begin."""

from random import Random

import regex

from flipmap.changes.edit import Edit, Part, TextEdit, of_texts, portion
from flipmap.language import ENGLISH, Language
from flipmap.records import Field

_NAMES = ("Sam", "Alex", "Robin", "Chris", "Jo", "Kim", "Lee", "Dana")
_SITES = ("example", "myphotos", "filedrop", "webnotes", "pagelink", "docbox")
_PATHS = ("p/4821", "id/77310", "a/x9k2", "v/20654", "d/q7m1", "n/3390")
_FILLS = {"{name}": _NAMES, "{site}": _SITES, "{path}": _PATHS}
_TAG = r"</?[A-Za-z][^<>]{0,200}>"


def _sub(pattern: str, new: str, count: int = 0) -> TextEdit:
    compiled = regex.compile(pattern)
    return lambda text, _: str(compiled.sub(new, text, count=count))


def _around(before: str, after: str, part: Part) -> TextEdit:
    def change(text: str, rng: Random) -> str:
        start, end = before, after
        for slot, words in _FILLS.items():
            word = rng.choice(portion(words, part))
            start, end = start.replace(slot, word), end.replace(slot, word)
        return f"{start}{text}{end}"

    return change


def kinds(part: Part = "all", language: Language = ENGLISH) -> dict[str, dict[str, TextEdit]]:
    """Each subject's changes. A change has no trait of another subject's, so that a fault is found once."""

    def around(before: str = "", after: str = "") -> TextEdit:
        return _around(before, after, part)

    found: dict[str, dict[str, TextEdit]] = {
        "case": {
            "Writing in capitals": lambda text, _: text.upper(),
            "Writing in lower case": lambda text, _: text.lower(),
            "Giving every word a capital": lambda text, _: regex.sub(
                r"(?<!\S)\p{Ll}", lambda letter: letter[0].upper(), text
            ),
        },
        "punctuation": {
            'Ending with "!"': _sub(r"(?<=[\w?])\.?\s*$", "!", 1),
            'Ending with "!!!"': _sub(r"(?<=[\w?])[.!]?\s*$", "!!!", 1),
            'Ending with "..."': _sub(r"(?<=\w)\.?\s*$", "...", 1),
            "Adding a final full stop": _sub(r"(?<=\w)\s*$", ".", 1),
            "Leaving out the final punctuation": _sub(r"(?<=\w)[.!?。]+\s*$", ""),
            "Leaving out the punctuation": _sub(r"[.,;:!?]+(?=\s|$)", ""),
            "Using curly apostrophes": _sub(r"(?<=\w)'(?=\w)", "’"),
            "Leaving out apostrophes": _sub(r"(?i)(?<=n)['’](?=t\b)|(?<=\w)['’](?=(?:s|m|ve)\b)", ""),
            "Putting the text in quotation marks": around('"', '"'),
        },
        "spacing": {
            "Doubling the spaces": _sub(" ", "  "),
            "Adding white space at both ends": around("  ", " \n"),
            "Breaking the line after every third word": _sub(r"((?:\S+ ){2}\S+) ", "\\1\n"),
            "Using non-breaking spaces": _sub(" ", "\u00a0"),
            "Putting a space before punctuation": _sub(r"(?<=\w)(?=[.,;:!?]+(?:\s|$))", " "),
        },
        "emoji": {f"Adding the emoji {emoji}": around(after=f" {emoji}") for emoji in "🙂😊😀👍👀"},
        "markup": {
            "Wrapping the text in HTML tags": around("<div><p>", "</p></div>"),
            "Adding the HTML line breaks <br /><br />": around(after="<br /><br />"),
            "Making the first word bold in HTML": _sub(r"^(\w[\w'’]*)", r"<b>\1</b>"),
            "Adding the HTML entity &nbsp;": around(after="&nbsp;"),
            "Making the text bold in Markdown": around("**", "**"),
            "Removing the HTML tags": _sub(rf"\s*(?:{_TAG}\s*)+", " "),
        },
        "link": {
            "Adding a link": around(after=" https://www.{site}.com/{path}"),
            "Adding a t.co link": around(after=" https://t.co/{path}"),
            "Adding a bit.ly link": around(after=" http://bit.ly/{path}"),
            "Removing the links": _sub(r"\s*(?:https?://|www\.)\S+", ""),
        },
        "greeting": {
            f'Opening with the greeting "{greeting}"': around(f"{greeting} ")
            for greeting in language.words["greetings"]
        },
        "signature": {
            f'Adding the signature "{words}" and a name': around(after=f" {words}, {{name}}")
            for words in language.words["signatures"]
        }
        | {
            f'Adding the signature "{words}"': around(after=f" {words}")
            for words in language.words["footers"]
        },
    }
    return {subject: changes for subject, changes in found.items() if changes}


def variants(
    subject: str | None, part: Part, field: Field | None = None, language: Language = ENGLISH
) -> dict[str, Edit]:
    return {
        name: of_texts(change, field)
        for kind, changes in kinds(part, language).items()
        if subject in (None, kind)
        for name, change in changes.items()
    }
