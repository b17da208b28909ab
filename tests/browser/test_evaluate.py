import json

import pandas as pd
import pytest
import toy
from playwright.sync_api import expect
from scripted_server import ScriptedServer

from flipmap import Workspace

pytestmark = pytest.mark.slow
MODEL = "linear:films"


def section(app, name):
    app.main.get_by_role("tab", name=name, exact=True).click()
    app.settle()


def test_from_a_run_to_verdicts_metrics_a_suite_and_a_report(app, tmp_path):
    workspace = Workspace(app.workspace)
    workspace.add(toy.reviews(tmp_path / "films.csv", 24), "films")
    with ScriptedServer(toy.rewrite) as server:
        made = workspace.generate("films", MODEL, method="vanilla", llm_url=server.url, rows=range(12))
    run = made.attrs["run"]
    app.open(data="films", model=MODEL)
    app.go("Evaluate")
    cards = app.main.locator('[class*="st-key-item-"]')
    expect(cards).to_have_count(10)
    expect(cards.first.locator("ins")).to_have_text("bad")

    app.unfold("Judge the flips")
    app.click("Check the judge")
    expect(app.main.get_by_text("on 24 of your labelled rows").first).to_be_visible()
    app.click("Judge the flips")
    expect(app.main.get_by_text("A weak judge’s opinion")).to_have_count(10)

    app.open("evaluate", data="films", model=MODEL, show="Flips that no person has checked")
    for row, verdict in enumerate(["Model fooled", "Meaning changed", "Meaning changed"]):
        expect(cards.first).to_contain_text(f"Row {row}")
        cards.first.get_by_role("button", name=verdict).click()
    expect(cards).to_have_count(9)
    exported = pd.read_csv(app.download("Download CSV"))
    assert list(exported["verdict"][:3]) == ["model_fooled", "meaning_changed", "meaning_changed"]
    assert list(exported["verdict_source"]) == ["person"] * 3 + ["model"] * 9

    section(app, "Metrics")
    app.main.get_by_text("Measure another tool's file").click()
    app.settle()
    other = tmp_path / "other.csv"
    other.write_text("original,edited,original_label,new_label\na b c,a x y,no,yes\nd e,d f,no,no\n")
    app.main.locator("input[type=file]").set_input_files(other)
    expect(app.main.get_by_role("button", name="Measure", exact=True)).to_be_enabled()
    app.click("Measure")
    means = pd.read_csv(app.download("Download CSV")).set_index("metric")["mean"]
    assert (means["flip_rate"], means["distance"]) == (0.5, 2)

    section(app, "Runs")
    app.click("Keep as a suite")
    app.page.get_by_role("button", name="Build the suite").click()
    expect(app.page.get_by_text("Cases in")).to_be_visible()
    app.open(data="films", model=MODEL, stored_suite=f"flips of {run}")
    app.unfold("Workspace")
    section(app, "Suites")
    cases = [json.loads(line) for line in app.download("Download the suite").read_text().splitlines()]
    assert [(c["text"], c["label"]) for c in cases[:2]] == [
        ("Film 0 was bad.", "positive"),
        ("Film 1 was good.", "positive"),
    ]

    app.go("Audit")
    app.click("Report")
    report = tmp_path / "report.html"
    report.write_bytes(app.download("Download the report").read_bytes())
    requests = []
    app.page.goto("about:blank")
    app.page.on("request", lambda request: requests.append(request.url))
    app.page.goto(report.as_uri())
    assert app.page.locator("h2").all_text_contents() == ["Data map and DCCs", f"vanilla on films ({run})"]
    assert requests == [report.as_uri()]
