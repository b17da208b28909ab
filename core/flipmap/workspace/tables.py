"""Results side by side with the data that they came from."""

import pandas as pd

from flipmap.datasets.dataset import Dataset


def with_data_columns(table: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """A table that has a `row` column, followed by the dataset's other columns, such as ids.

    One whose name the table already uses is kept as `data_NAME`.
    """
    frame = dataset.frame
    names = [name for name in frame.columns if name not in ("text", "pair", "label", "votes")]
    others = frame[["votes", *names]].reindex(table["row"]).set_axis(table.index)
    if others["votes"].isna().all():
        others = others[names]
    taken = {*table.columns, *others.columns}
    renames = {}
    for name in others.columns.intersection(table.columns):
        renames[name] = f"data_{name}"
        while renames[name] in taken:
            renames[name] += "_"
    return pd.concat([table, others.rename(columns=renames)], axis="columns")
