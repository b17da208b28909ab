"""Folders, files of labels, splits and the label -1, with names and models."""

import joblib
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from flipmap import DataError, Workspace
from flipmap.cli import main


def saved_model(folder, texts, labels):
    joblib.dump(
        make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts, labels), folder / "m.joblib"
    )
    return f"sklearn:{folder / 'm.joblib'}"


def test_a_name_follows_its_folder(tmp_path):
    for name in ("up", "down"):
        (tmp_path / "corpus" / name).mkdir(parents=True)
        (tmp_path / "corpus" / name / "1.txt").write_text(f"went {name}")
    workspace = Workspace()
    workspace.add(tmp_path / "corpus", "mine")
    (tmp_path / "corpus/up/1.txt").write_text("rose")
    assert workspace.rows("mine")["text"].tolist() == ["went down", "rose"]
    (tmp_path / "corpus/up/1.txt").rename(tmp_path / "corpus/down/2.txt")
    assert workspace.rows("mine")["label"].tolist() == ["down", "down"]


def test_a_name_follows_its_file_of_labels_from_any_folder_and_outlives_it(tmp_path, monkeypatch):
    (tmp_path / "x.txt").write_text("a, b\nc\n")
    (tmp_path / "y.txt").write_text("up\ndown\n")
    monkeypatch.chdir(tmp_path)
    assert main(["add", "x.txt", "--no-header", "--label", "y.txt", "--name", "mine"]) == 0
    monkeypatch.chdir("/")
    (tmp_path / "y.txt").write_text("down\nup\n")
    assert Workspace().rows("mine")["label"].tolist() == ["down", "up"]
    (tmp_path / "y.txt").unlink()
    assert Workspace().rows("mine")[["text", "label"]].to_numpy().tolist() == [["a, b", "down"], ["c", "up"]]


def test_training_texts_never_take_the_test_texts_labels(tmp_path):
    for name, content in {"x.txt": "good\nbad\n", "y.txt": "up\ndown\n", "train.txt": "poor\nfine\n"}.items():
        (tmp_path / name).write_text(content)
    with pytest.raises(DataError, match=r"train\.txt"):
        Workspace().predict(
            tmp_path / "x.txt", f"linear:{tmp_path / 'train.txt'}", label=tmp_path / "y.txt", no_header=True
        )


def test_a_model_for_one_split_is_trained_on_the_training_split(tmp_path):
    train = [("train", "good film", "up"), ("train", "bad film", "down")] * 3
    test = [("test", "good film", "down"), ("test", "bad film", "up")] * 9
    pd.DataFrame(train + test, columns=["split", "text", "label"]).to_csv(tmp_path / "a.csv", index=False)
    predicted = Workspace().predict(tmp_path / "a.csv", f"linear:{tmp_path / 'a.csv'}", split="test")
    assert predicted["prediction"].tolist() == ["up", "down"] * 9


@pytest.mark.parametrize(
    ("classes", "labels"), [([-1, 0, 1], ["-1", "0", "1"]), ([0, 0, 1], [None, "0", "1"])]
)
def test_minus_one_is_a_label_if_the_model_has_that_class(tmp_path, classes, labels):
    texts = ["bad", "so so", "good"]
    frame = pd.DataFrame({"text": texts, "label": [-1, 0, 1]})
    predicted = Workspace().predict(frame, saved_model(tmp_path, texts, classes))
    assert [label if isinstance(label, str) else None for label in predicted["label"]] == labels


@pytest.mark.parametrize("spelt", [int, str])
@pytest.mark.parametrize(("for_bad", "label"), [(-1, "-1"), (0, None)])
def test_minus_one_is_a_label_if_a_function_answers_it(spelt, for_bad, label):
    def model(texts):
        return [spelt({"bad": for_bad, "good": 1}.get(text, 0)) for text in texts]

    predicted = Workspace().predict(
        pd.DataFrame({"text": ["bad", "so so", "good"], "label": [-1, 0, 1]}), model
    )
    assert [each if isinstance(each, str) else None for each in predicted["label"]] == [label, "0", "1"]
    assert predicted["prediction"].tolist() == [str(for_bad), "0", "1"]


def test_no_accuracy_is_printed_on_shares_until_they_have_a_class(tmp_path, capsys, caplog):
    model = saved_model(tmp_path, ["kind", "rude"], [0, 1])
    (tmp_path / "a.csv").write_text("text,target\nkind,0.0\nkind,0.3\nrude,0.6\nkind,1.0\n")
    assert main(["predict", str(tmp_path / "a.csv"), "--model", model]) == 0
    shown = capsys.readouterr()
    assert "Accuracy" not in shown.out
    assert "--class NAME" in shown.err + caplog.text
    assert main(["predict", str(tmp_path / "a.csv"), "--model", model, "--class", "rude"]) == 0
    assert "Accuracy 75.0%" in capsys.readouterr().out
