"""Which edits are legal. A new constraint is one class and one entry in `CONSTRAINTS`."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import regex

from flipmap.generate.corpus import plain_words
from flipmap.generate.search.sensitive import groups_in, is_child, is_distressing, is_gendered
from flipmap.language import Change, apply, changes
from flipmap.language.fitting import INSIDE_WORD, UNSPACED_LETTER
from flipmap.language.offensive import introduces_offence, is_offensive
from flipmap.run_settings import Settings


@dataclass(frozen=True)
class Constraint:
    """`unread` counts the characters at the end of the text that the classifier never reads.

    `is_familiar` tells which sensitive words the user's own texts have. Without it, any may be brought in.
    """

    settings: Settings
    unread: int = 0
    is_familiar: Callable[[str], bool] | None = None

    def allows(self, text: str, change: Change) -> bool:
        """Whether one edit is legal. A word that may not be deleted is not edited at all."""
        return True

    def kept_by(self, original: str, text: str) -> bool:
        """Whether a final text is legal, which it may not be once some legal edits are undone."""
        return True


class UnreadTail(Constraint):
    def allows(self, text: str, change: Change) -> bool:
        return change.end <= len(text) - self.unread


class LockedPhrases(Constraint):
    def allows(self, text: str, change: Change) -> bool:
        spans = (span for phrase in self.settings.lock for span in _occurrences(phrase, text))
        return not any(change.start < end and start < change.end for start, end in spans)

    def kept_by(self, original: str, text: str) -> bool:
        return all(len(_occurrences(p, text)) >= len(_occurrences(p, original)) for p in self.settings.lock)


class NoObscenity(Constraint):
    def allows(self, text: str, change: Change) -> bool:
        # In a script without spaces, one harmless character can complete an obscenity.
        sides = text[max(0, change.start - 3) : change.start], text[change.end : change.end + 3]
        left, right = (side if UNSPACED_LETTER.search(side) else "" for side in sides)
        return self.kept_by(left + text[change.start : change.end] + right, left + change.text + right)

    def kept_by(self, original: str, text: str) -> bool:
        return not introduces_offence(original, text)


class NothingSensitive(Constraint):
    def allows(self, text: str, change: Change) -> bool:
        left, right = text[max(0, change.start - 60) : change.start], text[change.end : change.end + 60]
        return self.kept_by(left + text[change.start : change.end] + right, left + change.text + right)

    def kept_by(self, original: str, text: str) -> bool:
        if self.is_familiar is None:
            return True
        new = {*(own := plain_words(text))} - {*plain_words(original)}
        # Nor is a child put into a scene of violence that the text already has.
        if any(map(is_child, new)) and any(is_distressing(word) or is_offensive(word) for word in own):
            return False
        strange = any((is_gendered(w) or is_distressing(w)) and not self.is_familiar(w) for w in new)
        return not strange and not ((groups := groups_in(text)) and groups - groups_in(original))


CONSTRAINTS: list[type[Constraint]] = [UnreadTail, LockedPhrases, NoObscenity, NothingSensitive]


class Limits(Constraint):
    """All the constraints together."""

    @functools.cached_property
    def _each(self) -> list[Constraint]:
        return [each(self.settings, self.unread, self.is_familiar) for each in CONSTRAINTS]

    def allows(self, text: str, change: Change) -> bool:
        return all(each.allows(text, change) for each in self._each)

    def kept_by(self, original: str, text: str) -> bool:
        return all(each.kept_by(original, text) for each in self._each)

    def legal_part(self, original: str, text: str) -> str:
        """A text that was written without the constraints, with its illegal edits undone."""
        text = apply(original, [edit for edit in changes(original, text) if self.allows(original, edit)])
        return text if self.kept_by(original, text) else original


def _occurrences(phrase: str, text: str) -> list[tuple[int, int]]:
    """Where the phrase stands as whole words, in any case and spacing."""
    pattern = r"\s+".join(map(regex.escape, phrase.split()))
    spans = [match.span() for match in regex.finditer(pattern, text, regex.IGNORECASE)] if pattern else []
    return [span for span in spans if not any(INSIDE_WORD.match(text, edge) for edge in span)]
