"""Keeps a spreadsheet from running a CSV cell as a formula, in a way that can be undone."""

import re
from collections.abc import Iterable

# Apostrophes in front count too: otherwise the texts =1 and '=1 would be written alike.
_NEEDS_GUARD = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")

_EXPORT_COLUMNS = frozenset({"row", "pair", "label_source"})


def guard(text: str) -> str:
    """The text as a CSV cell: with an apostrophe in front if it could start a formula."""
    return f"'{text}" if _NEEDS_GUARD.match(text) else text


def unguard(cell: str) -> str:
    """The exact inverse of `guard`."""
    return cell[1:] if cell.startswith("'") and _NEEDS_GUARD.match(cell) else cell


def is_export(columns: Iterable[str]) -> bool:
    """Whether a header looks like Flipmap's. In any other file an apostrophe is the user's own."""
    return not _EXPORT_COLUMNS.isdisjoint(columns)


def is_rows_export(columns: Iterable[str]) -> bool:
    """Whether it is Flipmap's beyond doubt, so that its quotes and its label column need no second look."""
    return {"row", "text", "pair"}.issubset(columns)
