from dataclasses import replace

import pytest
from app_driver import finish_jobs, labelled, open_page, press, shown
from films import films, flip

from flipmap import Workspace
from flipmap.generate import single

URL = {"data": "films", "model": "linear:films"}


@pytest.fixture
def workspace(monkeypatch):
    """With a run of four flips that changed the meaning, of which that of row 1 is garbled."""
    workspace, verified = Workspace(), single.verified
    workspace.add(films(20), "films")
    monkeypatch.setattr(
        single, "verified", lambda request, *rest: replace(verified(request, *rest), garbled=request.row == 1)
    )
    for row in range(4):
        kept = flip(workspace, "films", URL["model"], row)
        workspace.set_verdict(kept.run, kept.item, "meaning_changed")
    return workspace


def test_a_run_shows_its_commonest_changes_and_marks_its_garbled_flip(workspace):
    app = open_page("evaluate", section="Runs", **URL)
    assert shown(app).count("Garbled: it reads badly") == 1
    [changes] = [frame.value for frame in app.dataframe if "Change" in frame.value]
    assert changes.iloc[0].tolist() == ['"good" → "bad"', "positive → negative", 2]


def test_a_suite_says_what_was_left_out_and_takes_it_when_asked(workspace):
    app = press(open_page("evaluate", section="Runs", **URL), "Build the suite")
    assert len(workspace.suite("flips of run-1")) == 3
    assert any("left out 1 of 4 flips" in caption.value for caption in app.caption)
    labelled(app.checkbox, "Keep garbled flips (1 flip)").check().run()
    assert "Build the suite" not in [button.label for button in app.button]
    app = press(app, "Replace for good")
    assert len(workspace.suite("flips of run-1")) == 4
    assert not any("left out" in caption.value for caption in app.caption)


def test_retrain_shows_no_result_of_other_data_and_says_when_its_own_was_replaced(workspace):
    workspace.add(films(8, "Play"), "plays")
    app = finish_jobs(press(open_page("evaluate", section="Retrain", **URL), "Train and compare"))
    assert "1 garbled" in shown(app) and "Out of date" not in shown(app)
    other = open_page("evaluate", section="Retrain", data="plays", model="linear:plays")
    assert not [frame for frame in other.dataframe if "Arm" in frame.value]
    workspace.add(films(10), "films")
    assert "Out of date" in shown(app.run())
