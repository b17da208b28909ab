"""A file's bytes, unpacked and within the size limit, and its lines of text."""

import codecs
import gzip
import io
import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from flipmap.data.limits import LIMITS, check_limit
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


def text_stream(file: File, encoding: str | None, notes: list[str]) -> io.TextIOWrapper:
    """The file as text with its own line ends: Unicode, or else `encoding`, by default Windows-1252."""
    from bs4.dammit import UnicodeDammit

    check_limit("lines", line_count(file), file.name)
    named = [json.detect_encoding(file.data), _codec(encoding or "cp1252")]
    decoded = UnicodeDammit(file.data, user_encodings=named)
    used, marked = decoded.original_encoding or "", decoded.detector.sniffed_encoding
    # Where both fail the library goes on to guess, which would garble letters in silence.
    is_guess = decoded.contains_replacement_characters or used not in ([marked] if marked else named)
    if decoded.markup and is_guess:
        raise DataError(
            f"{_fault(file, marked or encoding or named[0])}. "
            f"Name the file's encoding with {OPTION.encoding}, or correct that line."
        )
    if used == "cp1252" and not encoding:
        notes.append(
            f"{_fault(file, named[0])}, so the file was read as Windows-1252. "
            f"If its letters look wrong, correct that line or name the encoding with {OPTION.encoding}."
        )
    return io.TextIOWrapper(io.BytesIO(decoded.markup), used or "utf-8", newline="")


def line_count(file: File) -> int:
    return max(file.data.count(b"\n"), file.data.count(b"\r")) + (not file.data.endswith((b"\n", b"\r")))


def _codec(name: str) -> str:
    try:
        "".encode(name)  # Codecs such as zlib are not for text.
    except (LookupError, ValueError):
        raise DataError(
            f'{OPTION.encoding} "{name}" is unknown. Give a name such as gbk or cp1251.'
        ) from None
    return codecs.lookup(name).name


def _fault(file: File, encoding: str) -> str:
    line = file.data.decode(encoding, "replace").partition("\ufffd")[0].count("\n") + 1
    return f"Line {line} of {file.name} has bytes that are not {encoding.upper().removesuffix('-SIG')} text"
