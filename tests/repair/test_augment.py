import pandas as pd
import pytest
import toy
from scripted_server import ScriptedServer

from flipmap import Workspace
from flipmap.cli import main
from flipmap.errors import Cancelled, FlipmapError


def labelled(pattern, count):
    words = [("fine", "positive"), ("awful", "negative")]
    return pd.DataFrame(
        [(pattern.format(n=n, word=words[n % 2][0]), words[n % 2][1]) for n in range(count)],
        columns=["text", "label"],
    )


@pytest.fixture
def films(tmp_path):
    return toy.reviews(tmp_path / "films.csv", 20)


def test_additions_that_teach_new_words_show_a_gain_and_test_rows_stay_out(tmp_path, films):
    test = labelled("Simply {word}, take {n}", 10)
    test.to_csv(tmp_path / "test.csv", index=False)
    pd.concat([labelled("Number {n} is an {word} play", 10), test.head(2)]).to_csv(
        tmp_path / "new.csv", index=False
    )
    arguments = [
        "--add",
        f"new={tmp_path / 'new.csv'}",
        "--test",
        str(tmp_path / "test.csv"),
        "--sample",
        "10",
    ]
    outputs = ["--save", str(tmp_path / "saved"), "--out", str(tmp_path / "out.csv")]
    assert main(["augment", films, "--model", "linear", *arguments, *outputs]) == 0
    table = pd.read_csv(tmp_path / "out.csv").set_index("arm")
    assert table["rows"].to_dict() == {"no additions": 10, "more originals": 20, "new": 20}
    assert table.loc["new", "accuracy"] == 1
    assert table.loc["new", "gain"] == pytest.approx(1 - table.loc["no additions", "accuracy"])
    assert not pd.read_json(tmp_path / "saved/new/train.jsonl", lines=True)["text"].isin(test["text"]).any()
    assert (
        Workspace().predict(test, table.loc["new", "model"])["prediction"].tolist() == test["label"].tolist()
    )


def test_a_run_gives_two_arms_without_the_edits_of_held_out_rows(films):
    workspace = Workspace()
    with ScriptedServer(toy.rewrite) as server:
        run = workspace.generate(films, toy.MODEL, method="vanilla", llm="x", llm_url=server.url).attrs["run"]
    for item in range(5):
        workspace.set_verdict(run, item, "meaning_changed")
    test = pd.read_csv(films).iloc[[0, 7]]
    table = workspace.augment(films, "linear", add={"ours": run}, tests={"two": test}, seeds=1)
    assert table.set_index("arm")["rows"].to_dict() == {
        "no additions": 18,
        "ours: all flips": 36,
        "ours: meaning changed": 22,
    }
    assert workspace.augment(films, "linear", add={"ours": run}, seeds=1)["rows"][:2].tolist() == [16, 32]


def test_a_transformer_is_saved_in_hugging_face_format_and_a_stopped_experiment_goes_on(films, tiny_base):
    from transformers import pipeline

    workspace, test, stages = Workspace(), labelled("Simply {word}, take {n}", 6), []
    options = {
        "add": {"new": labelled("Number {n} is an {word} play", 6)},
        "tests": {"t": test},
        "seeds": 1,
        "epochs": 1,
    }

    def stop(stage, done, total):
        if "(new" in stage:
            raise Cancelled

    with pytest.raises(Cancelled):
        workspace.augment(films, tiny_base, progress=stop, **options)
    table = workspace.augment(films, tiny_base, progress=lambda stage, *_: stages.append(stage), **options)
    assert not any("no additions" in stage for stage in stages)
    answers = pipeline("text-classification", table["model"][1])(test["text"].tolist())
    assert (test["label"] == [answer["label"] for answer in answers]).mean() == table["accuracy"][1]
    workspace.delete_evaluation(table.attrs["evaluation"])
    assert not list((workspace.folder / "augmented").iterdir())


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"add": {}}, "--add"),
        ({"add": {"x": pd.DataFrame({"text": ["a"], "label": ["spam"]})}}, "spam"),
        ({"add": {"x": pd.DataFrame({"text": ["a"], "pair": ["b"], "label": ["positive"]})}}, "pairs"),
        ({"tests": {"x": pd.DataFrame({"text": ["a"]})}}, "no labels"),
        ({"reference": "human"}, "no arm"),
        ({"draw": 500}, "--draw"),
    ],
)
def test_a_mistake_is_named_before_any_training(films, options, advice):
    with pytest.raises(FlipmapError, match=advice):
        Workspace().augment(films, "linear", **{"add": {"new": labelled("An {word} play {n}", 4)}} | options)
