"""Deleting something that has a kind and a name."""

from collections.abc import Callable, Sequence

from pages.parts import asking


def offer(kind: str, key: str, name: str, delete: Callable[[], None], affects: Sequence[str] = ()) -> None:
    asking.button("Delete", f"the {kind} “{name}”", f"{kind}-{key}", delete, affects)
