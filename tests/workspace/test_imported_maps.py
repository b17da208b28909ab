import json
import math

import numpy as np
import pandas as pd
import pytest

from flipmap import Workspace
from flipmap.errors import DataError, UsageError

COORDINATES = ["confidence", "variability", "correctness"]
# The probability of class 1 at each of three epochs, and the gold class.
WORKED = [([0.2, 0.6, 0.7], 1), ([0.9, 0.8, 0.7], 0), ([0.96, 0.97, 0.98], 1)]
EXPECTED = [
    [0.5, math.sqrt(0.14 / 3), 2 / 3],
    [0.2, math.sqrt(0.02 / 3), 0],
    [0.97, math.sqrt(0.0002 / 3), 1],
]
DATA = pd.DataFrame({"text": ["fine", "poor", "great"], "label": ["good", "bad", "good"]})


def record(folder, guids, epochs=(0, 2, 10)):
    folder.mkdir(exist_ok=True)
    for i, epoch in enumerate(epochs):
        lines = [
            json.dumps(
                {"gold": gold, f"logits_epoch_{epoch}": [3, 3 + math.log(p[i] / (1 - p[i]))], "guid": guid}
            )
            for guid, (p, gold) in zip(guids, WORKED, strict=True)
        ]
        (folder / f"dynamics_epoch_{epoch}.jsonl").write_text("\n".join(lines[i:] + lines[:i]))
    return folder


@pytest.mark.parametrize(
    ("columns", "guids"),
    [
        ({}, [0, 1, 2]),
        ({"id": ["2", "0", "1"]}, [2, 0.0, "1"]),
        ({"id": ["0", "1", "2"], "guid": ["x", "y", "z"]}, ["x", "y", "z"]),
        ({"id": ["x", "y", "z"]}, [0, 1, 2]),
        ({"pairID": ["x", "y", "z"]}, ["x", "y", "z"]),
    ],
)
def test_imported_coordinates_equal_a_worked_example(tmp_path, columns, guids):
    table = Workspace().map(DATA.assign(**columns), dynamics=record(tmp_path / "d", guids))
    np.testing.assert_allclose(table[COORDINATES], EXPECTED, atol=1e-6)
    assert table["region"].tolist() == ["ambiguous", "hard", "easy"]
    assert table["label"].tolist() == ["good", "bad", "good"]
    assert table["prediction"].isna().all()


def test_epochs_are_in_numeric_order_and_a_part_of_unlabelled_data_can_be_mapped(tmp_path, tiny_defaults):
    workspace, data = Workspace(), DATA[["text"]]
    table = workspace.map(workspace.dataset(data, limit=2), dynamics=record(tmp_path / "d", [0, 1, 2]))
    assert table["label"].tolist() == ["1", "0"]
    found = workspace.find_map(workspace.dataset(data, limit=2), "any/model")
    view = workspace.map_view(found)
    assert view.epochs(0).query("label == '1'")["probability"].tolist() == pytest.approx([0.2, 0.6, 0.7])
    assert view.dccs["neighbor_row"].to_dict() == {1: 0, 0: 1}
    assert view.confusion is None
    with pytest.raises(UsageError, match="no checkpoints"):
        workspace.place(found, "new", "1")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"guid": 1', '"guid": 7', "different guids"),
        ('"guid": 1', '"guid": 0', "repeats the guid 0"),
        ('"gold": 0', '"gold": 1', "differ in the gold label"),
        ('"gold": 0', '"gold": 2', "Line 1 of dynamics_epoch_2.jsonl"),
        ("[3,", "[NaN,", "finite logits"),
        ("epoch_2", "epoch_3", '"logits_epoch_2"'),
        ("}", "", "Line 1 of dynamics_epoch_2.jsonl"),
    ],
)
def test_faulty_epochs_are_refused(tmp_path, old, new, message):
    path = record(tmp_path / "d", [0, 1, 2]) / "dynamics_epoch_2.jsonl"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(DataError, match=message):
        Workspace().map(DATA, dynamics=path.parent)


@pytest.mark.parametrize(("columns", "guids"), [({}, [0, 1, 3]), ({"id": ["0", "1", "5"]}, [0, 1, 2])])
def test_guids_of_other_data_are_refused(tmp_path, columns, guids):
    with pytest.raises(DataError, match=f"The guid {guids[2]} is"):
        Workspace().map(DATA.assign(**columns), dynamics=record(tmp_path / "d", guids))


def test_the_callback_records_what_the_users_own_training_predicts(tmp_path, tiny_sentiment):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments

    from flipmap.cartography.callback import DynamicsCallback

    workspace = Workspace()
    data = workspace.dataset("sample-reviews", limit=12)
    tokenizer = AutoTokenizer.from_pretrained(tiny_sentiment)
    gold = (data.frame["label"] == "positive").astype(int).tolist()
    rows = [{**tokenizer(text), "label": label} for text, label in zip(data.frame["text"], gold, strict=True)]
    trainer = Trainer(
        AutoModelForSequenceClassification.from_pretrained(tiny_sentiment),
        TrainingArguments(
            tmp_path / "run", num_train_epochs=2, save_strategy="no", dataloader_pin_memory=False
        ),
        train_dataset=rows,
        processing_class=tokenizer,
        callbacks=[DynamicsCallback(tmp_path / "d", guids=data.frame["id"])],
    )
    trainer.train()
    odds = np.exp(trainer.predict(rows).predictions)
    table = workspace.map("sample-reviews", tiny_sentiment, dynamics=tmp_path / "d")
    recorded = workspace.find_map("sample-reviews", tiny_sentiment).dynamics.probabilities
    assert recorded.shape == (2, 12, 2)
    np.testing.assert_allclose(recorded[-1], odds / odds.sum(1, keepdims=True), atol=1e-5)
    assert table["prediction"][:12].tolist() == workspace.predict(data, tiny_sentiment)["prediction"].tolist()
    assert table["region"].notna().tolist() == [True] * 12 + [False] * (len(table) - 12)
