"""A log with no labels: drift over time, labelling by keyboard, and the map of its vectors."""

import pandas as pd
from playwright.sync_api import expect

from flipmap import Workspace

CHOICES = {"data": "log", "model": "linear:sample-tickets:train"}


def test_from_a_log_to_labels(app):
    workspace = Workspace(app.workspace)
    tickets = workspace.rows("sample-tickets")[["text", "created"]]
    reviews = workspace.rows("sample-reviews")[["text"]].assign(created="2026-07-15T12:00:00")
    workspace.add(pd.concat([tickets, reviews]), "log")

    app.open("audit", **CHOICES, checks="drift")
    app.click("Settings")
    app.page.get_by_role("combobox", name="Dates").fill("created")
    app.page.keyboard.press("Enter")
    app.settle()
    app.click("Run the audit")
    expect(app.main).to_contain_text("accuracy is unknown")
    app.unfold("rows since 2026-07")
    expect(app.main.get_by_test_id("stVegaLiteChart")).to_be_visible()
    app.main.get_by_text("Show its").click()
    expect(app.main.get_by_test_id("stDataFrame")).to_be_visible()

    app.click("Next: label some rows")
    app.click("Pick rows to label")
    expect(app.main).to_contain_text("1 of 50, with 50 left")
    for key in ("2", "ArrowRight", "6"):
        app.settle()
        app.page.keyboard.press(key)
    expect(app.main).to_contain_text("4 of 50, with 48 left")
    app.main.get_by_role("combobox", name="Or type any label").press_sequentially("zebra")
    app.page.keyboard.press("Enter")
    expect(app.main).to_contain_text("5 of 50, with 47 left")
    app.settle()
    app.page.reload()
    expect(app.main).to_contain_text("2 of 50, with 47 left")
    labels = pd.read_csv(app.download("Download the labels"))["label"].fillna("")
    assert labels[:5].tolist() == ["billing", "", "refund", "zebra", ""]

    app.go("Data Map")
    expect(app.main.get_by_test_id("stVegaLiteChart")).to_be_visible()
