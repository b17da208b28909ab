"""A file's bytes, unpacked and within the size limit, and its lines of text."""

import gzip
import io
import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from flipmap.datasets.limits import LIMITS, check_limit
from flipmap.errors import DataError

_CHUNK = 2**24


@dataclass(frozen=True)
class File:
    """A file in memory, such as an upload. The name is for messages and its extension; it is never opened."""

    name: str
    data: bytes = field(repr=False)

    @property
    def extension(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix


def read_file(path: Path) -> File:
    try:
        check_limit("bytes", path.stat().st_size, path.name)
        with path.open("rb") as stream:
            # A pipe has no size to check beforehand.
            return File(path.name, stream.read(-1 if path.is_file() else LIMITS["bytes"] + 1))
    except IsADirectoryError:
        raise DataError(f"{path} is a folder. Name one of the files in it.") from None
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}. Check the path and its rights.") from None


def unpacked(file: File) -> File:
    check_limit("bytes", len(file.data), file.name)
    if not file.data.startswith(b"\x1f\x8b"):
        return file
    try:
        with gzip.open(io.BytesIO(file.data)) as stream:
            # Measured first, so that a file that is too large never fills the memory.
            while stream.read(_CHUNK):
                check_limit("bytes", stream.tell(), f"{file.name}, unpacked,")
            size = stream.tell()
            stream.seek(0)
            return File(file.name, stream.read(size))
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{file.name} is a damaged gzip file ({error}). Copy or pack it again.") from None


def text_stream(file: File, notes: list[str]) -> io.TextIOWrapper:
    """The file as text with its own line ends: UTF-8, UTF-16 or UTF-32, or else Windows-1252."""
    check_limit("lines", max(file.data.count(b"\n"), file.data.count(b"\r")), file.name)
    encoding: str = json.detect_encoding(file.data)
    try:
        file.data.decode(encoding)
    except UnicodeDecodeError as error:
        line = file.data.count(b"\n", 0, error.start) + 1
        if encoding != "utf-8" or not _is_windows_1252(file.data):
            raise DataError(
                f"Line {line} of {file.name} has bytes that are not {encoding.upper().removesuffix('-SIG')} "
                "text. Correct that line, or save the file as UTF-8."
            ) from None
        encoding = "cp1252"
        notes.append(
            f"Line {line} of {file.name} is not UTF-8, so the file was read as Windows-1252. "
            "If its letters look wrong, save it as UTF-8."
        )
    return io.TextIOWrapper(io.BytesIO(file.data), encoding, newline="")


def _is_windows_1252(data: bytes) -> bool:
    """False also for UTF-8 with a few damaged bytes, all of whose accents Windows-1252 would garble."""
    readable = data.decode("utf-8", "ignore")
    accents = len(readable) - len(readable.encode("ascii", "ignore"))
    damaged = len(data) - len(readable.encode())
    return accents < damaged and len(data.decode("cp1252", "ignore")) == len(data)
