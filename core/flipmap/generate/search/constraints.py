"""Legal edits spare the unread tail and locked phrases, and bring in nothing obscene or sensitive."""

from collections.abc import Callable
from dataclasses import dataclass

import regex

from flipmap.generate.corpus import plain_words
from flipmap.generate.search.sensitive import groups_in, is_child, is_distressing, is_gendered
from flipmap.language import Change, apply, changes
from flipmap.language.fitting import INSIDE_WORD, UNSPACED_LETTER
from flipmap.language.offensive import introduces_offence, is_offensive
from flipmap.run_settings import Settings

_CONTEXT = 60  # Characters on each side of an edit.


@dataclass(frozen=True)
class Limits:
    """`unread` counts the characters at the end of the text that the classifier never reads.

    `is_familiar` tells which sensitive words the user's own texts have. Without it, any may be brought in.
    """

    settings: Settings
    unread: int = 0
    is_familiar: Callable[[str], bool] | None = None

    def allows(self, text: str, change: Change) -> bool:
        """Whether one edit is legal. A word that may not be deleted is not edited at all."""
        start, end = change.start, change.end
        locked = (span for phrase in self.settings.lock for span in _occurrences(phrase, text))
        if end > len(text) - self.unread or any(start < stop and first < end for first, stop in locked):
            return False
        old, left, right = text[start:end], text[:start][-_CONTEXT:], text[end : end + _CONTEXT]
        # In a script without spaces, one harmless character can complete an obscenity.
        touching = [side if UNSPACED_LETTER.search(side) else "" for side in (left[-3:], right[:3])]
        is_obscene = introduces_offence(old.join(touching), change.text.join(touching))
        return not (is_obscene or self._is_sensitive(left + old + right, left + change.text + right))

    def kept_by(self, original: str, text: str) -> bool:
        """Whether a final text is legal, which it may not be once some legal edits are undone."""
        is_lost = any(len(_occurrences(p, text)) < len(_occurrences(p, original)) for p in self.settings.lock)
        return not (is_lost or introduces_offence(original, text) or self._is_sensitive(original, text))

    def legal_part(self, original: str, text: str) -> str:
        """A text that was written without the constraints, with its illegal edits undone."""
        text = apply(original, [edit for edit in changes(original, text) if self.allows(original, edit)])
        return text if self.kept_by(original, text) else original

    def _is_sensitive(self, original: str, text: str) -> bool:
        if self.is_familiar is None:
            return False
        new = {*(own := plain_words(text))} - {*plain_words(original)}
        # Nor is a child put into a scene of violence that the text already has.
        if any(map(is_child, new)) and any(is_distressing(word) or is_offensive(word) for word in own):
            return True
        strange = any((is_gendered(w) or is_distressing(w)) and not self.is_familiar(w) for w in new)
        return strange or bool((groups := groups_in(text)) and groups - groups_in(original))


def _occurrences(phrase: str, text: str) -> list[tuple[int, int]]:
    """Where the phrase stands as whole words, in any case and spacing."""
    pattern = r"\s+".join(map(regex.escape, phrase.split()))
    spans = [match.span() for match in regex.finditer(pattern, text, regex.IGNORECASE)] if pattern else []
    return [span for span in spans if not any(INSIDE_WORD.match(text, edge) for edge in span)]
