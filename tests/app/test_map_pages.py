import json
import math
import os

import pandas as pd
import pytest
from app_driver import finish_jobs, labelled, open_page, press, shown
from scripted_server import ScriptedServer, error

from flipmap import Workspace
from flipmap.errors import UsageError

pytestmark = pytest.mark.usefixtures("tiny_defaults")

# The text, its label, its votes and the probability of that label at both epochs.
ROWS = [
    ("A great film.", "positive", 4, 0.9),
    ("A dull film.", "negative", 4, 0.9),
    ("Not bad at all.", "positive", 4, 0.1),
    ("Great, if you like sleep.", "negative", 4, 0.3),
    ("It is a film.", "positive", 2, 0.2),
    ("Fine, I suppose.", "positive", 4, 0.6),
]


@pytest.fixture
def workspace():
    workspace = Workspace()
    lines = [
        {"text": text, "label": label, "annotator_labels": [label] * votes + ["negative"] * (4 - votes)}
        for text, label, votes, _ in ROWS
    ]
    workspace.add(pd.DataFrame(lines), "films")
    return workspace


def dynamics():
    def line(row, epoch):
        _, label, _, p = ROWS[row]
        logits = [math.log(1 - p), math.log(p)][:: 1 if label == "positive" else -1]
        return json.dumps({"guid": row, f"logits_epoch_{epoch}": logits, "gold": int(label == "positive")})

    return {
        f"dynamics_epoch_{epoch}.jsonl": "\n".join(line(row, epoch) for row in range(len(ROWS))).encode()
        for epoch in range(2)
    }


@pytest.fixture
def imported(workspace, tiny_sentiment):
    workspace.dcc("films", tiny_sentiment, dynamics=workspace.save_dynamics(dynamics()))
    return workspace


def captions(app):
    return " ".join(element.value for element in [*app.main.caption, *app.main.markdown]).replace("\\", "")


def listed(app):
    return app.dataframe[-1].value["row"].tolist()


def test_uploaded_dynamics_become_a_map_that_says_what_it_is(workspace):
    app = open_page("data_map", data="films")
    labelled(app.radio, "Kind of map").set_value("Imported").run()
    app.file_uploader[0].set_value([(name, data, "application/jsonl") for name, data in dynamics().items()])
    finish_jobs(press(app.run(), "Make the map"))
    assert "Imported map" in captions(app)
    assert "1 ambiguous, 3 hard" in captions(app)
    assert "It has 3 DCCs" in captions(app)


def test_a_file_of_another_name_is_not_kept_as_dynamics(workspace):
    with pytest.raises(UsageError, match="is not named dynamics_epoch_N"):
        workspace.save_dynamics({"../notes.jsonl": b"{}"})


def test_a_full_map_gives_its_cost_before_it_starts(workspace):
    app = open_page("neighbors", data="films")
    labelled(app.radio, "Kind of map").set_value("Full").run()
    assert "needs about 1 min and" in shown(app)
    assert workspace.jobs() == []


def test_filters_and_thresholds_choose_the_listed_rows(imported):
    app = open_page("data_map", data="films")
    assert (sorted(listed(app)[:3]), listed(app)[3]) == ([2, 3, 5], 4)
    labelled(app.multiselect, "Region").set_value(["hard"])
    labelled(app.multiselect, "Label").set_value(["positive"]).run()
    assert listed(app) == [2, 4]
    labelled(app.slider, "Hard below, easy above").set_value((0.7, 0.8)).run()
    assert listed(app) == [2, 5, 4]
    labelled(app.slider, "Agreement").set_value((0.0, 0.5)).run()
    assert listed(app) == [4]
    labelled(app.text_input, "Text contains").set_value("no such words").run()
    assert "No row fits" in shown(app)


def test_a_mistake_leads_to_its_rows_and_on_to_generation_towards_the_gold_label(imported, tiny_sentiment):
    predictions = imported.predict("films", tiny_sentiment)
    wrong = predictions[predictions["label"] != predictions["prediction"]]
    gold, predicted = wrong.iloc[0][["label", "prediction"]]
    rows = wrong.loc[wrong["label"] == gold, "row"].tolist()
    app = open_page("data_map", data="films", view="Mistakes", gold=gold, predicted=predicted)
    assert sorted(listed(app)) == rows
    press(app, "Generate for these rows")
    assert app.title[0].value == "Generate CF"
    assert app.session_state["choices"]["target"] == gold
    assert app.session_state["choices"]["row"] == str(rows[0])


def test_neighbours_from_another_split_are_encoded_on_request(imported):
    imported.add(pd.DataFrame({"text": ["Superb.", "Awful."], "label": ["positive", "negative"]}), "train")
    app = open_page("neighbors", data="films", row="2", neighbors_from="train", look_alike="Read alike")
    text = shown(finish_jobs(press(app, "Find the neighbours")))
    assert text.index("other label") < text.index("Awful.") < text.index("same label") < text.index("Superb.")


def test_a_row_that_is_no_dcc_says_why_and_leads_on_to_one(imported):
    app = open_page("neighbors", data="films", row="4")
    assert "Only 50% of its votes agree" in captions(app)
    assert "2 × positive , 2 × negative" in shown(app)
    assert "DCC 1 of 3" in shown(press(app, "Next DCC"))
    assert "DCC 2 of 3" in shown(press(app, "Next DCC"))


def test_a_corrected_label_moves_its_row_and_can_be_undone(imported):
    app = open_page("neighbors", data="films", row="2")
    labelled(app.selectbox, "The right label").set_value("negative")
    press(app, "Save")
    assert "negative (corrected)" in shown(app)
    assert "easy : confidence 0.90" in shown(app)
    assert "hard : confidence 0.10" in shown(press(app, "Undo the correction"))
    assert imported.corrections("films").empty


def test_with_no_new_label_a_row_is_only_flagged(imported):
    app = open_page("neighbors", data="films", row="2", kept="Corrected labels")
    labelled(app.text_input, "Why").set_value("Sarcasm")
    press(app, "Save")
    assert imported.corrections("films")[["label", "note"]].fillna("").values.tolist() == [["", "Sarcasm"]]
    assert listed(app) == [2]


def test_a_submission_is_kept_and_removed(imported):
    app = open_page("neighbors", data="films", row="2")
    assert "This is row 2 itself" in shown(press(app, "Submit"))
    labelled(app.text_area, "Text").set_value("Not awful at all.")
    labelled(app.text_input, "Note").set_value("Negation")
    press(app, "Submit")
    labelled(app.selectbox, "Remove one").select_index(0).run()
    kept = imported.submissions()[["text", "label", "note", "source_row"]]
    assert kept.values.tolist() == [["Not awful at all.", "positive", "Negation", 2]]
    press(app, "Delete for good")
    assert imported.submissions().empty


def test_tries_leave_a_trail_and_an_llm_fault_loses_none(workspace, tiny_sentiment, monkeypatch):
    workspace.dcc("films", tiny_sentiment)
    with ScriptedServer(lambda body: error(401)) as server:
        monkeypatch.setenv("FLIPMAP_APP_LLM_URL", server.url)
        app = open_page("neighbors", data="films", row="2")
        for text in ("Not awful at all.", "Not so bad."):
            labelled(app.text_area, "Text").set_value(text)
            press(app, "Place on the map")
        press(app, "Suggest examples")
    place = workspace.place(workspace.find_map("films"), "Not so bad.", "positive")
    assert "key" in shown(app)
    assert f"Try 2 is {place.region} : confidence {place.confidence:.2f}" in shown(app)
    assert "Not awful at all." in shown(app)
    labelled(app.slider, "Hard below, easy above").set_value((0.0, 0.0))
    labelled(app.slider, "Ambiguous from this variability").set_value(0.5).run()
    assert "Too easy" in shown(app)


def test_a_map_that_fails_on_labels_leads_to_the_start_page_and_names_no_flag():
    Workspace().add(pd.DataFrame({"text": ["good", "bad"] * 3, "label": ["up", "down"] * 3}), "votes")
    app = open_page("data_map", data="votes", model=os.environ["FLIPMAP_SENTIMENT_MODEL"])
    app = finish_jobs(press(app, "Make the map"))
    assert shown(app).endswith("do not match the model's (negative, positive).")
    assert any("Match the labels" in link.proto.label for link in app.main.get("page_link"))
