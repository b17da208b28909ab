import re
import tomllib

import pandas as pd
import pytest
import toy
from playwright.sync_api import expect

from flipmap import CustomTest, Workspace

pytestmark = pytest.mark.slow


def test_from_an_audit_to_a_findings_rows_and_back(app, tmp_path):
    workspace = Workspace(app.workspace)
    workspace.add(toy.reviews(tmp_path / "audited.csv", 60), "audited")
    workspace.add_test("audited", CustomTest("synonym", old="good", new="not bad"))
    app.open("audit", data="audited", model="linear:audited", checks="confusion")
    app.click("Run the audit")
    expect(app.main).to_contain_text("The model is right on 100% of 60")
    expect(app.main.get_by_role("button", name="Run it again")).to_be_enabled()
    app.unfold("synonym")
    expect(app.main.locator("ins").first).to_be_visible()
    app.click("Generate CF")
    expect(app.main).to_contain_text(re.compile(r"The \d+ selected rows"))
    app.page.go_back()
    expect(app.main.get_by_text("What to do:")).to_be_visible()


def test_a_click_on_the_curve_and_an_uploaded_file_set_the_policy(app, tmp_path):
    workspace = Workspace(app.workspace)
    workspace.add("sample-reviews", "shipped")
    workspace.add(toy.reviews(tmp_path / "learnt.csv", 40), "learnt")
    table = workspace.threshold("shipped", "linear:learnt", min_precision=0.95)
    app.open("audit", data="shipped", model="linear:learnt", part="Policy")
    app.click("Draw the curve")
    chart = app.main.get_by_test_id("stVegaLiteChart").locator("svg.marks, canvas").first
    expect(chart).to_be_visible()
    app.settle()
    chart.click(force=True)  # The point nearest to its middle.
    box = app.main.get_by_role("spinbutton", name="Least confidence")
    expect(box).not_to_have_value("0")
    assert workspace.policy("shipped").min_confidence == float(box.input_value()) in set(table["threshold"])

    file = tmp_path / "team.toml"
    file.write_text('metric = "f1:positive"\nthreshold = { positive = 0.22 }\n')
    app.unfold("The policy as a file")
    app.main.locator("input[type=file]").set_input_files(file)
    app.click("Replace the settings, and add its tests and accepted findings")
    expect(app.main.get_by_role("spinbutton", name="Threshold of positive")).to_have_value("0.22")
    app.settle()
    assert tomllib.loads(app.download("Download the policy").read_text()) == tomllib.loads(file.read_text())


def test_a_double_click_deletes_nothing_unasked_and_never_two_things(app):
    workspace = Workspace(app.workspace)
    for name in ("doomed", "spared"):
        workspace.add_suite(pd.DataFrame({"text": ["Fine."], "label": ["positive"]}), name)
    before = workspace.suites()
    app.open(stored_suite="doomed")
    app.unfold("Workspace")
    app.main.get_by_role("tab", name="Suites").click()
    delete = app.main.get_by_role("button", name="Delete").first
    delete.dblclick()
    app.settle()
    assert workspace.suites() == before
    app.page.keyboard.press("Escape")
    delete.click()
    app.page.get_by_role("button", name="Delete for good").dblclick(delay=60)
    app.settle()
    assert set(before) - set(workspace.suites()) == {"doomed"}
    for name in set(workspace.suites()) & {"spared"}:  # Other tests share this server.
        workspace.delete_suite(name)
