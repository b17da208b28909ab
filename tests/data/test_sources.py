import csv
import gzip
import json
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from flipmap.data import File, load, read_table
from flipmap.data.limits import LIMITS
from flipmap.errors import DataError

FRAME = pd.DataFrame({"id": [7, 8, 9], "text": ["null", "007", "=1+1 é"], "label": [1, None, 0]})

WRITERS = {
    "a.csv": lambda path: FRAME.to_csv(path, index=False),
    "a[1].csv.gz": lambda path: FRAME.to_csv(path, index=False),
    "a.parquet": FRAME.to_parquet,
    "a.xlsx": lambda path: FRAME.to_excel(path, index=False, startrow=2, startcol=1),
    "a.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "lines.json": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "records.json": lambda path: FRAME.to_json(path, orient="records", indent=2),
    "misnamed.txt": lambda path: FRAME.to_json(path, orient="records"),
    "columns.json": FRAME.to_json,
    "index.json": lambda path: FRAME.to_json(path, orient="index"),
    "split.json": lambda path: FRAME.to_json(path, orient="split"),
    "table.json": lambda path: FRAME.to_json(path, orient="table", index=False),
}


def assert_is_the_frame(dataset):
    assert dataset.frame[["id", "text", "pair", "label"]].to_numpy().tolist() == [
        ["7", "null", None, "1"],
        ["8", "007", None, None],
        ["9", "=1+1 é", None, "0"],
    ]
    assert dataset.labels == ("0", "1")


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_rows(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_is_the_frame(load(tmp_path / name))


def test_a_dataframe_keeps_its_named_index_and_is_versioned_by_content():
    assert_is_the_frame(load(FRAME.set_index("id")))
    assert load(FRAME).version == load(FRAME.copy()).version != load(FRAME.assign(text="x")).version


def test_the_class_names_of_a_hugging_face_dataset_are_used(tmp_path):
    frame = pd.DataFrame({"text": ["a", "b", "c"], "label": [1, -1, 0]})
    features = {"text": object(), "label": SimpleNamespace(names=["spam", "ham"])}
    dataset = SimpleNamespace(features=features, to_pandas=lambda: frame)
    metadata = {"huggingface": json.dumps({"info": {"features": {"label": {"names": ["spam", "ham"]}}}})}
    pq.write_table(pa.table(frame).replace_schema_metadata(metadata), tmp_path / "hub.parquet")
    for source in (dataset, tmp_path / "hub.parquet"):
        assert load(source).frame["label"].tolist() == ["ham", None, "spam"]
    with pytest.raises(DataError, match=r"several parts\. It has: train, test"):
        load({"train": dataset, "test": dataset})


def test_the_sheet_with_the_data_is_found(tmp_path, caplog):
    book = openpyxl.Workbook()
    book.active.append(["Made on", "Monday"])
    sheet = book.create_sheet("Rows")
    for row in (["Reviews"], [], ["Text", "Label"], ["good", "pos"], [], [42]):
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx").to_numpy().tolist() == [["good", "pos"], ["42", ""]]
    load(tmp_path / "a.xlsx")
    assert 'Only the sheet "Rows"' in caplog.text


def test_json_keys_may_differ_between_rows_and_values_keep_their_spelling():
    content = b'{"text": 1.10}\n\n{"Text": "half \\ud83d", "note": {"a": 1}}\n'
    assert read_table(File("a.jsonl", content)).to_dict("list") == {
        "text": ["1.10", "half \ufffd"],
        "note": ["", '{"a": 1}'],
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"text": "a"}\n\n{"text": "b\n', "Line 3 of a.jsonl is not valid JSON"),
        ("a.jsonl", b'{"text": "a"}\n"b"\n', "Line 2 of a.jsonl is not an object"),
        (
            "a.json",
            b'{"train": [{"text": "a"}], "test": [{"text": "b"}]}',
            "several parts. It has: train, test",
        ),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.jsonl", b'{"text": "a", "label": [1, 2]}', "holds lists"),
        ("a.parquet", b"PAR1 cut off", "not a readable Parquet"),
        ("a.xlsx", b"PK\x03\x04 cut off", "not a readable xlsx"),
        ("a.xls", b"\xd0\xcf\x11\xe0", "Save it as xlsx"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_file_is_named(name, content, message):
    with pytest.raises(DataError, match=message):
        load(File(name, content))


def test_a_wrong_path_is_named(tmp_path):
    with pytest.raises(DataError, match=r"no file .*known dataset: sample-tickets, sample-nli"):
        load(str(tmp_path / "absent.csv"))
    with pytest.raises(DataError, match="is a folder"):
        load(tmp_path)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet", "a.xlsx"])
@pytest.mark.parametrize(
    ("unit", "limit"), [("bytes", 20), ("rows", 2), ("columns", 2), ("characters", 5), ("classes", 1)]
)
def test_each_limit_holds_in_each_format(tmp_path, monkeypatch, name, unit, limit):
    WRITERS[name](tmp_path / name)
    monkeypatch.setitem(LIMITS, unit, limit)
    with pytest.raises(DataError, match=f"over the limit of {limit} {unit}"):
        load(tmp_path / name)


def test_a_file_of_empty_lines_is_refused_before_it_is_parsed(monkeypatch):
    monkeypatch.setitem(LIMITS, "lines", 5)
    with pytest.raises(DataError, match="over the limit of 5 lines"):
        load(File("a.csv", b"text\ngood" + b"\n" * 9))


def test_the_manual_states_each_limit():
    manual = (Path(__file__).parents[2] / "docs" / "data.md").read_text(encoding="utf-8")
    stated = manual.partition("## Limits")[2].replace("1 GiB", f"{2**30:,}")
    assert [unit for unit, limit in LIMITS.items() if f" {limit:,} " not in stated.replace(", ", " ")] == []


def test_the_size_limit_holds_for_the_unpacked_file(tmp_path, monkeypatch):
    frame = pd.DataFrame({"text": [f"{'a' * 30_000}"] * 10})
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_excel(tmp_path / "a.xlsx")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(frame.to_csv().encode()))
    monkeypatch.setitem(LIMITS, "bytes", 40_000)
    for name in ("a.parquet", "a.xlsx", "a.csv.gz"):
        with pytest.raises(DataError, match="unpacked, is over the limit"):
            load(tmp_path / name)


def test_the_public_files_read_as_the_csv_module_reads_them(shared_data):
    paths = sorted(shared_data.rglob("*.[ct]sv"))
    assert paths
    for path in paths:
        with path.open(newline="", encoding="utf-8") as stream:
            _, *expected = csv.reader(stream, delimiter="\t" if path.suffix == ".tsv" else ",")
        assert read_table(path).to_numpy().tolist() == expected, path
