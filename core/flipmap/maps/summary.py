"""A map's rows in one sentence."""

import pandas as pd

from flipmap.wording import counted


def summary(table: pd.DataFrame) -> str:
    """Of a map's rows. Training can learn at once what the model gets wrong, so an easy row may be wrong."""
    is_right, sizes = table["prediction"] == table["label"], table["region"].value_counts()
    soon = sum(mistakes(table) & (table["region"] == "easy"))
    regions = (
        f"{sizes.get('easy', 0):,} easy{f' ({soon:,} of them wrong but soon learnt)' if soon else ''}, "
        f"{sizes.get('ambiguous', 0):,} ambiguous, {sizes.get('hard', 0):,} hard"
    )
    if table["prediction"].isna().all():
        return f"Rows: {regions}."
    is_right = is_right[table["prediction"].notna()]
    right = f"{is_right.sum():,} of {counted(len(is_right), 'row')} right ({is_right.mean():.1%})"
    if handed_off := len(table) - len(is_right):
        right += f", and hands off {handed_off:,}"
    return f"The model gets {right}. Rows: {regions}."


def mistakes(table: pd.DataFrame) -> pd.Series:
    return table["prediction"].notna() & (table["prediction"] != table["label"])
