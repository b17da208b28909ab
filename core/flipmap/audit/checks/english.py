"""The reason that checks with English word lists give for other data."""

from flipmap.audit.audit_input import AuditInput
from flipmap.changes.language import is_english


def needs_english(audit: AuditInput) -> str | None:
    if is_english(audit.dataset.frame["text"].tolist()):
        return None
    return "Its word lists are in English, and this data does not seem to be."
