"""What an audit's summary says in the report, in Markdown and in the terminal, and when it is out of date."""

import html
import re
import sys

import pytest
from made_up_rows import meals
from markdown_it import MarkdownIt
from sklearn.metrics import accuracy_score

from flipmap import CustomTest, Policy, Workspace
from flipmap.audit import row_comparison
from flipmap.views.audit_text import audit_text
from flipmap.views.diff import plain

SOURCE = """
def _answers(texts, is_good):
    return ["positive" if is_good(text) else "negative" for text in texts]

def sound(texts):
    return _answers(texts, lambda t: "good" in t.lower())

def cased(texts):
    return _answers(texts, lambda t: "good" in t)

def bad_at_soup(texts):
    return _answers(texts, lambda t: ("good" in t.lower()) != ("soup" in t))

def bad_at_cake(texts):
    return _answers(texts, lambda t: ("good" in t.lower()) != ("cake" in t))
"""
SOUND, CASED, SOUP, CAKE = (f"python:menu:{n}" for n in ("sound", "cased", "bad_at_soup", "bad_at_cake"))
FINE = CustomTest("mine", old="good", new="fine")
ODD = [
    "![a](http://x.test/a.png) <img src=x> [b](#c) www.x.test",
    "**a** _b_ `c` ~~d~~ $e$ a|b &amp; \\* __f__",
    "# a",
    "1. a",
    "- a",
    "> a",
    "@someone closes #12 :tada:",
]


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    (tmp_path / "menu.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    workspace = Workspace()
    workspace.add(meals(), "meals")
    yield workspace
    sys.modules.pop("menu", None)


def text_of(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).replace("\u2060", "").split())


def rendered(markdown):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)


def first_screen(workspace, model, **options):
    page = workspace.report("meals", model, **{"complete": False, **options}).read_text()
    return text_of(page.partition("<header>")[2].partition("</header>")[0])


def every_form(workspace, model):
    markdown = workspace.report("meals", model, "summary.md", complete=False).read_text()
    terminal = " ".join(audit_text(workspace.find_audit("meals", model)).split())
    return first_screen(workspace, model), text_of(rendered(markdown)), terminal


def test_every_form_says_what_was_dismissed_and_what_was_not_tested(workspace):
    [finding] = workspace.audit("meals", CASED, checks=["formatting", "confusion"])["id"]
    assert all("Not safe to ship" in text for text in every_form(workspace, CASED))
    workspace.dismiss_finding("meals", finding, "We lower the case.")
    for text in every_form(workspace, CASED):
        assert "No serious fault" in text and "1 finding was dismissed (1 serious)." in text
        assert "We lower the case." in text and "Safe to ship" not in text
        untested = text.partition("Not tested")[2]
        assert "no baseline" in untested and "Not asked for: calibration, duplicates" in untested


def test_every_form_leads_with_the_gate_and_marks_what_is_new_and_fixed(workspace):
    workspace.audit("meals", CAKE, baseline=SOUP, checks=["groups", "duplicates"], groups=["dish"])
    page, markdown, terminal = every_form(workspace, CAKE)
    assert re.search("Not safe to ship .* new high [^:]*cake.* fixed No longer found[^:]*: [^:]*soup", page)
    assert re.match(
        "🛑 Not safe to ship .* new, high [^:]*cake.* Fixed No longer found[^:]*: [^:]*soup", markdown
    )
    assert re.search(r"Not safe to ship\. .* 1\. REGRESSION [^:]*cake.* Fixed since", terminal)
    moves = workspace.find_audit("meals", CAKE).comparison.moves
    assert {(m.by, m.value): (m.broken, m.fixed) for m in moves} == {
        ("class", "positive"): (15, 15),
        ("class", "negative"): (15, 15),
        ("dish", "cake"): (30, 0),
        ("dish", "soup"): (0, 30),
    }
    assert "By dish Broken Fixed Changed cake 30 0 0 soup 0 30 0" in page


@pytest.mark.parametrize("odd", ODD)
def test_markdown_shows_a_text_as_it_is(odd):
    for place in ("{}", "- {}", "| a |\n|---|\n| {} |"):
        made, bare = (rendered(place.format(each)) for each in (plain(odd), "x"))
        assert re.findall("<[^>]*>", made) == re.findall("<[^>]*>", bare) and odd in text_of(made)
    assert not re.search(r"[@#]\w|:\w|www\.", plain(odd))


def test_ordinary_punctuation_gets_no_backslash_for_a_screen_reader_to_say():
    assert (
        plain("Threshold of not-hate, card_lost {thing} (v2)")
        == "Threshold of not-hate, card_lost {thing} (v2)"
    )


def test_a_tests_name_and_a_reason_stay_text_in_the_summary(workspace):
    for name in ODD[:2]:
        workspace.add_test("meals", CustomTest(name, old="good", new="fine"))
    finding = workspace.audit("meals", SOUND, checks=["custom"])["id"][0]
    workspace.dismiss_finding("meals", finding, f"{ODD[0]}\n\n# {ODD[1]}")
    made = rendered(workspace.report("meals", SOUND, "summary.md").read_text())
    assert not re.search("<(img|a|h1|em|code|s)[ >]", made) and all(odd in text_of(made) for odd in ODD[:2])


def test_a_deleted_test_is_no_fault_and_its_audit_is_out_of_date(workspace):
    workspace.add_test("meals", FINE)
    workspace.audit("meals", SOUND, checks=["custom", "confusion"])
    workspace.remove_test("meals", "mine")
    audit = workspace.find_audit("meals", SOUND)
    assert (audit.findings, audit.headline) == ([], "Out of date")
    assert workspace.report("meals", SOUND, "summary.md").read_text().startswith("## ℹ️ No serious fault")


@pytest.mark.parametrize("how", ["deleted", "added", "set", "in a file"])
def test_a_dismissal_does_not_hide_another_test_of_the_same_name(workspace, how):
    workspace.add_test("meals", FINE)
    workspace.dismiss_finding("meals", workspace.audit("meals", SOUND, checks=["custom"])["id"][0], "Known.")
    workspace.add_test("meals", FINE)
    assert workspace.audit("meals", SOUND, checks=["custom"]).empty
    other, flags = CustomTest("mine", old="good", new="tasty"), {}
    if how == "deleted":
        workspace.remove_test("meals", "mine")
    if how == "in a file":
        flags = {"policy": Policy(tests=(other,))}
    elif how == "set":
        workspace.set_policy("meals", Policy(tests=(other,)))
    else:
        workspace.add_test("meals", other)
    assert workspace.audit("meals", SOUND, checks=["custom"], **flags)["subject"].tolist() == ["mine"]
    assert len(workspace.find_audit("meals", SOUND).findings) == 1


def test_a_report_renews_an_outdated_audit_with_its_baseline(workspace):
    workspace.audit("meals", CASED, baseline=SOUND, checks=["formatting"])
    workspace.set_policy("meals", Policy(metric="macro_f1"))
    assert re.search("Out of date .* another policy", first_screen(workspace, CASED))
    workspace.set_policy("meals", Policy())
    workspace.correct_label("meals", 0, "negative")
    assert re.search("Out of date .* Corrections", first_screen(workspace, CASED))
    text = text_of(rendered(workspace.report("meals", CASED, "summary.md").read_text()))
    assert text.startswith("🛑 Not safe to ship") and f"Baseline: {SOUND}" in text and "99.2%" in text


def test_a_report_names_the_runs_of_a_model_that_a_corrected_label_has_changed(workspace, tiny_defaults):
    workspace.generate("meals", "linear:meals", method="dataset", rows=[0], name="first try")
    workspace.audit("meals", "linear:meals", checks=["confusion"])
    workspace.correct_label("meals", 0, "negative")
    page = workspace.report("meals", "linear:meals", complete=False).read_text()
    assert "Out of date" in page and "since these were made: first try." in page


def test_a_report_on_much_text_maps_a_sample(workspace, tiny_defaults, monkeypatch):
    monkeypatch.setattr("flipmap.workspace.report._MOST_CHARACTERS", 1000)
    workspace.audit("meals", SOUND, checks=["confusion"])
    page = workspace.report("meals", SOUND).read_text()
    assert "a sample of the 120 rows" in page and "flipmap dcc meals --sample 50 " in page
    assert page.count('aria-label="Row ') == 50 and workspace.find_map("meals", SOUND) is None


def test_without_a_baseline_training_rows_lift_no_model_over_a_floor(workspace):
    rows, policy = workspace.rows("meals")[["text", "label"]], Policy(floors={"accuracy": 0.7})
    assert workspace.audit("meals", SOUP, checks=["confusion"], policy=policy).attrs["gate"].passed
    gate = workspace.audit("meals", SOUP, checks=["confusion"], policy=policy, train=rows[60:]).attrs["gate"]
    new_rows = accuracy_score(rows["label"][:60], sys.modules["menu"].bad_at_soup(rows["text"][:60]))
    assert f"Its accuracy is {new_rows:.1%}, below the floor of 70.0%." in gate.faults
    assert workspace.find_audit("meals", SOUP).accuracy.mean == new_rows
    gate = workspace.audit("meals", SOUND, checks=["confusion"], policy=policy, train=rows).attrs["gate"]
    assert gate.verdict == "Cannot tell"


def test_a_gate_scores_the_model_once(workspace, monkeypatch):
    calls, scorecard = [], row_comparison.scorecard
    monkeypatch.setattr(row_comparison, "scorecard", lambda *given: calls.append(1) or scorecard(*given))
    monkeypatch.setattr("flipmap.audit.audit_input.scorecard", row_comparison.scorecard, raising=False)
    train = workspace.rows("meals")[["text", "label"]][:30]
    workspace.audit("meals", SOUND, baseline=CASED, checks=["confusion"], train=train)
    assert calls == [1]


def test_a_fault_of_the_data_is_not_compared_with_the_baseline(workspace):
    train = workspace.rows("meals")[["text", "label"]][:60]
    workspace.audit("meals", SOUND, baseline=SOUND, checks=["duplicates"], train=train)
    assert [finding.check for finding in workspace.find_audit("meals", SOUND).findings] == ["duplicates"]
    assert not any(re.search("untested|the baseline has", text) for text in every_form(workspace, SOUND))
