"""Where model work runs: in this process, or on Ray."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from flipmap.errors import OPTION, UsageError
from flipmap.jobs.chunks import CHUNK_ROWS

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    ray: str | None
    count: int | None

    def __post_init__(self) -> None:
        if self.count and not self.ray:
            raise UsageError(
                f"{OPTION.workers} counts Ray workers. Add {OPTION.ray} local, or {OPTION.ray} ADDRESS."
            )

    def spread(
        self, work: Callable[[Chunk], Result], chunks: Iterable[Chunk]
    ) -> Iterator[tuple[int, Result]]:
        """`work` on each chunk. Gives each chunk's position and result as it finishes.

        `work` is a module's function, or a `partial` of one. It may hold a Classifier, but no service.
        """
        if not self.ray:
            return enumerate(map(work, chunks))
        from flipmap.jobs.cluster import spread

        return spread(work, chunks, self.ray, self.count)

    def chunk_rows(self) -> int:
        """The most rows for a chunk of `spread`. Ray's workers share the hundred that a kill may cost."""
        if not self.ray:
            return CHUNK_ROWS
        from flipmap.jobs.cluster import actors_at

        return max(1, CHUNK_ROWS // len(actors_at(self.ray, self.count)))
