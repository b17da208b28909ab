"""Files that are written whole or not at all, under names that stay inside their folder."""

import errno
import hashlib
import json
import os
import re
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from flipmap.errors import StoreError, UsageError

FREE_SPACE = "Free some disk space and repeat the command: finished work is kept."
_NAME = re.compile(r"\w[\w .()+,-]{0,99}")


def digest(*parts: object) -> str:
    """A short key for plain values, the same in every process and safe as a file name."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def checked_name(name: str) -> str:
    """A name that the user gave to something in the workspace."""
    name = name.strip()
    if not _NAME.fullmatch(name) or ".." in name:
        raise UsageError(
            f"{name!r} cannot be a name. Use up to 100 letters, digits, spaces and . , _ + - ( ), "
            "starting with a letter or a digit.",
            option="name",
        )
    return name


def safe_file_name(name: str) -> str:
    """An uploaded file's name, without folders or characters that a file system might read as orders."""
    last = re.split(r"[/\\]", name)[-1]
    return re.sub(r"[^\w.-]+", "_", last)[-60:].strip(".-") or "upload"


def size_of(path: Path) -> int:
    """The bytes of a file, or of everything under a folder."""
    total = 0
    for file in [path, *path.rglob("*")]:
        with suppress(OSError):  # A running job may have moved it.
            total += file.stat().st_size if file.is_file() else 0
    return total


@contextmanager
def disk_errors(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write into advice."""
    try:
        yield
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        cure = FREE_SPACE if is_full else "Choose a place where you can write."
        raise StoreError(f"Cannot write {path}: {error.strerror or error}. {cure}") from error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only once it is complete."""
    host = digest(socket.gethostname())
    draft = path.with_name(f".{host}-{os.getpid()}-{uuid.uuid4().hex}.part")
    with disk_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        for other in path.parent.glob(f".{host}-*-*.part"):
            if not psutil.pid_exists(int(other.name.split("-")[1])):  # Its writer was killed.
                with suppress(OSError):
                    other.unlink()
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with atomic(path) as draft:
        draft.write_bytes(content)
