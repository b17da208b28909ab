"""Which edits are legal. A new constraint is one class and one entry in `CONSTRAINTS`."""

from dataclasses import dataclass

import regex

from flipmap.counterfactuals.settings import Settings
from flipmap.text import Change, apply, changes
from flipmap.text.fitting import INSIDE_WORD, UNSPACED_LETTER
from flipmap.text.offensive import introduces_offence


@dataclass(frozen=True)
class Constraint:
    """`unread` counts the characters at the end of the text that the classifier never reads."""

    settings: Settings
    unread: int = 0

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


CONSTRAINTS: list[type[Constraint]] = [UnreadTail, LockedPhrases, NoObscenity]


class Limits(Constraint):
    """All the constraints together."""

    def allows(self, text: str, change: Change) -> bool:
        return all(each(self.settings, self.unread).allows(text, change) for each in CONSTRAINTS)

    def kept_by(self, original: str, text: str) -> bool:
        return all(each(self.settings, self.unread).kept_by(original, text) for each in CONSTRAINTS)

    def legal_part(self, original: str, text: str) -> str:
        """A text that was written without the constraints, with its illegal edits undone."""
        text = apply(original, [edit for edit in changes(original, text) if self.allows(original, edit)])
        return text if self.kept_by(original, text) else original


def _occurrences(phrase: str, text: str) -> list[tuple[int, int]]:
    """Where the phrase stands as whole words, in any case and spacing."""
    pattern = r"\s+".join(map(regex.escape, phrase.split()))
    spans = [match.span() for match in regex.finditer(pattern, text, regex.IGNORECASE)] if pattern else []
    return [span for span in spans if not any(INSIDE_WORD.match(text, edge) for edge in span)]
