"""Digests of values and files, from which a model's identity is made."""

import functools
import hashlib
from importlib.metadata import version
from pathlib import Path


def fingerprint(*parts: object) -> str:
    """A hash of values whose `repr` shows all of them."""
    return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:32]


@functools.cache
def code_version() -> str:
    """Changes with Flipmap's code and word lists, and with the libraries that answer for a model."""
    own = (file for file in Path(__file__).parents[1].rglob("*.*") if file.suffix in (".py", ".toml", ".txt"))
    return fingerprint(*map(version, ("scikit-learn", "transformers")), *map(file_digest, sorted(own)))


def file_digest(path: str | Path) -> str:
    """The SHA-256 of a file, or nothing where it cannot be read. It is read again once it has changed."""
    try:
        status = Path(path).stat()
        return _digest(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except OSError:
        return ""


@functools.lru_cache(1024)
def _digest(path: str | Path, *stamp: int) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
