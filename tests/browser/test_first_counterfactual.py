import pandas as pd
import pytest
from playwright.sync_api import expect

from flipmap import Workspace

pytestmark = pytest.mark.slow

ODD_LABELS = ["![a](x.png) **b** www.flipmap.example", "<img src=y.png> :red[c] $d$ :smile:"]
ODD_TEXT = "<script>document.title='ran'</script> [click](http://flipmap.example) <b>bold</b> ![](z.png)"


def test_from_a_fresh_workspace_to_a_diff_and_a_downloaded_csv(fresh_app):
    app, requested = fresh_app, []
    app.page.on("request", lambda request: requested.append(request.url))
    app.open("generate", row=2)  # A new server's first request, for a page other than the first.
    expect(app.page.get_by_role("dialog")).to_have_count(0)
    expect(app.main.get_by_label("Row", exact=True)).to_have_value("2")
    app.go("Start")
    expect(app.sidebar).to_contain_text("sample-tickets")
    # A table's own export would not guard against spreadsheet formulas.
    expect(app.main.locator('[aria-label="Download as CSV"]')).to_have_count(1)
    expect(app.main.locator('[aria-label="Download as CSV"]')).to_be_hidden()
    app.go("Generate CF")
    app.click("Generate")
    expect(app.main.locator("ins, del").first).to_be_visible()

    app.main.get_by_role("combobox", name="What to edit").click()
    app.page.get_by_role("option", name="Many rows").click()
    app.main.get_by_label("Sample size", exact=True).fill("4")
    app.page.keyboard.press("Enter")
    app.settle()
    app.click("Start the run")
    expect(app.main).to_contain_text("is finished")
    app.page.reload()
    app.click("Read and download the results")
    expect(app.main.get_by_role("heading", name="Evaluate", level=1)).to_be_visible()
    table = pd.read_csv(app.download("Download CSV"))
    sample = Workspace(app.workspace).rows("sample-tickets").set_index("row")
    assert len(table) == 4
    assert table["text"].tolist() == sample.loc[table["row"], "text"].tolist()
    assert table["flipped"].tolist() == (table["new_label"] == table["target_label"]).tolist()
    assert [url for url in requested if url.startswith("http") and not url.startswith(app.url)] == []


def test_choices_survive_a_page_switch_and_a_reload(app):
    app.open("generate", data="sample-reviews", row=7)
    app.click("Random")
    row = app.main.get_by_label("Row", exact=True).input_value()
    app.unfold("More settings")
    app.main.get_by_role("textbox", name="Locked words").fill("film")
    app.page.keyboard.press("Enter")
    app.settle()
    app.go("Start")
    app.go("Generate CF")
    app.page.reload()
    expect(app.main.get_by_label("Row", exact=True)).to_have_value(row)
    expect(app.sidebar).to_contain_text("sample-reviews")
    app.unfold("More settings")
    expect(app.main.get_by_role("textbox", name="Locked words")).to_have_value("film")


def test_text_that_looks_like_markup_stays_text(app, tmp_path):
    def stays_text():
        for part in (app.main, app.sidebar):
            assert part.locator("img, script, .katex, a[href*='//flipmap'], a[href*='www.']").count() == 0
            assert part.locator("b:text-is('bold'), strong:text-is('b')").count() == 0
        assert app.page.title() != "ran"

    file = tmp_path / "odd.csv"
    texts = [f"{word} film {ODD_TEXT}" for word in ("good", "bad", "great", "dull")]
    pd.DataFrame({"text": texts, "label": ODD_LABELS * 2, "![](w.png)": "x"}).to_csv(file, index=False)
    app.open()
    app.unfold("Add your own data")
    app.main.locator("input[type=file]").set_input_files(file)
    expect(app.main).to_contain_text("4 rows kept")
    app.click("Use this data")
    app.click("Load and check it")
    app.main.get_by_text("Change how the labels are matched").click()
    expect(app.main).to_contain_text("With this mapping")
    widget_labels = " ".join(app.main.get_by_test_id("stWidgetLabel").all_text_contents())
    assert all(label in widget_labels.replace("\u2060", "") for label in ODD_LABELS)
    stays_text()

    app.go("Generate CF")
    app.click("Generate")
    app.click("Candidates")
    expect(app.main.locator(".fm-sides")).to_contain_text(ODD_TEXT)
    expect(app.main.locator(".fm-sides")).to_contain_text(ODD_LABELS[0])
    stays_text()

    app.open("generate", data=ODD_TEXT)
    expect(app.main.get_by_role("alert")).to_contain_text(ODD_TEXT)
    stays_text()
