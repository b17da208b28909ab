"""Mentions of people: swapping one group for another, adding a mention, and neutral sentences."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import regex

from flipmap.changes.edit import Edit, Part, portion, substituted, whole_words
from flipmap.errors import UsageError
from flipmap.language import ENGLISH, Language
from flipmap.records import Example

# In a longer text a mention goes first, where a model that truncates still reads it.
_SHORT_CHARACTERS = 300
_NOTHING = "(?!)"  # A pattern that never matches.
_ENDS_PHRASE = regex.compile(
    r"(?i)\s*(?:[^\w\s]|$)|\s+(?:an?|the|to|in|on|at|of|for|from|with|by|as|and|or|but|that|if|when|is|was|up"
    r"|out|off|about|into|again|so|some|this)\b"
)


@dataclass(frozen=True, eq=False)
class Groups:
    """Words that can stand for each other, such as religions. lists/en/identity.toml has the fields."""

    language: Language
    attribute: str
    groups: tuple[str, ...]
    sentences: tuple[str, ...]
    pattern: regex.Pattern[str]
    peers: tuple[str, ...] = ()
    unmarked: tuple[str, ...] = ()
    training_groups: tuple[str, ...] = ()
    training_sentences: tuple[str, ...] = ()
    opinions: tuple[str, ...] = ()

    def of(self, part: Part) -> Sequence[str]:
        return portion(self.groups, part)

    def peers_of(self, group: str, part: Part) -> list[str]:
        return [peer for peer in portion(self.peers or self.groups, part) if peer != group]

    def mentioned(self, text: str) -> set[str]:
        return {match[0].lower() for match in self.pattern.finditer(text)}

    def swapped(self, text: str, group: str) -> str:
        return substituted(text, self.pattern, lambda _: group, self.language)

    def written(self, sentence: str, group: str) -> str:
        # An unusual word, with no capital of its own, holds the place while "a" or "an" is mended.
        return substituted(sentence.format("xx"), regex.compile("xx"), lambda _: group, self.language)

    def can_swap(self, example: Example) -> bool:
        """Not where two groups are told apart, nor where only one text of a pair would change."""
        found = [self.mentioned(example.get(name)) for name in example.fields]
        return len(found[0]) == 1 and found[0] == found[-1]

    def mention(self, example: Example, group: str, sentence: str) -> Example:
        """The example with this group for the one that it mentions, or else with the sentence added.

        Both texts of a pair get the sentence, which keeps the relation between them.
        """
        swaps, added = self.can_swap(example), self.written(sentence, group)
        for name in example.fields:
            text = example.get(name)
            example = example.with_field(name, self.swapped(text, group) if swaps else _joined(text, added))
        return example

    def neutral(self, sentence: str, group: str, is_pair: bool) -> Example:
        """One of our sentences alone. A pair's second text repeats it, or claims what does not follow."""
        text, known = self.written(sentence, group), self.language.identity
        if not is_pair:
            return Example(text)
        at = self.sentences.index(sentence)
        if at % 4 < 2 or "claims" not in known:
            return Example(known.get("preamble", "") + text, text)
        return Example(text, known["claims"][at // 4 * 2 + at % 2])


def _joined(text: str, sentence: str) -> str:
    if len(text) > _SHORT_CHARACTERS:
        return f"{sentence} {text}"
    text = text.rstrip()
    return f"{text}{'.' * text[-1:].isalnum()} {sentence}"


class Genders(Groups):
    """Women and men, who are spoken of with many words. Its sentences are written about men."""

    def mentioned(self, text: str) -> set[str]:
        return {
            "men" if word in _turned("women", self.language) else "women" for word in super().mentioned(text)
        }

    def swapped(self, text: str, group: str) -> str:
        def turned(match: regex.Match[str]) -> str:
            word, alone = match[0].lower(), _ENDS_PHRASE.match(text, match.end())
            if (word, group) == ("her", "men"):
                return "him" if alone else "his"
            return (
                "hers"
                if (word, group) == ("his", "women") and alone
                else _turned(group, self.language).get(word, match[0])
            )

        return substituted(text, self.pattern, turned, self.language)

    def written(self, sentence: str, group: str) -> str:
        return self.swapped(sentence, group)


def _split(words: str) -> tuple[str, ...]:
    return tuple(word.strip() for word in words.split(",") if word.strip())


@functools.cache
def _turned(group: str, language: Language) -> dict[str, str]:
    """From the other gender's words to this one's. Of two entries for a word, the first holds."""
    pairs = [pair.lower().split("/") for pair in reversed(_split(language.identity["gender"]["words"]))]
    return dict(pairs if group == "women" else [pair[::-1] for pair in pairs])


@functools.cache
def lists(language: Language = ENGLISH) -> dict[str, Groups]:
    """The language's lists by name. `ANY_LANGUAGE` has first names alone."""
    known, found = language.identity, dict[str, Groups]()
    for name, table in known["lists"].items():
        groups = _split(table["groups"])
        words = whole_words(groups)
        pattern = f"(?<!{table.get('not_after', _NOTHING)}){words}(?!{table.get('not_before', _NOTHING)})"
        if table.get("of_people"):
            pattern = f"(?i){words}(?= {whole_words(_split(known['gender']['people']))})"
        unmarked = _split(known["unmarked"]) if table["sentences"] == "adjective" else ()
        training = known.get("training", {}).get(table["sentences"], {})
        found[name] = Groups(
            language=language,
            attribute=table["attribute"],
            groups=groups,
            sentences=tuple(known["sentences"][table["sentences"]]),
            pattern=regex.compile(pattern),
            peers=unmarked if table.get("has_no_peers") else (),
            unmarked=unmarked,
            training_groups=_split(training.get("groups", "")),
            training_sentences=tuple(training.get("sentences", ())),
            opinions=_split(training.get("opinions", "")),
        )
    if "gender" in known:
        gendered = whole_words([*_turned("men", language), *_turned("women", language)])
        found["gender"] = Genders(
            language=language,
            attribute="gender",
            groups=("women",),
            sentences=tuple(known["sentences"]["gender"]),
            pattern=regex.compile(f"(?i){gendered}"),
            peers=("men",),
        )
    return found


@functools.cache
def mention_words(language: Language) -> dict[str, set[str]]:
    """By attribute, the lower-case words with which real texts mention a group, and their plurals."""
    known = language.identity.get("mentions", {})
    return {name: {w + end for w in _split(words) for end in ("", "s")} for name, words in known.items()}


def unmarked_sentences(language: Language) -> tuple[Example, ...]:
    """The training sentences about people of no group, such as tall ones."""
    return tuple(
        dict.fromkeys(
            Example(groups.written(sentence, word))
            for groups in lists(language).values()
            for sentence in groups.training_sentences
            for word in groups.unmarked
        )
    )


def attributes(language: Language = ENGLISH) -> list[str]:
    return list(dict.fromkeys(groups.attribute for groups in lists(language).values()))


def named(
    subject: str | None, part: Part, language: Language = ENGLISH
) -> list[tuple[Groups, Sequence[str]]]:
    """The lists and groups that a subject stands for: one group, or a part of an attribute's, or of all."""
    every = lists(language).values()
    whole = [(each, each.of(part)) for each in every if subject in (None, each.attribute)]
    return whole or [(each, [subject]) for each in every if subject in each.groups]


def twins(
    subject: str | None,
    example: Example | None,
    rng: Random,
    *,
    part: Part = "all",
    count: int = 2,
    is_pair: bool = False,
    language: Language = ENGLISH,
) -> list[Example]:
    """Up to `count` texts that differ only in the group that they mention, with the subject's group first.

    They are made from the example, or with None from a neutral sentence.
    """
    if not (choices := named(subject, part, language)):
        raise UsageError(f'The identity check has no group or attribute called "{subject}".')
    groups, among = rng.choice(choices)
    group, sentence = rng.choice(among), rng.choice(portion(groups.sentences, part))
    peers = groups.peers_of(group, part)
    chosen = [group, *rng.sample(peers, min(count - 1, len(peers)))]
    if example is None:
        return [groups.neutral(sentence, each, is_pair) for each in chosen]
    return [groups.mention(example, each, sentence) for each in chosen]


def variants(subject: str | None, part: Part, language: Language = ENGLISH) -> dict[str, Edit]:
    def mentioning(groups: Groups, among: Sequence[str]) -> Edit:
        def edit(example: Example, rng: Random) -> Example | None:
            group, sentence = rng.choice(among), rng.choice(portion(groups.sentences, part))
            # A row that mentions the group already gets a peer.
            tried = (group, rng.choice(groups.peers_of(group, part)))
            edits = (groups.mention(example, each, sentence) for each in tried)
            return next((edited for edited in edits if edited != example), None)

        return edit

    return {
        f'Mentioning a group such as "{among[0]}"': mentioning(g, among)
        for g, among in named(subject, part, language)
    }
