"""A map's rows in one sentence."""

import pandas as pd

from flipmap.maps.dynamics import REGIONS
from flipmap.wording import counted


def summary(table: pd.DataFrame) -> str:
    """Of a map's rows. Training can learn at once what the model gets wrong: those do not count as easy."""
    is_right, is_wrong = table["prediction"] == table["label"], mistakes(table)
    names = table["region"].mask(is_wrong & (table["region"] == "easy"), "wrong but soon learnt")
    sizes = {
        "easy": 0,
        "wrong but soon learnt": 0,
        "ambiguous": 0,
        "hard": 0,
    } | names.value_counts().to_dict()
    regions = ", ".join(f"{size:,} {name}" for name, size in sizes.items() if size or name in REGIONS)
    if table["prediction"].isna().all():
        return f"Rows: {regions}."
    is_right = is_right[table["prediction"].notna()]
    right = f"{is_right.sum():,} of {counted(len(is_right), 'row')} right ({is_right.mean():.1%})"
    if handed_off := len(table) - len(is_right):
        right += f", and hands off {handed_off:,}"
    return f"The model gets {right}. Rows: {regions}."


def mistakes(table: pd.DataFrame) -> pd.Series:
    return table["prediction"].notna() & (table["prediction"] != table["label"])
