"""The table of `Workspace.threshold`, in words."""

import pandas as pd

from flipmap.catalog.commands import command
from flipmap.wording import counted


def cutoff_text(table: pd.DataFrame) -> str:
    setting, rows = table.attrs["setting"], counted(table.attrs["rows"], "row")
    if not setting:
        most = table["precision_low"].max()
        return (
            f"No cut-off will do. On these {rows}, the highest precision that can be promised is {most:.1%}."
        )
    best = table[table["chosen"]].iloc[0]
    figures = f"F1 {best['f1']:.1%}, precision {best['precision']:.1%} and recall {best['recall']:.1%}"
    caveat = "It was chosen on these rows, so expect a little less on new ones."
    if "min_confidence" in setting:
        figures = f"coverage {best['coverage']:.1%} and precision {best['precision']:.1%}"
        caveat = (
            f"On as many fresh rows, precision is at least {best['precision_low']:.1%}, with 90% confidence."
        )
    return f"Use {command(**setting).removeprefix('flipmap ')}\nOn {rows} that gives {figures}. {caveat}"
