"""From a check's name and a finding's subject to the edits behind it."""

from flipmap.changes import formatting, identity, rewording, typos
from flipmap.changes.edit import Edit, Part, any_of
from flipmap.errors import UsageError
from flipmap.language import ENGLISH, Language
from flipmap.records import Field

_VARIANTS = {
    "identity": identity.variants,
    "formatting": formatting.variants,
    "typos": typos.variants,
    "rewording": rewording.variants,
}


def variants(
    check: str,
    subject: str | None = None,
    *,
    part: Part = "all",
    field: Field | None = None,
    language: Language = ENGLISH,
) -> dict[str, Edit]:
    """Each single way to make a subject's change, by name. With no subject, all of the check's.

    None of them should change the label. `field` limits them to one text of a pair.
    """
    if check not in _VARIANTS:
        raise UsageError(f'"{check}" makes no edits that keep the label. These do: {", ".join(_VARIANTS)}.')
    if not (found := _VARIANTS[check](subject, part, field, language)):
        raise UsageError(f'The {check} check has no change called "{subject}".')
    return found


def edit_for(
    check: str,
    subject: str | None = None,
    *,
    part: Part = "all",
    field: Field | None = None,
    language: Language = ENGLISH,
) -> Edit:
    """An edit that makes a random one of the subject's `variants`."""
    return any_of(list(variants(check, subject, part=part, field=field, language=language).values()))
