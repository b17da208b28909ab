"""The last few results of a kind, for work that `lru_cache` cannot wrap because it reports progress."""

import functools
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    def __init__(self, size: int) -> None:
        self._slot: Callable[[Hashable], list[T]] = functools.lru_cache(size)(lambda key: [])

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        if not (slot := self._slot(key)):
            slot.append(make())
        return slot[0]
