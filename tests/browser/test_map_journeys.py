import re

import pandas as pd
import pytest
from playwright.sync_api import expect
from scripted_server import ScriptedServer

from flipmap import Workspace

pytestmark = pytest.mark.slow

SUGGESTED = ("A heron stands in the <b>pond</b>.", "A bird is ![in](x.png) the water.")
# Points overlap, so this finds one that a click would reach.
UNCOVERED_POINT = """points => {
    for (const point of points) {
        const box = point.getBoundingClientRect(), x = box.x + box.width / 2, y = box.y + box.height / 2
        const hits = [[0, 0], [-1, -1], [1, 1], [-1, 1], [1, -1]].map(
            ([dx, dy]) => document.elementFromPoint(x + dx, y + dy))
        if (hits.every(hit => hit === point)) return [point.getAttribute("aria-label"), x, y]
    }
}"""


def points(app):
    found = app.main.locator('[aria-roledescription="point"][aria-label^="Row "]')
    found.first.wait_for()
    app.settle()
    return found


def test_from_a_fresh_workspace_to_a_map_a_dcc_and_a_counterfactual(fresh_app):
    app = fresh_app
    app.open(data="sample-nli")
    app.main.get_by_role("link", name="Draw the map").click()
    app.click("Make the map")
    expect(app.main).to_contain_text("Quick map")
    sample = Workspace(app.workspace).rows("sample-nli").set_index("row")
    expect(points(app)).to_have_count(len(sample))

    app.click("Select the top DCC")
    app.click("Diagnose")
    expect(app.main).to_contain_text(re.compile(r"DCC 1 of \d+"))
    row = int(re.search(r"[?&]row=(\d+)", app.page.url)[1])
    expect(app.main).to_contain_text(sample.at[row, "pair"])

    app.main.get_by_role("link", name="Flip this row's prediction").click()
    app.click("Generate")
    expect(app.main.locator("ins, del").first).to_be_visible()
    workspace = Workspace(app.workspace)
    assert workspace.export(workspace.runs()["id"][0])["row"].tolist() == [row]


def test_from_a_click_on_a_point_to_a_submission_in_the_export(app):
    workspace = Workspace(app.workspace)
    sample = workspace.rows("sample-nli").set_index("row")
    app.open(data="sample-nli")
    app.go("Data Map")
    app.click("Make the map")
    name, x, y = points(app).evaluate_all(UNCOVERED_POINT)
    row = int(name.removeprefix("Row "))
    label = sample.at[row, "label"]
    app.page.mouse.click(x, y)
    expect(app.page).to_have_url(re.compile(rf"[?&]row={row}\b"))
    expect(app.main).to_contain_text(sample.at[row, "pair"])

    app.settle()
    chart = app.main.get_by_test_id("stVegaLiteChart").first.bounding_box()
    app.page.mouse.move(chart["x"] + chart["width"] - 15, chart["y"] + 40)
    app.page.mouse.down()
    app.page.mouse.move(chart["x"] + 5, chart["y"] + chart["height"] * 0.55, steps=4)
    app.page.mouse.up()
    app.main.get_by_role("button", name="Clear the box").wait_for()
    heading = app.main.get_by_role("heading", name=f"of {len(sample)} rows")
    app.settle()
    boxed = pd.read_csv(app.download("Export"))
    assert 0 < len(boxed) == int(heading.inner_text().split()[0]) < len(sample)
    assert boxed["id"].tolist() == sample.loc[boxed["row"], "id"].tolist()

    app.go("Neighbors")
    for title, same in (("Similar, other label", False), ("Similar, same label", True)):
        items = app.main.get_by_role("group", name=title).get_by_role("listitem")
        expect(items).to_have_count(5)
        for text in items.all_text_contents():
            neighbor = sample.loc[int(re.search(r"row (\d+)", text)[1])]
            assert neighbor.name != row
            assert neighbor["pair"] in text
            assert (neighbor["label"] == label) == same
    expect(app.main.locator('[aria-label^="Other label "], [aria-label^="Same label "]')).to_have_count(10)

    with ScriptedServer(lambda body: "<new>{}\n{}</new>".format(*SUGGESTED)) as server:
        app.unfold("LLM settings")
        app.choose("A server")
        app.sidebar.get_by_role("textbox", name="Server address").fill(server.url)
        app.page.keyboard.press("Enter")
        app.settle()
        app.click("Suggest examples")
        expect(app.main).to_contain_text(SUGGESTED[0])
        app.choose("Not set")  # The shared server remembers this.
    assert server.requests[0]["messages"][-1]["content"].endswith(f"{sample.at[row, 'pair']}</new>")
    assert app.main.locator("img").count() == 0

    app.click("Use")
    app.click("Place on the map")
    expect(app.main).to_contain_text(re.compile("Try 1 is (easy|ambiguous|hard)"))
    expect(app.main.locator('[aria-label="Try 1"]')).to_have_count(1)
    for field, value in (("Collection", "herons"), ("Category", "My own kind")):
        app.main.get_by_role("textbox", name=field, exact=True).fill(value)  # With no Enter.
    app.main.get_by_role("textbox", name="Note").fill("=birds")
    app.click("Submit")
    expect(app.main).to_contain_text('Saved in "herons"')
    app.settle()
    [kept] = pd.read_json(app.download("Export as a suite"), lines=True).to_dict("records")
    assert (kept["text"], kept["pair"], kept["label"], kept["source_row"]) == (*SUGGESTED, label, row)
    assert (kept["collection"], kept["category"], kept["note"]) == ("herons", "My own kind", "=birds")
    assert (kept["text_source"], kept["label_source"]) == ("model", "person")
    expect(app.main).to_contain_text(f"confidence {kept['confidence']:.2f}")
