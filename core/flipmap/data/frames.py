"""Typed tables: DataFrames, Hugging Face datasets and Parquet files."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import pandas as pd
import pyarrow as pa

from flipmap.data.files import File
from flipmap.data.limits import check_limit
from flipmap.data.table import Table, column_names, strings, without_empty_rows
from flipmap.errors import DataError

_PARQUET_BATCH = 256


@runtime_checkable
class HuggingFaceDataset(Protocol):
    """What Flipmap uses of `datasets.Dataset`, so that it need not depend on that package."""

    @property
    def features(self) -> Mapping[str, Any]: ...

    def to_pandas(self) -> Any: ...


def read_frame(name: str, frame: pd.DataFrame, class_names: Mapping[str, Sequence[str]]) -> Table:
    check_limit("rows", len(frame), name)
    check_limit("columns", frame.shape[1], name)
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = {
        column: strings(frame.iloc[:, position].tolist())
        for position, column in enumerate(column_names(frame.columns))
    }
    kept, skipped = without_empty_rows(name, pd.DataFrame(columns))
    return Table(name, kept, "Row", +skipped, class_names=class_names)


def read_hugging_face(name: str, dataset: HuggingFaceDataset) -> Table:
    names = {column: kind.names for column, kind in dataset.features.items() if hasattr(kind, "names")}
    return read_frame(name, dataset.to_pandas(), names)


def read_parquet(file: File) -> Table:
    import pyarrow.parquet as pq

    try:
        parquet = pq.ParquetFile(pa.BufferReader(file.data))
        check_limit("rows", parquet.metadata.num_rows, file.name)
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        check_limit("bytes", sum(group.total_byte_size for group in groups), f"{file.name}, unpacked,")
        # The stated size counts a repeated value once, so the real one is measured too.
        batches, size = [], 0
        for batch in parquet.iter_batches(_PARQUET_BATCH, use_threads=False):
            batches.append(batch)
            size += batch.nbytes
            check_limit("bytes", size, f"{file.name}, unpacked,")
        table = pa.Table.from_batches(batches, parquet.schema_arrow)
        frame = table.to_pandas(ignore_metadata=True, integer_object_nulls=True)
        info = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}")).get("info", {})
    except (pa.ArrowException, OSError, ValueError) as error:
        raise DataError(f"{file.name} is a damaged Parquet file ({error}). Copy or save it again.") from None
    features = info.get("features", {}).items()
    names = {column: kind["names"] for column, kind in features if "names" in kind}
    return read_frame(file.name, frame.drop(columns="__index_level_0__", errors="ignore"), names)
