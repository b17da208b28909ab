"""Renaming, replacing, deleting, reloading and going back, in the middle of work."""

import json
import threading

import pytest
import toy
from playwright.sync_api import expect
from scripted_server import ScriptedServer

from flipmap import Workspace

pytestmark = pytest.mark.slow


@pytest.fixture
def workspace(app, tmp_path, request):
    """With data that is named after the test, since the server is shared."""
    workspace, name = Workspace(app.workspace), request.node.name[-20:]
    workspace.add(toy.reviews(tmp_path / "films.csv", 30 + len(request.node.name)), name)
    return workspace, name


def test_a_result_outlives_a_reload_a_detour_and_the_renaming_of_its_data(app, workspace):
    workspace, name = workspace
    app.open("generate", data=name, model=f"linear:{name}", row=3, methods="dataset")
    app.click("Generate")
    result = app.main.locator(".fm-sides")
    shown = result.inner_text()
    app.page.reload()
    expect(result).to_have_text(shown, use_inner_text=True)
    app.go("Start")
    workspace.rename_dataset(name, "renamed films")
    app.page.go_back()
    expect(result).to_have_text(shown, use_inner_text=True)
    expect(app.sidebar).to_contain_text("renamed films")


def test_a_finished_batch_goes_when_its_data_is_replaced_and_deleted_data_is_named(app, workspace, tmp_path):
    workspace, name = workspace
    app.open("generate", data=name, model=f"linear:{name}", source="Many rows", method="dataset")
    app.click("Start the run")
    expect(app.main).to_contain_text("is finished")
    workspace.add(toy.reviews(tmp_path / "other.csv", 26), name)
    app.page.reload()
    expect(app.sidebar).to_contain_text("26 texts")
    app.settle()
    expect(app.main).not_to_contain_text("is finished")
    app.go("Evaluate")
    workspace.delete_dataset(name)
    app.page.go_back()
    expect(app.main.get_by_role("alert")).to_contain_text(name)


def test_back_keeps_the_filters_of_the_map(app, workspace):
    workspace, name = workspace
    workspace.map(name, f"linear:{name}")
    app.open("data_map", data=name, model=f"linear:{name}")
    app.main.get_by_role("textbox", name="Text contains").fill("Film 7 ")
    app.page.keyboard.press("Enter")
    listed = app.main.get_by_role("heading", name="1 of ")
    expect(listed).to_be_visible()
    app.go("Evaluate")
    app.page.go_back()
    expect(listed).to_be_visible()


def test_drafts_outlive_another_tab_of_the_card_and_another_row(app, workspace):
    workspace, name = workspace
    app.open("generate", data=name, row=3, methods="dataset", model=f"linear:{name}")
    app.click("Generate")
    app.click("Edit by hand")
    version = app.main.get_by_role("textbox", name="Your version")
    version.fill("A draft")
    app.click("Candidates")
    app.click("Edit by hand")
    expect(version).to_have_value("A draft")

    workspace.map("sample-tickets", "linear:sample-tickets:train", epochs=2)
    app.open("neighbors", data="sample-tickets")
    text = app.main.get_by_role("textbox", name="Text", exact=True)
    text.fill("Another draft")
    app.click("Next DCC")
    expect(text).not_to_have_value("Another draft")
    app.click("Previous")
    expect(text).to_have_value("Another draft")


def test_a_cancelled_generation_stores_nothing_and_the_next_stores_its_row_once(app, workspace):
    (workspace, name), answering = workspace, threading.Event()
    with ScriptedServer(lambda body: answering.wait(120) and toy.rewrite(body)) as server:
        settings = {"llm_kind": "server", "llm_url": server.url}
        (app.workspace / "app.json").write_text(json.dumps(settings))
        app.open("generate", data=name, model=f"linear:{name}", row=3, llm_methods="vanilla")
        app.main.get_by_role("button", name="Generate").click()
        while not server.requests:
            app.page.wait_for_timeout(200)
        app.click("Cancel")
        answering.set()
        app.click("Generate")
        expect(app.main).to_contain_text("Flipped")
        expect(app.main).not_to_contain_text("stored result")
    assert workspace.export(f"vanilla on {name}, single rows")["row"].tolist() == [3]
