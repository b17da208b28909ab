"""The model reads its probability of spam from the text, so each figure can be counted by hand."""

import json

import pandas as pd
import pytest
from app_driver import finish_jobs, labelled, open_page, press, shown

from flipmap import Policy, Workspace

MODEL = "python:mail_scores:answers"
SOURCE = """
def answers(texts):
    scores = [int(word) / 100 if word.isdigit() else 0.5 for text in texts for word in text.split()[-1:]]
    return [{"spam": p, "ham": 1 - p} for p in scores]
"""
# Spam is what scores 30 or more.
ROWS = [(f"Message number {n}", "spam" if n >= 30 else "ham", "ab"[n % 2]) for n in range(100)]


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    (tmp_path / "mail_scores.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("FLIPMAP_APP_MODELS", json.dumps([MODEL]))
    workspace = Workspace()
    workspace.add(pd.DataFrame(ROWS, columns=["text", "label", "desk"]), "mail")
    return workspace


def policy_page():
    return open_page("audit", data="mail", part="Policy", checks="calibration")


def audited(app):
    button = next(button for button in app.main.button if button.label.startswith("Run "))
    return finish_jobs(button.click().run())


def upload(app, text):
    app.file_uploader[0].set_value(("policy.toml", text.encode(), "application/toml")).run()
    return press(app, "Replace the settings, and add its tests and accepted findings")


def test_the_headline_follows_the_saved_policy_and_an_earlier_audit_says_that_it_does_not(workspace):
    app = audited(policy_page())
    labelled(app.selectbox, "Metric").set_value("recall:spam")
    labelled(app.multiselect, "Groups").set_value(["desk"])
    labelled(app.multiselect, "Labels with a threshold").set_value(["spam"]).run()
    labelled(app.number_input, "Threshold of spam").set_value(0.435).run()
    assert "Out of date" not in shown(app)
    assert "made under another policy" in shown(press(app, "Save the policy"))
    assert workspace.policy("mail") == Policy("recall:spam", {"spam": 0.435}, groups=("desk",))
    text = shown(audited(app))
    assert "Out of date" not in text and "Coverage" not in text
    assert text.index('Recall of "spam" 80.0%') < text.index("Accuracy 86.0%")  # 56 of 70, and 86 of 100.
    report = workspace.report("mail", MODEL, complete=False).read_text()
    assert "<td>ham</td><td>30</td><td>68.2%" in report  # 30 of 44.
    workspace.set_policy("mail", Policy())
    assert "made under another policy" in shown(app.run())
    assert "Out of date" not in shown(audited(app)) and "Recall" not in shown(app)


def test_a_label_that_the_model_lacks_is_audited_as_the_unknown_one(workspace):
    strays = [(f"Stray {n} scores 50", "other", "a") for n in range(25)]
    workspace.add(pd.DataFrame(ROWS + strays, columns=["text", "label", "desk"]), "mail")
    app = audited(policy_page())
    assert any("unknown label" in caption.value for caption in app.caption)
    labelled(app.selectbox, "Unknown label").set_value("other")
    labelled(app.number_input, "Least confidence").set_value(0.705).run()
    # It answers the scores up to 29, and those from 71: 59 of 125 rows, and all of them rightly.
    text = shown(audited(press(app, "Save the policy")))
    assert "Accuracy 100.0%" in text and "Coverage 47.2%" in text
    assert "answers is ready" in shown(press(open_page(data="mail"), "Load and check it"))
    assert "do not match" not in shown(open_page("audit", data="mail", part="Repair"))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('suites = ["private.csv"]', 'no suite "private.csv"'),
        ('suites = ["{}/private.csv"]', "The workspace has no suite"),
        ('metrik = "accuracy"', 'no key "metrik"'),
        ("threshold = { spma = 0.2 }", '"spma"'),
        ('groups = ["dsek"]', '"dsek"'),
        ('unknown = "oos"', '"oos"'),
        ("metric = ", "not valid TOML"),
    ],
)
def test_an_uploaded_policy_with_a_path_or_a_slip_changes_nothing(
    workspace, tmp_path, monkeypatch, text, said
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.csv").write_text("text,label\nsecret 90,spam\n")
    workspace.set_policy("mail", Policy(metric="macro_f1"))
    assert said in shown(upload(policy_page(), text.replace("{}", str(tmp_path))))
    assert workspace.policy("mail") == Policy(metric="macro_f1")


def test_a_suite_of_the_workspace_runs_as_a_check(workspace):
    workspace.add_suite(pd.DataFrame({"text": ["Win now 10"], "label": ["spam"]}), "known")
    app = policy_page()
    labelled(app.multiselect, "Suites").set_value(["known"]).run()
    assert "Out of date" not in shown(audited(press(app, "Save the policy")))
    assert "suite" in [finding.check for finding in workspace.find_audit("mail", MODEL).findings]


def test_the_curve_suggests_the_cut_off_that_separates_the_classes(workspace):
    app = policy_page()
    labelled(app.selectbox, "Cut-off").set_value("spam").run()
    assert "F1 100.0%" in shown(press(app, "Draw the curve"))
    workspace.correct_label("mail", 0, "spam")
    assert "F1 100.0%" not in shown(app.run())
