import pytest

from flipmap import Workspace


def numbered(texts):
    return [{"LABEL_0": "good" in t, "LABEL_1": 0.0, "LABEL_2": "good" not in t} for t in texts]


def named(texts):
    return [{"up": "good" in t, "down": "good" not in t} for t in texts]


@pytest.fixture
def workspace(tmp_path):
    file = tmp_path / "rows.csv"
    file.write_text("text,label\ngood,yes\nbad,no\ngood one,yes\nbad one,never\n")
    workspace = Workspace()
    workspace.add(file, "mine")
    return workspace


def test_numbered_outputs_take_the_names_of_the_data(workspace):
    fit = workspace.label_fit("mine", numbered)
    assert fit.current is None
    workspace.map_labels("mine", fit, {"yes": 0, "no": 2, "never": None})
    predicted = workspace.predict("mine", numbered)
    assert predicted["prediction"].tolist() == ["yes", "no", "yes", "no"]
    assert predicted["label"].isna().tolist() == [False, False, False, True]


def test_labels_that_were_merged_can_be_mapped_again(workspace):
    fit = workspace.label_fit("mine", named)
    up, down = map(fit.outputs.index, ("up", "down"))
    assert fit.best == {"yes": up, "no": down, "never": down}
    workspace.map_labels("mine", fit, {"yes": up, "no": down, "never": up})
    fit = workspace.label_fit("mine", named)
    assert fit.accuracy(fit.current) == 0.75
    workspace.map_labels("mine", fit, fit.best)
    assert workspace.rows("mine")["label"].tolist() == ["up", "down", "up", "down"]


def test_a_known_dataset_is_mapped_in_a_copy(workspace):
    fit = workspace.label_fit("sample-reviews", named)
    copy = workspace.map_labels("sample-reviews", fit, {"positive": 0, "negative": 1})
    assert set(workspace.dataset(copy).labels) == {"up", "down"}
    assert set(workspace.dataset("sample-reviews").labels) == {"positive", "negative"}
