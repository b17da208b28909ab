"""The models are functions with a planted fault, so that each finding is known beforehand."""

import json
import random
import threading

import joblib
import pandas as pd
import pytest
from app_driver import finish_jobs, labelled, open_page, press, shown
from scripted_server import ScriptedServer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from flipmap import Workspace
from flipmap.cli import main

MODELS = """
def answers(texts, cased):
    return [
        {"positive": p, "negative": 1 - p}
        for text in texts
        for p in [0.97 if "good" in (text if cased else text.lower()) else 0.03]
    ]

def cased(texts):
    return answers(texts, True)

def uncased(texts):
    return answers(texts, False)
"""
CASED, UNCASED = "python:planted:cased", "python:planted:uncased"


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text(MODELS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("FLIPMAP_APP_MODELS", json.dumps([CASED, UNCASED]))
    lines = [
        (f"The film that we saw on day {n} was {word}, and it was long.", label)
        for n in range(30)
        for word, label in (("good", "positive"), ("bad", "negative"))
    ]
    workspace = Workspace()
    workspace.add(pd.DataFrame(lines, columns=["text", "label"]), "films")
    return workspace


def audit_page(**url):
    return open_page(
        "audit", **{"data": "films", "model": CASED, "checks": ["formatting", "confusion"], **url}
    )


def opened(workspace):
    """The page, with the finding about capitals open."""
    workspace.audit("films", CASED, checks=["formatting"])
    [finding] = workspace.find_audit("films", CASED).findings
    return audit_page(**{finding.id: "true"})


def titles(app):
    return [expander.label.replace("\\", "") for expander in app.main.expander]


def test_one_button_gives_the_accuracy_a_verdict_the_findings_and_what_passed(workspace):
    app = finish_jobs(press(audit_page(), "Run the audit"))
    # Wilson's lower bound for 60 of 60 is 60 / (60 + 1.96²).
    assert "Accuracy 100.0% 94.0% to 100.0%" in shown(app)
    assert "The model is right on 100% of 60 labelled rows" in shown(app)
    [title] = titles(app)
    assert "capitals" in title
    assert shown(app).startswith(f"Not safe to ship Model: {CASED} Data: films (60 rows)")
    assert "confusion passed formatting high calibration not asked" in shown(app)
    assert press(app, "Next: repair the model").session_state["part"] == "Repair"


def test_findings_show_while_later_checks_run(workspace, monkeypatch):
    reached, gate = threading.Event(), threading.Event()
    monkeypatch.setattr(
        "flipmap.audit.checks.typos.Typos.run", lambda *_: reached.set() or (gate.wait(60) and [])
    )
    app = press(audit_page(checks=["formatting", "typos"]), "Run the audit")
    assert reached.wait(60)
    text, found = shown(app.run()), titles(app)
    gate.set()
    assert "typos waiting" in text and "capitals" in found[0]
    assert "typos passed" in shown(finish_jobs(app))


def test_a_check_that_cannot_run_says_why(workspace):
    workspace.add(pd.DataFrame({"text": ["It is good.", "It is bad."]}), "bare")
    app = finish_jobs(press(audit_page(data="bare", checks="calibration"), "Run the audit"))
    assert "calibration: It needs gold labels. Name their column with “Label column”." in shown(app)
    assert "Accuracy" not in shown(app)


@pytest.mark.parametrize(
    ("button", "page", "choice"),
    [("See its rows on the Data Map", "Data Map", "marked"), ("Generate CF", "Generate CF", "rows")],
)
def test_a_finding_leads_to_the_rows_that_failed(workspace, tiny_defaults, button, page, choice):
    app = opened(workspace)
    assert "What to do:" in shown(app) and "GOOD" in shown(app)
    press(app, button)
    assert app.title[0].value == page
    assert sorted(map(int, app.session_state["choices"][choice].split("."))) == list(range(0, 60, 2))
    if page == "Data Map":
        finish_jobs(open_page("data_map", **app.session_state["choices"]))
        app = open_page("data_map", **app.session_state["choices"])
        assert "30 of 60 rows" in [header.value for header in app.main.subheader]


def test_a_finding_is_dismissed_only_with_a_reason_and_can_be_brought_back(workspace):
    app = opened(workspace)
    assert "Say why" in shown(press(app, "Dismiss the finding"))
    labelled(app.text_input, "Why it does not matter").set_value("We <b>lower</b> the case first.")
    assert "We <b>lower</b> the case first." in shown(press(app, "Dismiss the finding"))
    assert titles(app) == []
    assert len(titles(press(app, "Bring it back"))) == 1


def test_a_finding_becomes_cases_that_the_faulty_model_fails_and_a_sound_one_passes(workspace):
    press(opened(workspace), "Keep as tests")
    [suite] = workspace.suites()
    assert [workspace.run_suite(suite, model)["accuracy"].iloc[0] for model in (CASED, UNCASED)] == [0, 1]


def test_a_baseline_shows_what_has_got_worse(workspace):
    app = audit_page(part="Compare")
    labelled(app.selectbox, "Baseline model").set_value(UNCASED).run()
    finish_jobs(press(app, "Compare"))
    assert shown(app).startswith(f"Not safe to ship Model: {CASED} Baseline: {UNCASED}")
    assert "fm-error" in next(part.proto.body for part in app.get("html") if 'fm-gate"' in part.proto.body)
    assert "badge[new]" in titles(app)[0]
    # Each of the 30 rows with "good" loses its answer in capitals.
    [regression] = workspace.find_audit("films", CASED).regressions
    app = audit_page(part="Compare", **{regression.id: "true"})
    assert "GOOD" in shown(app) and any("30 of 60, 95%" in each.value for each in app.caption)


@pytest.mark.parametrize("is_corrected", [False, True])
def test_run_it_again_keeps_all_that_a_command_was_given(workspace, tmp_path, monkeypatch, is_corrected):
    monkeypatch.setenv("FLIPMAP_APP_MODELS", json.dumps([CASED]))
    monkeypatch.chdir(tmp_path)
    workspace.rows("films")[["text", "label"]].head(4).to_csv("seen.csv", index=False)
    (tmp_path / "team.toml").write_text("[floors]\naccuracy = 0.5\n")
    flags = f"--baseline {UNCASED} --train seen.csv --checks formatting --budget 500 --seed 3"
    flags += " --metric f1:positive --policy team.toml"
    assert main(["audit", "films", "--model", CASED, *flags.split()]) == 0
    monkeypatch.chdir(workspace.folder)
    if is_corrected:
        workspace.correct_label("films", 10, "negative")
    app = open_page("audit", data="films", model=CASED)
    assert ("Out of date" in shown(app)) == is_corrected
    assert shown(finish_jobs(press(app, "Run it again"))).startswith("Not safe to ship")
    audit = workspace.find_audit("films", CASED)
    assert (audit.baseline, audit.trained_on, len(audit.checks)) == (UNCASED, 4, 1)
    assert audit.decision == {"metric": "f1:positive", "floors": {"accuracy": 0.5}}
    assert (workspace.jobs()[0].arguments["budget"], workspace.jobs()[0].arguments["seed"]) == (500, 3)
    next(box for box in app.checkbox if box.label.startswith("Override")).uncheck().run()
    finish_jobs(press(app, "Run it again"))
    assert workspace.find_audit("films", CASED).decision == {}


def test_a_rule_and_a_template_of_ones_own_are_previewed_and_run(workspace):
    app = audit_page(part="Policy")
    labelled(app.radio, "A new test").set_value("Replacement rule").run()
    labelled(app.text_input, "Replace these words").set_value("good")
    assert "good fine" in shown(labelled(app.text_input, "With").set_value("fine").run())
    finish_jobs(press(press(app, "Add the test"), "Run the audit"))
    assert any("changes for 30 of 30" in each.title for each in workspace.find_audit("films", CASED).findings)
    labelled(app.radio, "A new test").set_value("Template").run()
    labelled(app.selectbox, "The edit").set_value("change")
    labelled(app.text_input, "Text with slots").set_value("It was {how}.").run()
    labelled(app.text_input, "Words for how").set_value("good, bad, dull").run()
    assert "made under another policy" in shown(press(app, "Add the test"))
    assert "Out of date" not in shown(finish_jobs(press(app, "Run it again")))
    assert [test.expect for test in workspace.tests("films")].count("change") == 1


def test_an_audit_that_a_corrected_label_has_outdated_says_so_in_place_of_its_verdict(workspace):
    workspace.audit("films", CASED, checks=["confusion"])
    workspace.correct_label("films", 0, "negative")
    text = shown(audit_page())
    assert text.startswith("Out of date") and "Corrections" in text


def test_start_does_not_spend_a_servers_requests_unasked(workspace, monkeypatch):
    with ScriptedServer(lambda body: "positive") as server:
        monkeypatch.setenv("FLIPMAP_APP_LLM_URL", server.url)
        app = press(open_page(data="films", model="llm:small"), "Audit the model")
    assert "a request to your server" in shown(app)
    assert (workspace.jobs(), server.requests) == ([], [])


def test_start_leads_to_a_running_audit(workspace, monkeypatch):
    started = []
    monkeypatch.setattr(
        Workspace, "start", lambda self, verb, title, **given: started.append((verb, given["data"]))
    )
    app = press(open_page(data="films", model=CASED), "Audit the model")
    assert (app.title[0].value, started) == ("Audit", [("audit", "films")])


def test_a_repair_trains_on_the_pruned_rows_and_its_model_is_audited_against_the_old(
    workspace, tmp_path, monkeypatch
):
    rows = workspace.rows("films")
    pipeline = make_pipeline(CountVectorizer(lowercase=False), LogisticRegression())
    joblib.dump(pipeline.fit(rows["text"], rows["label"]), tmp_path / "cased.joblib")
    model = f"sklearn:{tmp_path / 'cased.joblib'}"
    monkeypatch.setenv("FLIPMAP_APP_MODELS", json.dumps([model]))
    workspace.audit("films", model, checks=["formatting"])
    app = press(audit_page(model=model, part="Repair"), "Write the rows")
    written = int(app.main.subheader[-1].value.split()[0].replace(",", ""))
    labelled(app.checkbox, "Keep").uncheck().run()
    assert app.main.subheader[-1].value == f"{written - 1:,} new rows"
    dropped = app.session_state["choices"]["left_out"]
    finish_jobs(press(app, "Train and prove"))
    assert workspace.jobs()[0].arguments["leave_out"] == [dropped]
    proof = app.dataframe[-1].value.set_index("What")
    assert list(proof.loc["Failed tests: formatting (case)", ["After", "Outcome"]]) == ["0.0%", "fixed"]
    new = workspace.jobs()[0].result["model"]
    assert press(app.run(), "Use the new model").session_state["choices"]["model"] == new
    assert labelled(audit_page(model=new, part="Compare").selectbox, "Baseline model").value == model


def test_a_repair_on_data_that_the_model_was_not_trained_on_shows_the_loss_and_offers_no_model(
    workspace, monkeypatch
):
    def tickets(first, count):
        rng = random.Random(first)
        texts = [f"Ticket {first + n} is about topic{n % 12}word{rng.randrange(15)}" for n in range(count)]
        return pd.DataFrame({"text": texts, "label": [f"topic {n % 12}" for n in range(count)]})

    rows = tickets(0, 1200)
    pipeline = make_pipeline(CountVectorizer(lowercase=False), LogisticRegression())
    joblib.dump(pipeline.fit(rows["text"], rows["label"]), workspace.folder / "router.joblib")
    model = f"sklearn:{workspace.folder / 'router.joblib'}"
    monkeypatch.setenv("FLIPMAP_APP_MODELS", json.dumps([model]))
    workspace.add(tickets(2000, 300), "films")
    workspace.audit("films", model, checks=["formatting"])
    app = finish_jobs(
        press(press(audit_page(model=model, part="Repair"), "Write the rows"), "Train and prove")
    )
    assert "Not safe to ship Model: the repaired one, not saved Baseline: sklearn:router" in shown(app)
    assert "Keep your model" in shown(app)
    assert any("films is not what your model was trained on" in note.value for note in app.caption)
    assert app.dataframe[-1].value.iloc[0][["Before", "Outcome"]].tolist() == ["100.0%", "worse"]
    assert "Use the new model" not in [button.label for button in app.button]
