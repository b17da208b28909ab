"""Who is working on what. The system frees a file lock when its process dies, however it dies."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from flipmap.records import Progress, no_progress
from flipmap.store.files import disk_errors


class Locks:
    """Locks by name, between threads as well as processes."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def claim(self, name: str) -> BaseFileLock | None:
        """The lock, which any thread may release, or None if it has an owner."""
        # Asking who owns a lock takes it for a moment. One at a time, so that no asker is taken for an owner.
        with disk_errors(self._folder), self._lock("claims"):
            lock = self._lock(name)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                return None
            return lock

    def busy(self, name: str) -> bool:
        with disk_errors(self._folder), self._lock("claims"):
            try:
                with self._lock(name).acquire(blocking=False):
                    return False
            except Timeout:
                return True

    @contextmanager
    def turn(self, name: str, progress: Progress = no_progress) -> Iterator[None]:
        """Wait until the present owner has finished or died, and then be the owner."""
        while (lock := self.claim(name)) is None:
            progress("Waiting for the same work in another tab or process", 0, 0)
            time.sleep(0.2)
        try:
            yield
        finally:
            lock.release()

    def _lock(self, name: str) -> BaseFileLock:
        self._folder.mkdir(exist_ok=True)
        return FileLock(self._folder / f"{name}.lock", thread_local=False)
