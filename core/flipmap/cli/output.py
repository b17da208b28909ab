"""A command's table: to the file that `--out` names, or else to the terminal."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from flipmap.cli.options import (
    Args,
)
from flipmap.errors import UsageError
from flipmap.wording import counted

if TYPE_CHECKING:
    import pandas as pd

    from flipmap.workspace import Workspace

_SHOWN_ROWS = 50
_CELL_WIDTH = 60
# A terminal would obey these.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")


def emit(
    frame: pd.DataFrame, args: Args, show: list[str] | None = None, rows: int | None = _SHOWN_ROWS
) -> None:
    """Write all of the table to `--out`. Without one, print the columns in `show`, or all."""
    from flipmap.store.exports import write_table

    if args.out:
        write_table(frame, args.out)
        print(f"Wrote {counted(len(frame), 'row')} to {args.out}.", file=sys.stderr)
        return
    print_table(frame if show is None else frame.filter(show), rows)


def print_table(frame: pd.DataFrame, rows: int | None = _SHOWN_ROWS) -> None:
    if frame.empty:
        print("No rows.")
        return
    head = frame.iloc[:rows].dropna(axis="columns", how="all")
    lines = [[_cell(value) for value in line] for line in [head.columns, *head.to_numpy(object, na_value="")]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print_text("  ".join(map(str.ljust, line, widths)).rstrip())
    if more := len(frame) - len(head):
        print(f"... and {counted(more, 'more row')}. --out FILE writes them all.")


def print_text(text: str, file: TextIO | None = None) -> None:
    """Lines that may quote the user's data, in whatever the terminal can show."""
    encoding = (file or sys.stdout).encoding or "utf-8"
    for line in text.split("\n"):
        print(_CONTROL.sub(" ", line).encode(encoding, "replace").decode(encoding), file=file)


def refuse_overwriting_input(args: Args, workspace: Workspace) -> None:
    """Among a command's values, the files that it writes are paths, and all that it reads are strings."""
    given = [value for flag, value in vars(args).items() if flag != "name"]
    if not (outputs := {value.resolve() for value in given if isinstance(value, Path) and value.exists()}):
        return
    words = (word for value in given for word in (value if isinstance(value, list) else [value]))
    # A file may also stand after a prefix, as in `linear:FILE` and `ARM=FILE`.
    files = [
        file
        for word in words
        if isinstance(word, str)
        for file in (word, re.sub(".*?[:=]", "", word, count=1))
    ]
    for data in [*files, *workspace.datasets()["source"].dropna()]:
        if Path(os.path.expanduser(data)).resolve() in outputs:  # noqa: PTH111  # It never raises.
            raise UsageError(f"The output would overwrite the data, {data}. Choose another file.")


def _cell(value: object) -> str:
    text = f"{value:.3f}" if isinstance(value, float) else _CONTROL.sub(" ", str(value))
    return text if len(text) <= _CELL_WIDTH else text[: _CELL_WIDTH - 3] + "..."
