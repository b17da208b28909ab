import json

import pandas as pd
import pytest
import toy

from flipmap import Workspace
from flipmap.cli import main

MAP_COLUMNS = {"row", "label", "confidence", "variability", "correctness", "region"}


def run(*words):
    return main([str(word) for word in words])


def test_the_last_checkpoint_of_a_map_serves_as_a_model(tmp_path, tiny_base, capsys):
    out, saved = tmp_path / "map.csv", tmp_path / "trained"
    assert (
        run("map", "sample-reviews", "--model", tiny_base, "--epochs", 1, "--save-model", saved, "--out", out)
        == 0
    )
    assert "Quick map" in capsys.readouterr().err
    assert run("predict", "sample-reviews", "--model", saved, "--out", tmp_path / "p.csv") == 0
    table, predicted = pd.read_csv(out), pd.read_csv(tmp_path / "p.csv")
    assert set(table.columns) >= MAP_COLUMNS
    assert (predicted["prediction"] == predicted["label"]).tolist() == (table["correctness"] == 1).tolist()


def test_dcc_filters_snli_by_its_votes_and_takes_neighbours_from_the_training_rows(
    tmp_path, shared_data, tiny_nli
):
    dev, train = shared_data / "snli/snli_1.0_dev.jsonl.gz", shared_data / "cad/NLI/original/train.tsv"
    out = tmp_path / "dcc.parquet"
    assert run("dcc", dev, "--limit", 300, "--model", tiny_nli, "--neighbors-from", train, "--out", out) == 0
    found = pd.read_parquet(out)
    assert set(found.columns) >= MAP_COLUMNS | {"similarity"}
    assert set(found["agreement"]) <= {0.75, 0.8, 1.0} and len(found) > 20
    gold = pd.read_csv(train, sep="\t")["gold_label"]
    assert found["neighbor_label"].tolist() == gold[found["neighbor_row"]].tolist()


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        (["map", "sample-nli"], "--model"),
        (["map", "sample-nli", "--dynamics", "nowhere"], "dynamics_epoch_N.jsonl"),
        (["map", "sample-nli", "--dynamics", "d", "--full"], "Choose one"),
        (["dcc", "sample-nli", "--model", "m", "--k", "101"], "from 1 to 100"),
        (["dcc", "sample-nli", "--model", "m", "--hard", "2"], "from 0 to 1"),
        (["dcc", "sample-nli", "--model", "m", "--look-alike", "model", "--encoder", "e"], "text or both"),
        (["submissions", "list", "traps"], "no collection"),
        (["submissions", "remove", "3"], "no submission 3"),
    ],
)
def test_mistakes_exit_2_with_their_cure(words, cure, capsys):
    assert run(*words) == 2
    assert cure in capsys.readouterr().err


def test_submissions_are_added_corrected_removed_and_exported_as_a_suite(tmp_path):
    for text in ("Not bad at all.", "=Hardly good."):
        assert (
            run("submissions", "add", "traps", "--text", text, "--label", "positive", "--category", "Bias")
            == 0
        )
    assert run("submissions", "correct", 2, "--label", "negative") == 0
    assert run("submissions", "remove", 1) == 0
    assert run("submissions", "list", "traps", "--out", tmp_path / "suite.jsonl") == 0
    line = json.loads((tmp_path / "suite.jsonl").read_text())
    expected = {
        "text": "=Hardly good.",
        "pair": None,
        "label": "negative",
        "category": "Bias",
        "label_source": "person",
    }
    assert line.items() >= expected.items()


@pytest.mark.parametrize("named_by", ["flag", "file", "stored policy"])
def test_rows_with_the_unknown_label_stay_off_the_map_and_are_no_mistakes(tmp_path, tiny_defaults, named_by):
    workspace, out = Workspace(), tmp_path / "map.csv"
    workspace.add(toy.reviews(tmp_path / "train.csv", 20), "train")
    data = toy.reviews(tmp_path / "log.csv", 20)
    with open(data, "a") as file:  # noqa: PTH123
        file.write("0020,What time is it?,other\n0021,Play a song.,other\n")
    (tmp_path / "policy.toml").write_text('unknown = "other"')
    flags = {"flag": ["--unknown", "Other"], "file": ["--policy", tmp_path / "policy.toml"]}.get(named_by, [])
    if not flags:
        assert run("map", data, "--model", f"linear:{data}") == 0
        workspace.set_policy(data, tmp_path / "policy.toml")
        assert workspace.maps(data) == []  # That map has learnt the label as a class.
    assert run("dcc", data, "--model", "linear:train", *flags) == 0
    assert run("map", data, "--model", "linear:train", *flags, "--out", out) == 0
    assert pd.read_csv(out)["region"].isna().tolist() == [False] * 20 + [True] * 2
    if not flags:
        view = workspace.map_view(workspace.find_map(data, "linear:train"))
        assert view.summary.startswith("The model gets 20 of 20 rows right")
        assert list(view.confusion.matrix.index) == ["negative", "positive"]


def test_an_unknown_label_that_the_data_lacks_is_refused(capsys):
    assert run("map", "sample-reviews", "--model", "linear:sample-reviews", "--unknown", "oos") == 2
    assert 'names the label "oos"' in capsys.readouterr().err
