"""Warnings about a file. They are held back, to be logged once it has loaded or shown with its preview."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_notes: ContextVar[list[str]] = ContextVar("notes")


def note(message: str) -> None:
    """Outside `collected`, nobody asks for it."""
    _notes.get([]).append(message)


@contextmanager
def collected() -> Iterator[list[str]]:
    token = _notes.set([])
    try:
        yield _notes.get()
    finally:
        _notes.reset(token)
