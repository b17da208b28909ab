"""Reading a flag's value. A slip is refused here, before any work."""

import re
from argparse import ArgumentTypeError
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path


def _names(value: str) -> tuple[str, ...]:
    return tuple(map(str.strip, value.split(","))) if value else ()


def _positive(value: str) -> int:
    if not value.isdecimal() or int(value) < 1:
        raise ArgumentTypeError(f"{value!r} is not a whole number of at least 1")
    return int(value)


def _share(value: str) -> float:
    with suppress(ValueError):
        if 0 <= float(value) <= 1:
            return float(value)
    raise ArgumentTypeError(f"{value!r} is not a number from 0 to 1, such as 0.9")


def _row_numbers(value: str) -> list[int]:
    if not re.fullmatch(r" *\d+ *(, *\d+ *)*", value):
        raise ArgumentTypeError(f"{value!r} is not a list of row numbers, such as 0,5,12")
    return list(map(int, _names(value)))


def _hypothesis(value: str) -> tuple[str, str]:
    label, _, sentence = map(str.strip, value.partition("="))
    if not (label and sentence):
        raise ArgumentTypeError(f"{value!r} does not have the form LABEL=SENTENCE")
    return label, sentence


def _thresholds(value: str) -> list[tuple[str, float]]:
    if not re.fullmatch(r"(.+?=[^,=]+,?)+", value):
        raise ArgumentTypeError(f"{value!r} is not LABEL=P, such as spam=0.3")
    return [(label.strip(), _share(least)) for label, least in re.findall(r"(.+?)=([^,=]+)(?:,|$)", value)]


def _floor(value: str) -> tuple[str | None, float]:
    name, _, floor = value.rpartition("=")
    return name or None, _share(floor)


def _prompt(path: str) -> str:
    try:
        text = Path(path).expanduser().read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise ArgumentTypeError(f"{path} is not a readable text file ({error})") from None
    if not text.strip():
        raise ArgumentTypeError(f"{path} is empty")
    return text


def _output(endings: str, value: str) -> Path:
    path = Path(value).expanduser()
    if path.suffix.lower() not in re.findall(r"\.\w+", endings):
        raise ArgumentTypeError(f"{value} must end in {endings}")
    if path.is_dir():
        raise ArgumentTypeError(f"{value} is a folder: name a file")
    return path


READERS: dict[str, Callable[[str], object]] = {
    "N": _positive,
    "ID": _positive,
    "S": int,
    "ROW": int,
    "ITEM": int,
    "X": float,
    "P": _share,
    "A,B": _names,
    "COL,COL": _names,
    "ID,ID": _names,
    "ROW,ROW": _row_numbers,
    "K,K": lambda value: list(map(_positive, _names(value))),
    "LABEL=SENTENCE": _hypothesis,
    "LABEL=P": _thresholds,
    "[NAME=]P": _floor,
    "PROMPT_FILE": _prompt,
    "TABLE": partial(_output, ".csv, .jsonl or .parquet"),
    "FILE.html": partial(_output, ".html, .htm or .md"),
    "FILE.jsonl": partial(_output, ".jsonl"),
    "FILE.xml": partial(_output, ".xml"),
}
"""By placeholder. The value of any other is taken as it is."""
