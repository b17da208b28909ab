import os
import re
from pathlib import Path

import pandas as pd
import pytest
import toy

from flipmap import Workspace
from flipmap.errors import Cancelled, DataError, UsageError


@pytest.fixture
def workspace():
    return Workspace()


def rewrite_in_place(path, old, new):
    """With the same size and the same time of modification."""
    status = Path(path).stat()
    Path(path).write_bytes(Path(path).read_bytes().replace(old, new))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_a_changed_file_is_never_answered_from_old_results(workspace, tmp_path):
    file = toy.reviews(tmp_path / "films.csv", 2)
    workspace.add(file, "films")
    assert workspace.predict(file, toy.MODEL)["prediction"].tolist() == ["positive", "negative"]
    rewrite_in_place(file, b"good", b"poor")
    for data in (file, "films"):
        assert workspace.predict(data, toy.MODEL)["prediction"].tolist() == ["negative", "negative"]


def test_a_name_keeps_its_options_and_outlives_its_file(workspace, tmp_path):
    file = tmp_path / "odd.csv"
    file.write_text("Said,Stars,key\ngood,1,007\nbad,0,008\ngood too,1,009\n")
    workspace.add(file, "odd", text="Said", label="Stars", label_names=["negative", "positive"], limit=2)
    file.unlink()
    assert Workspace().rows("odd").to_dict("list") == {
        "row": [0, 1],
        "text": ["good", "bad"],
        "pair": [None, None],
        "label": ["positive", "negative"],
        "key": ["007", "008"],
    }


def test_an_unchanged_dataset_is_not_read_again(workspace, tmp_path):
    file = toy.reviews(tmp_path / "films.csv", 6)
    workspace.add(file, "films")
    workspace.correct_label("films", 0, "negative")
    assert workspace.dataset("films") is workspace.dataset("films")
    assert workspace.dataset(file, sample=4) is workspace.dataset(file, sample=4)


def test_a_correction_is_an_overlay_with_a_source(workspace, tmp_path):
    file = toy.reviews(tmp_path / "films.csv", 2)
    content = Path(file).read_bytes()
    workspace.correct_label(file, 0, "negative", note="'; DROP TABLE corrections; --")
    workspace.correct_label(file, 1, None)
    rows = Workspace().rows(file)
    assert rows["label"].tolist() == ["negative", "negative"]
    assert rows["label_source"].tolist() == ["person", "dataset"]
    assert workspace.corrections(file)["note"].tolist() == ["'; DROP TABLE corrections; --", ""]
    assert Path(file).read_bytes() == content
    workspace.undo_correction(file, 0)
    assert workspace.rows(file)["label"].tolist() == ["positive", "negative"]


def test_an_upload_stays_in_the_workspace_and_goes_with_its_dataset(workspace):
    path = workspace.save_upload("../../my films?.csv", b"text,label\ngood,positive\n")
    assert path.resolve().is_relative_to(workspace.folder)
    assert path.name == "my_films_.csv"
    workspace.add(path, "films")
    workspace.rename_dataset("films", "movies")
    workspace.predict("movies", toy.MODEL)
    listed = workspace.datasets()
    assert listed["name"].tolist() == ["movies"]
    assert listed["bytes"].item() > path.stat().st_size
    workspace.delete_dataset("movies")
    assert workspace.disk_use()["part"].tolist() == ["flipmap.duckdb"]


def test_a_renamed_dataset_keeps_the_runs_and_maps_of_its_linear_model(workspace, tmp_path, tiny_defaults):
    for name in ("films", "films 2"):
        workspace.add(toy.reviews(tmp_path / "films.csv", 12), name)
        workspace.generate(name, f"linear:{name}", method="dataset", name=f"of {name}", seed=len(name))
    workspace.map("films", "linear:films", epochs=2)
    workspace.submit("mine", "A good one.", "positive", data="films", source_row=0)
    workspace.rename_dataset("films", "movies")
    listed = workspace.runs().set_index("name")
    assert listed.loc["of films", ["data", "model"]].tolist() == ["movies", "linear:movies"]
    assert listed.loc["of films 2", ["data", "model"]].tolist() == ["films 2", "linear:films 2"]
    assert workspace.evaluate("of films", perplexity=False).attrs["notes"] == []
    assert workspace.checkpoints()["model"].tolist() == ["linear:movies"]
    assert workspace.build_suite(collections=["mine"])["source_text"].tolist() == ["Film 0 was good."]


def test_a_linear_guide_may_name_added_data(workspace, tmp_path, tiny_defaults):
    workspace.add(toy.reviews(tmp_path / "films.csv", 12), "films")
    rows = workspace.generate("films", toy.MODEL, aim="meaning", guide="linear:films", limit=2, budget=40)
    assert workspace.run(rows.attrs["run"]).recipe.revisions["guide"] == (
        workspace.classifier("linear:films").identity
    )
    with pytest.raises(UsageError, match="guided these edits"):
        workspace.judge(rows.attrs["run"], "linear:films")


@pytest.mark.parametrize("name", ["snli", "films.csv", "../films"])
def test_a_name_that_would_mean_something_else_is_refused(workspace, name):
    with pytest.raises(UsageError):
        workspace.add(pd.DataFrame({"text": ["good"]}), name)


def test_a_sample_and_the_whole_data_keep_their_own_rows(workspace, tmp_path):
    file = toy.reviews(tmp_path / "films.csv", 10)
    sample = workspace.predict(file, toy.MODEL, sample=4)
    whole = Workspace().predict(file, toy.MODEL)
    assert sample["id"].tolist() == [f"{row:04}" for row in sample["row"]]
    assert whole["probability_positive"].tolist() == pytest.approx([0.9, 0.2] * 5)


def test_a_stopped_explanation_goes_on_where_it_was(workspace, tmp_path, monkeypatch):
    def stop(stage, done, total):
        if (stage, done) == ("Explaining", 2):
            raise Cancelled

    file, log = toy.reviews(tmp_path / "films.csv", 3), tmp_path / "log"
    with pytest.raises(Cancelled):
        workspace.explain(file, toy.MODEL, progress=stop)
    monkeypatch.setenv("FLIPMAP_TEST_LOG", str(log))
    assert workspace.explain(file, toy.MODEL)["row"].tolist() == [0] * 4 + [1] * 4 + [2] * 4
    # Of the finished rows, only a sample of whole texts is asked again.
    assert len(re.findall(r"Film [01]", log.read_text())) <= 2 < log.read_text().count("Film 2")


def test_a_name_can_be_given_label_names_later_and_still_follows_its_file(workspace, tmp_path):
    file = tmp_path / "stars.csv"
    file.write_text("Said,Stars\ngood,1\nbad,0\n")
    workspace.add(file, "stars", text="Said", label="Stars")
    workspace.add("stars", "stars", label_names=["negative", "positive"])
    file.write_text("Said,Stars\ngood,0\nbad,1\n")
    assert workspace.rows("stars")["label"].tolist() == ["negative", "positive"]
    assert len(list(workspace.folder.rglob("*.parquet"))) == 1


def test_labels_match_in_any_case_and_the_users_columns_are_kept(workspace):
    frame = pd.DataFrame(
        {"text": ["good", "bad"], "label": ["POSITIVE", "Negative"], "prediction": ["x", "y"]}
    )
    rows = workspace.predict(frame, toy.classify)
    assert rows["prediction"].tolist() == rows["label"].tolist()
    assert rows["data_prediction"].tolist() == ["x", "y"]


def test_integer_labels_get_a_suggestion_and_a_bad_choice_a_warning(workspace, caplog):
    frame = pd.DataFrame({"text": ["good", "bad"] * 20, "label": [0, 1] * 20})
    with pytest.raises(DataError, match="--label-names positive,negative"):
        workspace.predict(frame, toy.MODEL)
    workspace.predict(frame, toy.MODEL, label_names=["positive", "negative"])
    assert "mapped wrongly" not in caplog.text
    workspace.predict(frame, toy.MODEL, label_names=["negative", "positive"])
    assert "mapped wrongly" in caplog.text


def test_labels_of_another_task_are_carried_along_with_a_warning(workspace, caplog):
    for labels in (["food", "film", "food"], ["1", "3", "5"]):
        caplog.clear()
        frame = pd.DataFrame({"text": ["good", "bad", "good too"], "label": labels})
        rows = workspace.predict(frame, toy.MODEL)
        assert rows["prediction"].tolist() == ["positive", "negative", "positive"]
        assert rows["label"].tolist() == labels
        assert caplog.text.count("do not match") == 1
        assert len(workspace.explain(frame, toy.MODEL)) == 4
    with pytest.raises(DataError, match="do not match"):
        workspace.predict(frame, toy.MODEL, label_names=["1=negativ", "3=-", "5=positive"])


def test_numbered_outputs_ask_for_their_order_and_then_take_the_datas_names(workspace):
    def numbered(texts):
        return [[1, 0] if "good" in text else [0, 1] for text in texts]

    frame = pd.DataFrame({"text": ["good", "bad"], "label": ["up", "down"]})
    with pytest.raises(DataError, match=r'--label-names up,down .*--label ""'):
        workspace.predict(frame, numbered)
    assert workspace.predict(frame, numbered, label_names="up,down")["prediction"].tolist() == ["up", "down"]
    assert workspace.predict(frame, numbered, label="")["prediction"].tolist() == ["LABEL_0", "LABEL_1"]


def test_a_linear_model_trains_on_a_name_or_on_the_same_columns(workspace, tmp_path):
    file = tmp_path / "odd.csv"
    file.write_text("A,B\n" + "fine film,up\ndull film,down\n" * 3)
    workspace.add(file, "odd", text="A", label="B")
    assert workspace.predict(file, f"linear:{file}", text="A", label="B")["prediction"][0] == "up"
    assert workspace.predict("odd", "linear-reversed:odd")["prediction"][0] == "down"
    assert workspace.predict(file, "linear:odd", text="A", label="")["prediction"][0] == "up"
