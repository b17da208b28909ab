"""Results side by side with the data that they came from."""

from collections.abc import Sequence

import pandas as pd

from flipmap.data.dataset import Dataset


def at_rows(frame: pd.DataFrame, rows: pd.Series) -> pd.DataFrame:
    """A dataset's lines for these row numbers, indexed like them. Typed text has no row, and gets blanks."""
    return frame.reindex(rows.astype("Int64").fillna(-1).to_numpy(int)).set_axis(rows.index)


def with_data_columns(table: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """A table that has a `row` column, followed by the dataset's other columns, such as ids.

    One whose name the table already uses is kept as `data_NAME`.
    """
    frame = dataset.frame
    names = [name for name in frame.columns if name not in ("text", "pair", "label", "votes")]
    others = at_rows(frame[["votes", *names]], table["row"])
    if others["votes"].isna().all():
        others = others[names]
    taken = {*table.columns, *others.columns}
    renames = {}
    for name in others.columns.intersection(table.columns):
        renames[name] = f"data_{name}"
        while renames[name] in taken:
            renames[name] += "_"
    return pd.concat([table, others.rename(columns=renames)], axis="columns")


def as_in_file(dataset: Dataset) -> pd.DataFrame:
    """The rows with their present labels, under the file's own names for its columns and labels."""
    text = dataset.text_columns or ("text",)
    names = {"text": text[0], "pair": dataset.pair_column or "pair", "label": dataset.label_column or "label"}
    # Columns that were joined into the text are still among the others.
    unused = ["text"] * (len(text) > 1) + [
        name for name in ("pair", "votes") if not dataset.frame[name].any()
    ]
    table = dataset.frame.drop(columns=unused)
    if len(dataset.file_labels) == len([*filter(None, dataset.cell_labels.values())]):  # One spelling each.
        table["label"] = table["label"].map(dataset.file_labels)
    return table.rename(columns=names | {dataset.other_column(own): own for own in dataset.other_names()})


def containing(table: pd.DataFrame, text: str, columns: Sequence[str] = ("text", "pair")) -> pd.DataFrame:
    """The lines that hold the text in any of these columns, whatever its case."""
    if not text:
        return table
    hits = [table[name].astype("str").str.contains(text, case=False, regex=False) for name in columns]
    return table[pd.concat(hits, axis="columns").any(axis="columns")]
