"""Running out of memory: a batch is halved, and anything else is explained."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from flipmap.errors import ModelError

Item = TypeVar("Item")
Result = TypeVar("Result")


def is_out_of_memory(error: Exception) -> bool:
    """Each device has its own way of saying so. Torch's class is known by name, so that it need not load."""
    said = f"{type(error).__name__} {error}" if isinstance(error, RuntimeError) else ""
    return isinstance(error, MemoryError) or any(
        words in said for words in ("OutOfMemory", "out of memory", "allocate memory")
    )


@contextmanager
def memory_advice(who: str = "Flipmap") -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise ModelError(
            f"{who} ran out of memory. Finished work is kept. Close other programs, choose a smaller model "
            "or shorter texts, or set FLIPMAP_DEVICE=cpu if the GPU is full."
        ) from None


def shrinking(work: Callable[[int], Result], size: int, who: str) -> Result:
    """`work` with a batch size of `size`, or with half of that each time it runs out of memory."""
    while size > 1:
        try:
            return work(size)
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
        size //= 2
    with memory_advice(who):
        return work(1)


def halving(
    work: Callable[[list[Item]], Result], batch: Sequence[Item], who: str
) -> Iterator[tuple[list[Item], Result]]:
    """The batch and `work`'s result for it, or else, in order, each of the parts that fit in memory."""
    rest, size = list(batch), len(batch)
    while rest:
        size, result = shrinking(lambda n: (n, work(rest[:n])), min(size, len(rest)), who)
        yield rest[:size], result
        del rest[:size]
