"""Typed tables: DataFrames, Hugging Face datasets and Parquet files."""

import json
from collections.abc import Mapping
from dataclasses import replace
from itertools import accumulate
from typing import Any, Protocol, runtime_checkable

import pandas as pd
import pyarrow as pa

from flipmap.data.files import File, reading_as
from flipmap.data.limits import check_limit
from flipmap.data.nested import at
from flipmap.data.table import Table, frame_table

_PARQUET_BATCH = 256


@runtime_checkable
class HuggingFaceDataset(Protocol):
    """What Flipmap uses of `datasets.Dataset`, so that it need not depend on that package."""

    @property
    def features(self) -> Mapping[str, Any]: ...

    def to_pandas(self) -> Any: ...


def read_frame(name: str, frame: pd.DataFrame) -> Table:
    has_names = any(level is not None and level not in frame for level in frame.index.names)
    frame = frame.reset_index(drop=not has_names, allow_duplicates=True)
    return frame_table(name, frame.columns, frame, "Row")


def read_hugging_face(dataset: HuggingFaceDataset) -> Table:
    names = {column: getattr(kind, "names", ()) for column, kind in dataset.features.items()}
    return replace(read_frame("Hugging Face dataset", dataset.to_pandas()), class_names=names)


def read_parquet(file: File) -> Table:
    import pyarrow.parquet as pq

    with reading_as("Parquet", file.name):
        parquet = pq.ParquetFile(pa.BufferReader(file.data))
        check_limit("rows", parquet.metadata.num_rows, file.name)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        file.check_unpacked(sum(group.total_byte_size for group in groups))
        # The stated size counts a repeated value once, so the real one is measured too.
        for size in accumulate(
            batch.nbytes for batch in parquet.iter_batches(_PARQUET_BATCH, use_threads=False)
        ):
            file.check_unpacked(size)
        frame = parquet.read(use_threads=False).to_pandas(ignore_metadata=True, integer_object_nulls=True)
        info = json.loads((parquet.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        features = at(info, "info.features") or {}
    table = read_frame(file.name, frame.drop(columns="__index_level_0__", errors="ignore"))
    return replace(
        table, class_names={name: kind["names"] for name, kind in features.items() if "names" in kind}
    )
