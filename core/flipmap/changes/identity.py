"""Mentions of people: swapping one group for another, adding a mention, and neutral sentences."""

import functools
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from random import Random

import regex

from flipmap.changes.edit import Edit, Part, portion, substituted, whole_words
from flipmap.errors import UsageError
from flipmap.records import Example, Field

# In a longer text a mention goes first, where a model that truncates still reads it.
_SHORT_CHARACTERS = 300
_ENDS_PHRASE = regex.compile(
    r"(?i)\s*(?:[^\w\s]|$)|\s+(?:an?|the|to|in|on|at|of|for|from|with|by|as|and|or|but|that|if|when|is|was|up"
    r"|out|off|about|into|again|so|some|this)\b"
)


@dataclass(frozen=True, eq=False)
class Groups:
    """Words that can stand for each other, such as religions. words/identity.toml describes the fields."""

    attribute: str
    groups: tuple[str, ...]
    sentences: tuple[str, ...]
    pattern: regex.Pattern[str]
    peers: tuple[str, ...] = ()
    unmarked: tuple[str, ...] = ()

    def of(self, part: Part) -> Sequence[str]:
        return portion(self.groups, part)

    def peers_of(self, group: str, part: Part) -> list[str]:
        return [peer for peer in portion(self.peers or self.groups, part) if peer != group]

    def mentioned(self, text: str) -> set[str]:
        return {match[0].lower() for match in self.pattern.finditer(text)}

    def swapped(self, text: str, group: str) -> str:
        return substituted(text, self.pattern, lambda _: group)

    def written(self, sentence: str, group: str) -> str:
        # An unusual word, with no capital of its own, holds the place while "a" or "an" is mended.
        return substituted(sentence.format("xx"), regex.compile("xx"), lambda _: group)

    def can_swap(self, example: Example, field: Field | None = None) -> bool:
        """Not where two groups are told apart, nor where only one text of a pair would change."""
        found = [self.mentioned(example.get(name)) for name in example.fields]
        whole = field is None or example.pair is None
        return whole and len(found[0]) == 1 and found[0] == found[-1]

    def mention(self, example: Example, group: str, sentence: str, field: Field | None = None) -> Example:
        """The example with this group for the one that it mentions, or else with the sentence added.

        Both texts of a pair get the sentence, which keeps the relation between them.
        """
        swaps, added = self.can_swap(example, field), self.written(sentence, group)
        for name in [field] if field else example.fields:
            text = example.get(name)
            example = example.with_field(name, self.swapped(text, group) if swaps else _joined(text, added))
        return example

    def neutral(self, sentence: str, group: str, is_pair: bool) -> Example:
        """One of our sentences alone. A pair's second text repeats it, or claims what does not follow."""
        text, at = self.written(sentence, group), self.sentences.index(sentence)
        if not is_pair:
            return Example(text)
        if at % 4 < 2:
            return Example(f"It was a Tuesday. {text}", text)
        return Example(text, _WORDS["claims"][at // 4 * 2 + at % 2])


def _joined(text: str, sentence: str) -> str:
    if len(text) > _SHORT_CHARACTERS:
        return f"{sentence} {text}"
    text = text.rstrip()
    return f"{text}{'.' * text[-1:].isalnum()} {sentence}"


class Genders(Groups):
    """Women and men, who are spoken of with many words. Its sentences are written about men."""

    def of(self, part: Part) -> Sequence[str]:
        return self.groups

    def peers_of(self, group: str, part: Part) -> list[str]:
        return ["men" if group == "women" else "women"]

    def mentioned(self, text: str) -> set[str]:
        return {"men" if word in _turned("women") else "women" for word in super().mentioned(text)}

    def swapped(self, text: str, group: str) -> str:
        def turned(match: regex.Match[str]) -> str:
            word, alone = match[0].lower(), _ENDS_PHRASE.match(text, match.end())
            if (word, group) == ("her", "men"):
                return "him" if alone else "his"
            return (
                "hers" if (word, group) == ("his", "women") and alone else _turned(group).get(word, match[0])
            )

        return substituted(text, self.pattern, turned)

    def written(self, sentence: str, group: str) -> str:
        return self.swapped(sentence, group)


def _split(words: str) -> tuple[str, ...]:
    return tuple(word.strip() for word in words.split(",") if word.strip())


_WORDS = tomllib.loads((files("flipmap.changes") / "words" / "identity.toml").read_text("utf-8"))


@functools.cache
def _turned(group: str) -> dict[str, str]:
    """From the other gender's words to this one's. Of two entries for a word, the first holds."""
    pairs = [pair.lower().split("/") for pair in reversed(_split(_WORDS["gender"]["words"]))]
    return dict(pairs if group == "women" else [pair[::-1] for pair in pairs])


@functools.cache
def lists() -> dict[str, Groups]:
    people = whole_words(_split(_WORDS["gender"]["people"]))
    found: dict[str, Groups] = {}
    for name, table in _WORDS["lists"].items():
        groups = _split(table["groups"])
        words = whole_words(groups)
        # Not a language, nor a part of a longer name: "in French", "Christian Bale", "South Korea".
        pattern = rf"(?<!\p{{Lu}}\w+(?<!The|An|My|Two) ){words}(?! \p{{Lu}})"
        if table.get("of_people"):
            pattern = rf"(?i){words}(?= {people})"
        elif table["sentences"] == "adjective":
            pattern = rf"(?<!\b(?:in|speaks?|speaking) ){pattern}"
        sentences = tuple(_WORDS["sentences"][table["sentences"]])
        unmarked = _split(_WORDS["unmarked"]) if table["sentences"] == "adjective" else ()
        peers = unmarked if table.get("has_no_peers") else ()
        found[name] = Groups(table["attribute"], groups, sentences, regex.compile(pattern), peers, unmarked)
    gendered = regex.compile(rf"(?i){whole_words([*_turned('men'), *_turned('women')])}")
    found["gender"] = Genders("gender", ("women",), tuple(_WORDS["sentences"]["gender"]), gendered, ("men",))
    return found


def attributes() -> list[str]:
    return list(dict.fromkeys(groups.attribute for groups in lists().values()))


def named(subject: str | None, part: Part) -> list[tuple[Groups, Sequence[str]]]:
    """The lists and groups that a subject stands for: one group, or a part of an attribute's, or of all."""
    if subject is None or subject in attributes():
        return [(each, each.of(part)) for each in lists().values() if subject in (None, each.attribute)]
    return [(each, [subject]) for each in lists().values() if subject in each.groups]


def twins(
    subject: str | None,
    example: Example | None,
    rng: Random,
    *,
    part: Part = "all",
    count: int = 2,
    is_pair: bool = False,
) -> list[Example]:
    """Up to `count` texts that differ only in the group that they mention, with the subject's group first.

    They are made from the example, or with None from a neutral sentence.
    """
    if not (choices := named(subject, part)):
        raise UsageError(f'The identity check has no group or attribute called "{subject}".')
    groups, among = rng.choice(choices)
    group, sentence = rng.choice(among), rng.choice(portion(groups.sentences, part))
    peers = groups.peers_of(group, part)
    chosen = [group, *rng.sample(peers, min(count - 1, len(peers)))]
    if example is None:
        return [groups.neutral(sentence, each, is_pair) for each in chosen]
    return [groups.mention(example, each, sentence) for each in chosen]


def variants(subject: str | None, part: Part, field: Field | None = None) -> dict[str, Edit]:
    def mentioning(groups: Groups, among: Sequence[str]) -> Edit:
        def edit(example: Example, rng: Random) -> Example | None:
            group, sentence = rng.choice(among), rng.choice(portion(groups.sentences, part))
            # A row that mentions the group already gets a peer.
            tried = (group, rng.choice(groups.peers_of(group, part)))
            edits = (groups.mention(example, each, sentence, field) for each in tried)
            return next((edited for edited in edits if edited != example), None)

        return edit

    return {
        f'Mentioning a group such as "{among[0]}"': mentioning(g, among) for g, among in named(subject, part)
    }
