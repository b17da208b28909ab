"""What a person entered belongs to the data's name or path, and corrections follow their row's text."""

import pandas as pd
import pytest
import toy
from app_driver import open_page, press, shown
from films import flip

from flipmap import CustomTest, Workspace

ROWS = [(f"Film {n} was {('good', 'bad')[n % 2]}.", ("positive", "negative")[n % 2]) for n in range(40)]
BLAME = CustomTest("blame", template="The {it} was bad.", words={"it": ["film", "play"]}, label="positive")
COPIES = [("Fine.", "negative"), ("Good.", "positive"), ("Fine.", "negative"), ("Fine.", "positive")]


@pytest.fixture
def workspace():
    return Workspace()


@pytest.fixture
def file(tmp_path):
    return write(tmp_path / "films.csv", ROWS)


def write(path, rows, columns=("text", "label")):
    pd.DataFrame(rows, columns=list(columns)).to_csv(path, index=False)
    return path


def labels(workspace, data, **options):
    return workspace.rows(data, **options)["label"].tolist()


def enter(workspace, data):
    workspace.add_test(data, BLAME)
    [finding] = workspace.audit(data, toy.MODEL, checks=["custom"])["id"]
    workspace.dismiss_finding(data, finding, "Known.")
    workspace.correct_label(data, 0, "negative", note="Sarcasm.")
    found = workspace.shortcuts(data, toy.MODEL)
    workspace.mark_shortcut(found.attrs["evaluation"], "good", "real")


def entered(workspace, data):
    """The tests, the reasons of dismissals, the corrected texts and the marks, as a user sees them."""
    tests = workspace.tests(data)
    workspace.add_test(data, BLAME)
    workspace.audit(data, toy.MODEL, checks=["custom"])
    reasons = [reason for _, reason in workspace.find_audit(data, toy.MODEL).dismissed]
    rows = workspace.rows(data)
    corrected = rows[rows["text"].str.contains("good") & (rows["label"] == "negative")]["text"].tolist()
    return tests, reasons, corrected, workspace.shortcuts(data, toy.MODEL)["mark"].dropna().tolist()


ALL = [BLAME], ["Known."], ["Film 0 was good."], ["real"]
NOTHING = [], [], [], []


@pytest.mark.parametrize("named", [False, True])
def test_entries_outlive_added_reordered_and_deleted_rows(workspace, file, named):
    data = "films" if named else file
    workspace.add(file, "films")
    enter(workspace, data)
    write(file, [("A new film was bad.", "negative"), *ROWS[30::-1]])
    assert entered(Workspace(), data) == ALL
    assert workspace.corrections(data)[["row", "note"]].to_numpy().tolist() == [[31, "Sarcasm."]]


def test_entries_outlive_a_rename_and_another_spelling_of_the_path(workspace, file, monkeypatch):
    enter(workspace, file)
    monkeypatch.chdir(file.parent)
    assert entered(workspace, f"../{file.parent.name}/films.csv") == ALL
    workspace.add(file, "films")
    workspace.rename_dataset("films", "movies")
    assert entered(workspace, "movies") == ALL


def test_another_upload_of_the_same_content_gets_none(workspace, file):
    for name in ("mine", "yours"):
        workspace.add(workspace.save_upload("films.csv", file.read_bytes()), name)
        if name == "mine":
            enter(workspace, name)
    assert (entered(workspace, "yours"), entered(workspace, "mine")) == (NOTHING, ALL)


def test_what_takes_a_deleted_datasets_name_gets_none_and_deleting_says_what_goes(workspace, file):
    workspace.add(file, "films")
    enter(workspace, "films")
    going = [phrase for phrase in workspace.dependents("dataset", "films") if phrase.startswith("your")]
    assert going == ["your 1 correction", "your 1 dismissal", "your 1 mark", "your 1 test"]
    workspace.delete_dataset("films")
    workspace.add(file, "films")
    assert entered(workspace, "films") == NOTHING


def test_a_removed_test_does_not_come_back_from_the_file_that_the_name_was_given_to(workspace, file):
    workspace.add_test(file, BLAME)
    workspace.add(file, "films")
    workspace.remove_test("films", "blame")
    workspace.add(file, "films")
    assert (workspace.tests("films"), workspace.tests(file)) == ([], [BLAME])


def test_corrections_and_tests_take_the_new_names_of_a_label_mapping(workspace, tmp_path):
    stars = [("Bad.", "1"), ("Quite bad.", "2"), ("Quite good.", "4"), ("Very good.", "5")]
    workspace.add(write(tmp_path / "stars.csv", stars), "stars")
    workspace.correct_label("stars", 1, "4")
    workspace.add_test(
        "stars", CustomTest("praise", template="{it} is good.", words={"it": ["It"]}, label="4")
    )
    fit = workspace.label_fit("stars", toy.MODEL)
    low, high = map(fit.outputs.index, ("negative", "positive"))
    workspace.map_labels("stars", fit, {"1": low, "2": low, "4": high, "5": high})
    assert labels(workspace, "stars") == ["negative", "positive", "positive", "positive"]
    assert workspace.tests("stars")[0].label == "positive"


def test_a_known_dataset_passes_its_corrections_to_its_relabelled_copy(workspace):
    assert workspace.rows("sample-reviews")["label"][3] == "negative"
    workspace.correct_label("sample-reviews", 3, "positive")
    workspace.add("sample-reviews", "copy", label_names=["negative=down", "positive=up"])
    assert (labels(workspace, "copy")[3], labels(workspace, "sample-reviews:all")[3]) == ("up", "positive")


def test_a_correction_stays_out_of_another_label_column(workspace, tmp_path):
    rows = [("A", "no", "no"), ("B", "yes", "yes")]
    file = write(tmp_path / "posts.csv", rows, ("text", "label", "spam"))
    workspace.correct_label(file, 0, "yes")
    assert labels(workspace, file, label="spam") == ["no", "yes"]
    write(file, rows, ("text", "gold", "spam"))
    assert labels(workspace, file, label="gold") == ["yes", "yes"]


@pytest.mark.parametrize(
    "rows, corrected",
    [
        ([("New.", "positive"), ("Newer.", "positive"), *COPIES], 4),
        ([COPIES[3], *COPIES[:3]], 3),
        (COPIES[1:], 1),
    ],
)
def test_among_copies_of_a_text_one_with_the_same_label_is_corrected(workspace, tmp_path, rows, corrected):
    file = write(tmp_path / "copies.csv", COPIES)
    workspace.correct_label(file, 2, "positive")
    write(file, rows)
    expected = ["positive" if row == corrected else label for row, (_, label) in enumerate(rows)]
    assert labels(workspace, file) == expected


def test_an_id_tells_copies_apart(workspace, tmp_path):
    rows, columns = [(*row, f"id-{n}") for n, row in enumerate(COPIES)], ("text", "label", "id")
    file = write(tmp_path / "copies.csv", rows, columns)
    workspace.correct_label(file, 2, "positive")
    write(file, rows[::-1], columns)
    assert workspace.rows(file).query("label == 'negative'")["id"].tolist() == ["id-0"]


def test_a_pair_is_found_by_both_texts(workspace, tmp_path):
    rows, columns = [("P", "H1", "yes"), ("P", "H2", "yes"), ("Q", "H1", "no")], ("text", "pair", "label")
    file = write(tmp_path / "pairs.csv", rows, columns)
    workspace.correct_label(file, 0, "no")
    write(file, rows[::-1], columns)
    assert labels(workspace, file) == ["no", "yes", "no"]


def test_those_that_cannot_follow_are_listed_and_apply_again_when_the_file_is_restored(
    workspace, tmp_path, caplog
):
    rows = [("A", "x"), ("B", "x"), ("C", "x"), ("D", "x"), ("E", "y"), ("F", "z"), ("G", "w")]
    file = write(tmp_path / "letters.csv", rows)
    for row, label in enumerate("yyyw"):
        workspace.correct_label(file, row, label)
    write(file, [("B", "z"), ("C", "y"), ("D", "x"), ("E", "y")])
    assert labels(workspace, file) == ["z", "y", "x", "y"]
    assert "3 label corrections cannot be applied" in caplog.text
    assert workspace.corrections(file).set_index("text")["why_not"].dropna().to_dict() == {
        "A": "No row with this text is left for it.",
        "B": "The file's own label has changed since.",
        "D": "The data no longer has this label.",
    }
    write(file, rows[::-1])
    assert labels(workspace, file) == list("wzywyyy")


def test_corrections_without_a_row_can_be_forgotten(workspace, file):
    workspace.correct_label(file, 0, "negative")
    workspace.correct_label(file, 2, "negative")
    write(file, ROWS[1:])
    workspace.undo_correction(file, None)
    assert workspace.corrections(file)["row"].tolist() == [1]


def test_a_moved_correction_can_be_changed_and_undone_also_for_data_that_was_read_before(workspace, file):
    workspace.correct_label(file, 0, "negative")
    first = workspace.dataset(file)
    write(file, ROWS[::-1])
    second = workspace.dataset(file)
    workspace.correct_label(file, 39, "negative", note="Still so.")
    assert workspace.corrections(file)["note"].tolist() == ["Still so."]
    workspace.undo_correction(second, 39)
    assert workspace.corrections(file).empty
    assert [labels(workspace, first)[0], labels(workspace, second)[39]] == ["positive", "positive"]


def test_a_sample_does_not_take_the_correction_of_a_copy_outside_it(workspace, tmp_path):
    file = write(tmp_path / "copies.csv", COPIES)
    workspace.correct_label(file, 2, "positive")
    write(file, [*COPIES, ("New.", "positive")])
    assert labels(workspace, file, limit=2) == ["negative", "positive"]


def test_a_run_and_a_job_see_the_corrections_of_their_own_data_alone(workspace, file):
    for name in ("mine", "yours"):
        workspace.add(file, name)
    flip(workspace, "mine", toy.MODEL, 0)
    yours = workspace.dataset("yours")
    workspace.correct_label("yours", 0, "negative")
    assert workspace.export("run-1")["label"].tolist() == ["positive"]
    workspace.add_test("yours", BLAME)
    job = workspace.start("audit", "Audit", data=yours, model=toy.MODEL, checks=["custom"])
    assert workspace.wait(job).status == "finished"
    workspace.correct_label("mine", 0, "negative")
    assert workspace.export("run-1")["label"].tolist() == ["negative"]


def test_a_correction_holds_for_one_class_against_the_rest(workspace, tmp_path):
    file = write(tmp_path / "topics.csv", [("A", "sport"), ("B", "money"), ("C", "art")])
    workspace.correct_label(file, 1, "art")
    assert labels(workspace, file, class_name="art") == ["not art", "art", "art"]
    assert labels(workspace, file, class_name="money") == ["not money"] * 3


def test_an_unlabelled_row_and_a_flag_follow_their_text(workspace, tmp_path):
    rows = [("A", ""), ("B", "x"), ("C", "y")]
    file = write(tmp_path / "letters.csv", rows)
    workspace.correct_label(file, 0, "x")
    workspace.correct_label(file, 1, None, note="Unsure.")
    write(file, [("D", ""), *rows])
    assert workspace.rows(file)["label"].fillna("").tolist() == ["", "x", "x", "y"]
    assert workspace.corrections(file)["row"].tolist() == [1, 2]


def test_the_app_lists_a_correction_whose_row_is_gone_and_forgets_it(workspace, file, tiny_defaults):
    workspace.add(file, "films")
    workspace.correct_label("films", 0, "negative")
    write(file, ROWS[1:])
    workspace.dcc("films", "linear:films", epochs=2)
    app = open_page("neighbors", data="films", model="linear:films", kept="Corrected labels")
    assert "some of these cannot be applied" in shown(app)
    press(app, "Forget for good")
    assert workspace.corrections("films").empty
