"""Progress and warnings, on standard error."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flipmap.errors import logger


class Bars:
    """A `Progress` with a bar for each stage. Without a terminal it writes seldom, to spare log files."""

    def __init__(self) -> None:
        self._stage: str | None = None
        self._bar: Any = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        from tqdm import tqdm

        if stage != self._stage:
            self.close()
            if 0 < total <= done:
                return
            pause = 0.2 if sys.stderr.isatty() else 10
            self._stage = stage
            self._bar = tqdm(desc=stage, total=total or None, initial=done, mininterval=pause, miniters=1)
        self._bar.total = total or None
        self._bar.update(done - self._bar.n)
        if 0 < total <= done:
            self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._stage = self._bar = None


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)


@contextmanager
def messages_on_stderr() -> Iterator[None]:
    handler = _Messages()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
