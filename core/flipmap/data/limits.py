"""The most that Flipmap reads. SNLI's training file, for scale, has 550,000 rows in half a gigabyte."""

from flipmap.errors import OPTION, DataError

LIMITS = {
    "bytes": 2**30,
    "lines": 20_000_000,
    "rows": 5_000_000,
    "columns": 2_000,
    "characters": 1_000_000,
    "classes": 1_000,
}

_CURES = {
    "bytes": "Split the file, or drop the columns that you do not need.",
    "lines": "Split the file.",
    "rows": "Split the file.",
    "columns": "Drop the columns that you do not need.",
    "characters": "Shorten that text, or look for a quote that is never closed.",
    "classes": f"Is that the right column? Choose another with {OPTION.label}. "
    f"If it holds scores, name their class with {OPTION.class_name}.",
}


def check_limit(unit: str, count: int, subject: str) -> None:
    if count > LIMITS[unit]:
        raise DataError(f"{subject} is over the limit of {LIMITS[unit]:,} {unit}. {_CURES[unit]}")
