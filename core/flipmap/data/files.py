"""A file's bytes, unpacked and within the size limit, and its lines of text."""

import gzip
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import ZipFile

from flipmap.data.limits import LIMITS, check_limit
from flipmap.data.notes import note
from flipmap.errors import OPTION, DataError

_CHUNK = 2**24


@dataclass(frozen=True)
class File:
    """A file in memory, such as an upload. The name is for messages and its extension; it is never opened."""

    name: str
    data: bytes = field(repr=False)

    @property
    def extension(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    def open(self) -> io.BytesIO:
        return io.BytesIO(self.data)

    def check_unpacked(self, size: int) -> None:
        check_limit("bytes", size, f"{self.name}, unpacked,")


def read_file(path: Path) -> File:
    try:
        check_limit("bytes", path.stat().st_size, path.name)
        with path.open("rb") as stream:
            # A pipe has no size to check beforehand.
            return File(path.name, stream.read(-1 if path.is_file() else LIMITS["bytes"] + 1))
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}. Check the path and its rights.") from None


@contextmanager
def reading_as(kind: str, name: object) -> Iterator[None]:
    """The libraries that unpack a file let errors of every sort through, such as those of zlib."""
    try:
        yield
    except DataError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())
        raise DataError(
            f"{name} is not a readable {kind} file ({cause}). Mend it, or copy it again."
        ) from None


def unpacked(file: File) -> File:
    check_limit("bytes", len(file.data), file.name)
    if not file.data.startswith(b"\x1f\x8b"):
        return file
    with reading_as("gzip", file.name), gzip.open(file.open()) as stream:
        # Measured first, so that a file that is too large never fills the memory.
        while stream.read(_CHUNK):
            file.check_unpacked(stream.tell())
        stream.seek(0)
        return File(file.name, stream.read())


def zip_archive(file: File) -> ZipFile:
    archive = ZipFile(file.open())
    file.check_unpacked(sum(member.file_size for member in archive.infolist()))
    return archive


def text_stream(file: File, encoding: str | None) -> io.TextIOWrapper:
    """The file as text with its own line ends: Unicode, or else `encoding`, by default Windows-1252."""
    check_limit("lines", line_count(file), file.name)
    used: str = json.detect_encoding(file.data)
    cure = f"correct that line or name the encoding with {OPTION.encoding}."
    fault = _fault(file, used)
    if fault and used == "utf-8":
        if encoding:
            used, fault = encoding, _fault(file, encoding)
        elif _is_windows_text(file):
            note(f"{fault}, so the file was read as Windows-1252. If its letters look wrong, {cure}")
            used, fault = "cp1252", None
    if fault:
        raise DataError(f"{fault}: {cure}")
    return io.TextIOWrapper(file.open(), used, newline="")


def line_count(file: File) -> int:
    return max(map(file.data.count, b"\r\n")) + (file.data[-1:] not in b"\r\n")


def _is_windows_text(file: File) -> bool:
    """Damaged UTF-8 decodes as Windows-1252 too, but with garbled letters, which ftfy recognises."""
    import ftfy

    text = file.data.decode("cp1252", "replace")
    return "\ufffd" not in text and ftfy.fix_encoding(text) == text


def _fault(file: File, encoding: str) -> str | None:
    try:
        file.data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding, "replace").count("\n") + 1
        return (
            f"Line {line} of {file.name} has bytes that are not {encoding.upper().removesuffix('-SIG')} text"
        )
    except (LookupError, ValueError):
        raise DataError(
            f'{OPTION.encoding} "{encoding}" is unknown. Give a name such as gbk or cp1251.'
        ) from None
    return None
