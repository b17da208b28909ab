"""Rasa's YAML, a folder for each class, labels in a second file, and a column that names the split."""

import json
import shutil

import pandas as pd
import pytest

from flipmap.data import File, ReadOptions, load, preview
from flipmap.errors import DataError


def rows(source, **options):
    frame = load(source, ReadOptions(**options)).frame
    return list(zip(frame["text"], frame["label"], strict=True))


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


NLU = """version: "3.1"
nlu:
- intent: book
  examples: |
    - a table on [Friday](day) for [two]{"entity": "size", "value": "2"}
    - - or [Zoë's][{"entity": "name"}, {"entity": "place"}] #1 [sic]

- synonym: table
  examples: |
    - desk
- regex: size
  examples: |
    - \\d+
- intent: no
  examples:
  - text: |
      not [now](time:today)
    metadata: {mood: calm}
"""
NLU_ROWS = [("a table on Friday for two", "book"), ("- or Zoë's #1 [sic]", "book"), ("not now", "no")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_rasas_examples_are_rows_without_their_markup(encoding, end):
    assert rows(File("nlu.yml", NLU.replace("\n", end).encode(encoding))) == NLU_ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("nlu:\n- intent: a\n examples: b", "not a readable YAML.* line 3"),
        ("stories: []", "not Rasa's"),
        ("", "no rows"),
    ],
)
def test_other_yaml_is_refused(content, message):
    with pytest.raises(DataError, match=message):
        rows(File("a.yaml", content.encode()))


CORPUS = {
    "up/1.txt": "\ufeffWarm bread,\r\nat last\r\n",
    "up/2": "Thé".encode("utf-16"),
    "down/1.txt": '"Cold tea\n',
    "README.txt": "About",
    "down/README.md": "About",
    "down/.DS_Store": b"\0\0\0\0",
    ".git/config": "x",
}
CORPUS_ROWS = [('"Cold tea', "down"), ("Warm bread,\nat last", "up"), ("Thé", "up")]


def test_each_folder_is_a_class_on_disk_and_zipped(tmp_path):
    folder = write(tmp_path / "corpus", CORPUS)
    inside = shutil.make_archive(tmp_path / "a", "zip", folder)
    around = shutil.make_archive(tmp_path / "b", "zip", tmp_path, "corpus")
    assert rows(folder) == rows(inside) == rows(around) == CORPUS_ROWS
    assert preview(folder).skipped == {"no text of a class": 4}


def test_folders_for_splits_stand_above_the_classes(tmp_path):
    write(
        tmp_path, {"train/up/1.txt": "a", "train/urls.txt": "x", "test/up/1.txt": "b", "test/down/1.txt": "c"}
    )
    assert rows(tmp_path, split="test") == [("c", "down"), ("b", "up")]
    assert rows(tmp_path / "train") == rows(tmp_path, split="train") == [("a", "up")]


def test_a_class_may_be_called_test(tmp_path):
    assert rows(write(tmp_path, {"test/1.txt": "a", "train/1.txt": "b", "bus/1.txt": "c"}))[1] == (
        "a",
        "test",
    )


@pytest.mark.parametrize("files", [{"en/train.csv": "text\na"}, {"cats/1.png": b"\x89PNG\0\0\0\0"}])
def test_a_folder_of_other_files_is_refused(tmp_path, files):
    with pytest.raises(DataError, match="is not one text"):
        rows(write(tmp_path, files))


LINES = ['"Tall glass, up', "tabs\tstay,too", 'A plate of 9"', "{not json}"]


@pytest.mark.parametrize("no_header", [True, None])
@pytest.mark.parametrize(
    ("texts", "labels"),
    [
        ("\n".join(LINES), "1\n0\n0\n1\n\n"),
        ("\r\n".join(LINES).encode("utf-16"), "\ufefflabel\r\n1\r\n0\r\n0\r\n1"),
        ("\n\n".join(LINES), "1\n0\n0\n1\n"),
        ("\n\n".join(LINES), "1\n\n0\n\n0\n\n1\n"),
    ],
)
def test_whole_lines_take_the_labels_of_a_second_file(tmp_path, texts, labels, no_header):
    write(tmp_path, {"x.txt": texts, "y.txt": labels})
    read = rows(tmp_path / "x.txt", label=tmp_path / "y.txt", no_header=no_header)
    assert read == list(zip(LINES, "1001", strict=True))


def test_an_empty_line_shifts_no_label(tmp_path):
    write(tmp_path, {"x.txt": "a\n\nb\nc\n", "y.txt": "up\ndown\n\nup\n"})
    assert rows(tmp_path / "x.txt", label=tmp_path / "y.txt") == [
        ("a", "up"),
        ("", "down"),
        ("b", None),
        ("c", "up"),
    ]


def test_a_table_takes_a_file_of_labels_that_fits_it(tmp_path):
    write(tmp_path, {"x.csv": "id,text\n1,a\n2,b\n", "y.txt": "up\ndown\n", "z.txt": "up\n"})
    assert rows(tmp_path / "x.csv", label=str(tmp_path / "y.txt")) == [("a", "up"), ("b", "down")]
    with pytest.raises(DataError, match=r"z\.txt has 1 label, but x\.csv has 2 texts"):
        rows(tmp_path / "x.csv", label=str(tmp_path / "z.txt"))


@pytest.mark.parametrize("column", ["partition", "Split", "used for"])
@pytest.mark.parametrize("kind", ["csv", "jsonl", "json", "xlsx", "frame"])
def test_a_column_names_the_split(tmp_path, column, kind, caplog):
    source = frame = pd.DataFrame(
        {column: ["train", "test", " TEST", "dev"], "utt": list("abcd"), "intent": "x"}
    )
    if kind != "frame":
        source = tmp_path / f"a.{kind}"
        {
            "csv": lambda: frame.to_csv(source, index=False),
            "jsonl": lambda: frame.to_json(source, orient="records", lines=True),
            "json": lambda: source.write_text(json.dumps({"data": frame.to_dict("records")})),
            "xlsx": lambda: frame.to_excel(source, index=False),
        }[kind]()
    assert rows(source, split="test") == [("b", "x"), ("c", "x")]
    assert not caplog.text
    assert len({load(source, ReadOptions(split=split)).version for split in (None, "test", "dev")}) == 3
    assert "splits it into train, test, dev. Choose one with --split" in caplog.text
    with pytest.raises(DataError, match=r"It has: .*train, test, dev"):
        rows(source, split="valid")


def test_a_column_of_folds_is_known_by_its_name():
    assert rows(pd.DataFrame({"text": ["a", "b"], "fold": [0, 1]}), split=1) == [("b", None)]


def test_a_header_opens_no_file(tmp_path):
    secret = str(write(tmp_path, {"secret.txt": "hidden"}) / "secret.txt")
    assert rows(File("a.csv", f"text,{secret}\na,up\n".encode()), label=secret) == [("a", "up")]
