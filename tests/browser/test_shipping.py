"""Audit, repair, compare, and send the answer. Every figure is checked against scikit-learn's own."""

import re
import zipfile
from pathlib import Path

import joblib
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score

from flipmap import Workspace
from flipmap.models.linear import train_linear

pytestmark = pytest.mark.slow

DATA = Path(__file__).parents[2] / "data"
JOB_MS = 400_000


def section(app, name):
    app.main.get_by_role("tab", name=name, exact=True).click()
    app.settle()


def wait_for_the_audit(app):
    expect(app.main.get_by_role("button", name="Run it again")).to_be_enabled(timeout=JOB_MS)
    app.settle()


def check_comparison(screen, rows, columns=("label", "channel")):
    """`screen` is a page or a report that compares `rows["new"]` with `rows["old"]`."""
    old, new = (accuracy_score(rows["label"], rows[name]) for name in ("old", "new"))
    expect(screen.locator(".fm-gate")).to_have_text("Safe to ship")
    expect(screen.locator(".fm-scores")).to_contain_text(
        re.compile(rf"Accuracy\s+{new:.1%}[^B]*Baseline: {old:.1%}")
    )
    expect(screen.locator("tr[data-state]").first).to_contain_text(f"{100 * (new - old):+.1f}")
    was_right, is_right = rows["old"] == rows["label"], rows["new"] == rows["label"]
    moves = pd.DataFrame({"broken": was_right & ~is_right, "fixed": ~was_right & is_right})
    for column in columns:
        for value, (broken, fixed) in moves.groupby(rows[column]).sum().iterrows():
            line = screen.locator(".fm-moves tr", has_text=value)
            expect(line).to_have_text(re.compile(rf"{value}\s*{broken}\s+{fixed}\s*\d+"))


def test_from_an_empty_workspace_to_a_report_on_a_repaired_model(start_app, tmp_path):
    rows = pd.read_csv(DATA / "sample-tickets.csv")
    model = train_linear(Workspace(tmp_path / "other").dataset("sample-tickets:train")).model
    rows["old"] = model.estimator.predict(rows["text"])

    with start_app() as app:
        app.open()
        app.click("Audit the model")
        wait_for_the_audit(app)
        scores = app.main.locator(".fm-scores")
        expect(scores).to_contain_text(f"Accuracy {accuracy_score(rows['label'], rows['old']):.1%}")
        expect(scores).to_contain_text(
            f"Macro F1 {f1_score(rows['label'], rows['old'], average='macro'):.1%}"
        )
        for label in rows["label"].unique():
            recall, precision = (
                score(rows["label"] == label, rows["old"] == label)
                for score in (recall_score, precision_score)
            )
            expect(app.main.locator(".fm-bars tr", has_text=label)).to_have_text(
                re.compile(rf"{label}\s+{recall:.0%}\s+{precision:.0%}")
            )

        section(app, "Policy")
        app.main.get_by_role("combobox", name="Groups").click()
        app.page.get_by_role("option", name="channel", exact=True).click()
        app.page.keyboard.press("Escape")
        app.settle()
        app.click("Save the policy")
        section(app, "Findings")
        expect(app.main.locator(".fm-gate")).to_have_text("Out of date")
        app.click("Run it again")
        chat = rows[rows["channel"] == "chat"]
        wrong = 1 - accuracy_score(chat["label"], chat["old"])
        expect(app.main).to_contain_text(f"wrong on {wrong:.0%} of the {len(chat)} rows with channel=chat")
        wait_for_the_audit(app)

        app.click("Next: repair the model")
        app.click("Find the best repair")
        app.page.reload()
        expect(app.main.locator(".fm-gate")).to_have_text("Safe to ship", timeout=JOB_MS)
        app.settle()
        zipfile.ZipFile(app.download("Download the model")).extractall(tmp_path / "new")
        rows["new"] = joblib.load(tmp_path / "new" / "model.joblib").predict(rows["text"])
        check_comparison(app.main, rows, ["label"])
        app.click("Use the new model")
        expect(app.main.get_by_role("tab", name="Compare")).to_have_attribute("aria-selected", "true")
        expect(app.main.locator(".fm-gate")).to_have_text("Safe to ship", timeout=JOB_MS)
        wait_for_the_audit(app)

    with start_app() as app:
        app.open("audit")
        app.click("Run it again")
        wait_for_the_audit(app)
        section(app, "Compare")
        check_comparison(app.main, rows)
        changed = pd.read_csv(app.download("Download the changed rows"))
        assert changed["row"].tolist() == rows.index[rows["old"] != rows["new"]].tolist()
        assert changed["prediction"].tolist() == rows["new"][changed["row"]].tolist()

        section(app, "Findings")
        app.main.locator("summary").first.click()
        app.page.get_by_role("textbox", name="Why it does not matter").fill("Next quarter.")
        app.click("Dismiss the finding")
        app.click("Report")
        summary = app.download("Download the summary").read_text()
        assert summary.startswith("## ✅ Safe to ship") and "Reason: Next quarter." in summary
        report = tmp_path / "report.html"
        report.write_bytes(app.download("Download the report").read_bytes())
        app.page.goto(report.as_uri())
        check_comparison(app.page, rows)
        expect(app.page.locator("header")).to_contain_text(
            re.compile("1 finding was dismissed.*Next quarter", re.S)
        )
