import csv
import errno
import io
import json
import os

import numpy as np
import pandas as pd
import pytest

from flipmap import Workspace
from flipmap.errors import StoreError, UsageError
from flipmap.records import Predictions
from flipmap.store.exports import table_bytes, write_table
from flipmap.store.files import checked_name
from flipmap.store.predictions import PredictionLog, packed, unpacked

AWKWARD = ["=1+1", "'=1", "-2 stars", "@you", "+1", "007", "NA", "a\rb", 'one\n"two"', "x\u2028y", "é 😀"]


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_an_export_reads_back_unchanged(tmp_path, kind):
    workspace = Workspace()
    rows = workspace.rows(pd.DataFrame({"text": AWKWARD, "label": "a", "=note": AWKWARD}))
    write_table(rows, tmp_path / f"out.{kind}")
    again = workspace.rows(tmp_path / f"out.{kind}")
    assert again["text"].tolist() == again["=note"].tolist() == AWKWARD


def test_no_csv_cell_starts_a_formula_and_numbers_stay_numbers():
    frame = pd.DataFrame({"=text": AWKWARD, "score": -0.5, "kind": pd.Categorical(["=a"] * len(AWKWARD))})
    lines = list(csv.reader(io.StringIO(table_bytes(frame).decode(), newline="")))
    assert not [cell for text, _, kind in lines for cell in (text, kind) if cell[0] in "=+-@\t\r"]
    assert {score for _, score, _ in lines[1:]} == {"-0.5"}


def test_json_lines_have_nulls_booleans_and_whole_numbers():
    frame = pd.DataFrame({"d": pd.array([3, None], "Int64"), "f": [True, False], "p": [0.25, np.nan]})
    lines = table_bytes(frame, "jsonl").decode().splitlines()
    assert lines == ['{"d":3,"f":true,"p":0.25}', '{"d":null,"f":false,"p":null}']


def test_a_column_of_mixed_types_still_reaches_parquet():
    content = table_bytes(pd.DataFrame({"id": [1, "b", {"c": 2}]}), "parquet")
    assert pd.read_parquet(io.BytesIO(content))["id"].tolist() == ["1", "b", json.dumps({"c": 2})]


def test_a_full_disk_leaves_the_old_export_and_no_draft(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    out = tmp_path / "out.csv"
    out.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StoreError, match="Free some disk space"):
        write_table(pd.DataFrame({"row": [0]}), out)
    assert list(tmp_path.iterdir()) == [out]
    assert out.read_text() == "old"


@pytest.mark.parametrize("name", ["", "../up", "a/b", "a\\b", "/top", ".hidden", "x" * 101, "a\nb"])
def test_a_name_cannot_be_a_path(name):
    with pytest.raises(UsageError, match="cannot be a name"):
        checked_name(name)


def test_half_a_prediction_left_by_a_kill_is_dropped(tmp_path):
    log = PredictionLog(tmp_path / "log", classes=2)
    log.append(packed([5], Predictions(np.array([[0.25, 0.75]], np.float32), np.array([0])), [True]))
    with log.path.open("ab") as file:
        file.write(b"torn")
    assert list(log.read()) == [5]
    log.append(packed([2], Predictions(np.array([[1, 0]], np.float32), np.array([-1])), [False]))
    stored, truncated = unpacked(log.read(), [2, 5], classes=2)
    assert (stored.chosen.tolist(), truncated) == ([-1, 0], [False, True])
    assert stored.probabilities.tolist() == [[1, 0], [0.25, 0.75]]
