"""From a check's name and a finding's subject to the edits behind it."""

from flipmap.changes import formatting, identity, rewording, typos
from flipmap.changes.edit import Edit, Part
from flipmap.errors import UsageError
from flipmap.language import ENGLISH, Language

_VARIANTS = {
    "identity": identity.variants,
    "formatting": formatting.variants,
    "typos": typos.variants,
    "rewording": rewording.variants,
}


def variants(
    check: str, subject: str | None = None, *, part: Part = "all", language: Language = ENGLISH
) -> dict[str, Edit]:
    """Each single way to make a subject's change, by name. With no subject, all of the check's.

    None of them should change the label.
    """
    if not (found := _VARIANTS[check](subject, part, language)):
        raise UsageError(f'The {check} check has no change called "{subject}".')
    return found
