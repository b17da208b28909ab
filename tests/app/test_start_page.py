import subprocess
import sys

import pandas as pd
import pytest
from app_driver import APP, labelled, open_page, press, shown

from flipmap import Workspace


def upload(app, name, content):
    return app.file_uploader[0].set_value((name, content, "text/csv")).run()


def with_section_open(app, button=None):
    app.session_state["stored"] = True
    (app if button is None else app.button(key=button).click()).run()


def test_the_sample_is_ready_before_any_model_code_is_imported():
    script = (
        "import sys; from app_driver import *; app = open_page();"
        "print(len(app.dataframe[0].value), {'torch', 'transformers', 'sklearn'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=APP.parent / "tests", capture_output=True, text=True
    )
    assert done.stdout.strip() == "50 set()", done.stderr


def test_an_upload_asks_for_unknown_columns_and_counts_its_rows():
    app = upload(open_page(), "my tickets.csv", b"Said;Kind\nLost card;card\n;\nNo cash;atm\nHello;-\n")
    assert labelled(app.button, "Use this data").disabled
    labelled(app.selectbox, "Text column").set_value("Said")
    labelled(app.selectbox, "Label column").set_value("Kind").run()
    assert "3 rows kept, 1 skipped (empty" in shown(app)
    assert "atm (1) card (1) unlabelled (1)" in shown(app)
    press(app, "Use this data")
    assert Workspace().rows("my tickets")["text"].tolist() == ["Lost card", "No cash", "Hello"]
    assert labelled(app.selectbox, "Classifier").value == "linear:my tickets"


def test_integer_labels_get_a_suggested_mapping_and_a_worse_one_gets_a_warning():
    workspace = Workspace()
    rows = workspace.rows("sample-reviews")
    numbered = pd.DataFrame(
        {"text": rows["text"], "label": rows["label"].map({"positive": 0, "negative": 1})}
    )
    workspace.add(workspace.save_upload("n.csv", numbered.to_csv(index=False).encode()), "numbered")
    app = press(open_page(data="numbered", model="linear:sample-reviews"), "Load and check it")
    assert "do not match" in shown(app)
    zero = labelled(app.selectbox, "0")
    suggested = zero.value
    assert zero.options[suggested] == "positive"
    assert "probably wrong" in shown(zero.set_value(1 - suggested).run())
    labelled(app.selectbox, "0").set_value(suggested).run()
    press(app, "Use this mapping")
    assert "linear:sample-reviews is ready" in shown(app)
    assert workspace.rows("numbered")["label"].tolist() == rows["label"].tolist()


def test_a_dataset_is_renamed_and_deleted_while_it_is_open():
    workspace = Workspace()
    workspace.add("sample-reviews", "mine")
    app = open_page(data="mine")
    with_section_open(app)
    app.text_input(key="name-dataset-mine").set_value("ours")
    with_section_open(app, "rename-dataset")
    assert workspace.datasets()["name"].tolist() == ["ours"]
    assert labelled(app.selectbox, "Dataset").value == "ours"
    with_section_open(app)
    with_section_open(app, "delete-dataset-ours")
    assert workspace.datasets().empty
    assert labelled(app.selectbox, "Dataset").value == "sample-tickets"


@pytest.mark.parametrize("kind", ["run", "map"])
def test_runs_and_maps_are_renamed_and_deleted(tiny_sentiment, kind):
    workspace = Workspace()
    workspace.generate("sample-reviews", tiny_sentiment, method="dataset", sample=4)
    workspace.map("sample-reviews", tiny_sentiment, sample=20, epochs=2)
    listed = workspace.runs if kind == "run" else workspace.checkpoints
    [key] = listed()["id"]
    app = open_page(stored_kind=f"{kind.title()}s")
    with_section_open(app)
    app.text_input(key=f"name-{kind}-{key}").set_value("ours")
    with_section_open(app, f"rename-{kind}")
    assert listed()["name"].tolist() == ["ours"]
    with_section_open(app)
    with_section_open(app, f"delete-{kind}-{key}")
    assert listed().empty


def test_large_data_can_be_cut_to_a_sample_that_keeps_its_row_numbers():
    workspace = Workspace()
    texts = [f"Ticket {n}" for n in range(1200)]
    workspace.add(pd.DataFrame({"text": texts, "label": ["a", "b", "b"] * 400}), "tickets")
    app = open_page(data="tickets")
    labelled(app.number_input, "Rows").set_value(300)
    app = press(app, "Use the sample")
    assert "a (100) b (200)" in shown(app)
    rows = workspace.rows("tickets (300 rows)")
    assert rows["text"].tolist() == [texts[row] for row in rows["row"]]
    assert len(workspace.rows("tickets")) == 1200


def test_an_upload_has_a_control_for_its_encoding_its_header_and_its_class():
    app = upload(open_page(), "shop.csv", "茶 很好,tea\n太 贵了,price\n茶 太贵,tea#price\n".encode("gbk"))
    assert "“No header row”" in shown(app)
    labelled(app.text_input, "Encoding").set_value("gbk")
    labelled(app.checkbox, "No header row").check().run()
    assert "Choose one with “One class against the rest”" in shown(app)
    labelled(app.text_input, "One class against the rest").set_value("tea").run()
    press(app, "Use this data")
    rows = Workspace().rows("shop")
    assert rows[["text", "label"]].to_numpy().tolist() == [
        ["茶 很好", "tea"],
        ["太 贵了", "not tea"],
        ["茶 太贵", "tea"],
    ]


def test_an_upload_offers_its_parts_and_its_nested_fields():
    content = b'{"train": [{"text": "a"}], "test": [{"post": {"said": "b"}}]}'
    app = upload(open_page(), "parts.json", content)
    labelled(app.selectbox, "Sheet or part").set_value("test").run()
    labelled(app.selectbox, "Text column").set_value("post.said").run()
    press(app, "Use this data")
    assert Workspace().rows("parts")["text"].tolist() == ["b"]


def test_a_reopened_mapping_shows_the_saved_choice():
    workspace = Workspace()
    swapped = ["positive=negative", "negative=positive"]
    workspace.add(
        workspace.save_upload("a.csv", workspace.rows("sample-reviews").to_csv().encode()),
        "mine",
        label_names=swapped,
    )
    app = press(open_page(data="mine", model="linear:sample-reviews"), "Load and check it")
    box = next(box for box in app.selectbox if box.label.startswith("positive"))
    assert box.options[box.value] == "negative"
    assert "suggested" in box.label


def test_labels_are_uploaded_in_a_second_file():
    app = upload(open_page(), "lines.txt", b'"Tall glass, cold\nRude, slow\n')
    app.file_uploader[1].set_value(("labels.txt", b"up\ndown\n", "text/plain")).run()
    press(app, "Use this data")
    rows = Workspace().rows("lines")
    assert rows[["text", "label"]].to_numpy().tolist() == [
        ['"Tall glass, cold', "up"],
        ["Rude, slow", "down"],
    ]


def test_an_uploads_columns_are_joined_and_its_split_is_chosen():
    content = b"split,subject,body,label\ntrain,Late,It never came,down\ntest,Thanks,It came,up\n"
    app = upload(open_page(), "desk.csv", content)
    labelled(app.selectbox, "Sheet or part").set_value("test").run()
    labelled(app.multiselect, "Join with").set_value(["subject"]).run()
    press(app, "Use this data")
    assert Workspace().rows("desk")["text"].tolist() == ["Thanks It came"]


def test_an_uploaded_suite_is_checked_and_never_replaces_another():
    def offer(content):
        with_section_open(app)
        labelled(app.file_uploader, "Add a suite").set_value(("mine.jsonl", content, "application/jsonl"))
        with_section_open(app)

    def add():
        labelled(app.button, "Add the suite").click()
        with_section_open(app)

    app = open_page(stored_kind="Suites")
    offer(b'{"text": "hi"}\n')
    add()
    assert ' mine.jsonl: line 1 has no "label"' in shown(app)
    offer(b'{"text": "Fine.", "label": "positive"}\n')
    add()
    offer(b'{"text": "Other.", "label": "positive"}\n')
    assert "delete it first" in shown(app)
    assert Workspace().suite("mine")["text"].tolist() == ["Fine."]
