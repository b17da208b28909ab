"""Noticing that the model behind a function has changed: its code, its data, or a file that it reads.

A few fixed texts cannot show that, since a change may touch only some of the user's rows.
"""

import functools
import os
import stat
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from flipmap.models.fingerprint import file_digest, fingerprint
from flipmap.models.lock import FairLock
from flipmap.models.reachable import Reachable, is_library

_SYSTEM = ("/proc/", "/sys/", "/dev/")
_FREE_SECONDS = 0.002
_TIME_SHARE = 0.02
_thread = threading.local()


@dataclass(frozen=True)
class State:
    """Other `code` is another model. Other `data` may be: it can also be a time, or the order of a set."""

    code: str
    data: str


class Watch:
    """All that one function was seen to depend on. Hold `lock` while using it."""

    def __init__(self, package: str = "") -> None:
        self.token = uuid.uuid4().hex
        self.lock = FairLock()
        self.files: dict[str, str] = {}
        """The digest of each file, as it was when last read."""
        self._package = package
        self._written: set[str] = set()
        # What the function changes itself, a counter or a cache, is no part of the model.
        self._volatile: set[str] = set()
        self._first: dict[str, int] | None = None
        self._walk_seconds = self._walked_at = 0.0

    def state(self, root: object) -> State:
        now = self._walk(root)
        for source in now.sources - self.files.keys():
            self.files[source] = file_digest(source)
        if self._first is None:
            self._first = now.data
        # Data that changed in this process, and not by the function's own doing, was changed on purpose.
        changed = sorted((path, now.data.get(path)) for path in self._differing(self._first, now.data))
        # The function may still hold what a file said before.
        outdated = sorted(item for item in self.files.items() if file_digest(item[0]) != item[1])
        variables = sorted((name, os.environ.get(name)) for name in now.variables)
        return State(
            fingerprint(sorted(now.code.values()), changed, outdated), fingerprint(self._first, variables)
        )

    @contextmanager
    def calling(self, root: object) -> Iterator[None]:
        """Note what the function reads and changes inside the block. A large model is walked less often."""
        spare = max(_FREE_SECONDS, _TIME_SHARE * (time.monotonic() - self._walked_at))
        before = self._walk(root).data if self._first is None or self._walk_seconds <= spare else None
        try:
            with self.reading():
                yield
        finally:
            if before is not None:
                self._volatile |= self._differing(before, self._walk(root).data)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Note the files that this thread reads inside the block."""
        _listen()
        outer, opened = getattr(_thread, "opened", None), dict[str, object]()
        _thread.opened = opened
        try:
            yield
        finally:
            _thread.opened = outer
            for path, stamp in opened.items():
                if stamp is None or stamp != _stamp(path):
                    self._written.add(path)
                    self.files.pop(path, None)
                elif path not in self._written:
                    self.files[path] = file_digest(path)

    def _walk(self, root: object) -> Reachable:
        start = time.process_time()
        found = Reachable(root, self._package, self._volatile)
        self._walk_seconds, self._walked_at = time.process_time() - start, time.monotonic()
        return found

    def _differing(self, old: dict[str, int], new: dict[str, int]) -> set[str]:
        paths = {path for path, _ in old.items() ^ new.items()}
        under = tuple(f"{path}/" for path in self._volatile) if paths else ()
        return {path for path in paths if not f"{path}/".startswith(under)}


@functools.cache
def _listen() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "sqlite3.connect") or (opened := getattr(_thread, "opened", None)) is None:
        return
    if isinstance(arguments[0], str | bytes | os.PathLike):
        path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
        if not (
            is_library(path) or path.startswith(_SYSTEM) or "__pycache__" in path or path.endswith(".py")
        ):
            is_written = event == "open" and arguments[2] & os.O_WRONLY
            if is_written or (stamp := _stamp(path)) is not None:
                opened.setdefault(path, None if is_written else stamp)


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return (status.st_size, status.st_mtime_ns) if stat.S_ISREG(status.st_mode) else None
