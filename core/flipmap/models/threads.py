"""Work in a thread that does not keep the process alive."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

obey_cancel: contextvars.ContextVar[Callable[[], None]] = contextvars.ContextVar("obey", default=lambda: None)
"""Raises `Cancelled` once the job behind this thread is cancelled. For waits that report no progress."""


def in_background(work: Callable[[Item], Result], item: Item) -> Future[Result]:
    """A ThreadPoolExecutor joins its threads at exit, so Ctrl-C would wait for a server that hangs."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work(item))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    return future
