"""Identities for models that have no weights file."""

import hashlib


def fingerprint(*parts: object) -> str:
    """A hash of values whose `repr` shows all of them."""
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:32]
