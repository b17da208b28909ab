import csv
import html
import re
import shlex
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest
import toy
from scripted_server import ScriptedServer

from flipmap import Workspace
from flipmap.cli import main

MARKUP = '<img src="http://x.test/a"><script>alert(1)</script>'


class Page(HTMLParser):
    """A report's tags and addresses, and the text of each section by its heading."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses = set(), []
        self.source = Path(path).read_text(encoding="utf-8")
        self.feed(self.source)
        parts = re.findall(r"<section[^>]*>\s*<h2>(.*?)</h2>(.*?)</section>", self.source, re.DOTALL)
        self.sections = {html.unescape(title): body for title, body in parts}
        blocks = re.findall(r"To reproduce</h3><pre>(.*?)</pre>", self.source, re.DOTALL)
        self.commands = [shlex.split(line) for block in blocks for line in html.unescape(block).splitlines()]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name.endswith(("src", "href"))]


@pytest.fixture
def server():
    with ScriptedServer(toy.rewrite) as started:
        yield started


def generate(data, server, *flags):
    arguments = ["--model", toy.MODEL, "--method", "vanilla", "--llm-url", server.url, *flags]
    assert main(["generate", data, *arguments]) == 0


def test_the_report_makes_what_is_missing_and_needs_no_other_file(tmp_path, tiny_defaults, tiny_nli):
    out = tmp_path / "report.html"
    assert main(["generate", "sample-nli", "--model", tiny_nli, "--method", "dataset", "--sample", "4"]) == 0
    shortcuts = Workspace().shortcuts("sample-nli", tiny_nli)
    assert main(["report", "sample-nli", "--model", tiny_nli, "--examples", "3", "--out", str(out)]) == 0
    page, workspace = Page(out), Workspace()
    dccs = workspace.dcc("sample-nli", tiny_nli, look_alike="both")
    assert page.sections["Data map"].count('aria-label="Row ') == len(workspace.rows("sample-nli"))
    assert re.findall(r"<b>Row (\d+)</b>", page.sections["DCCs"]) == [str(row) for row in dccs["row"][:3]]
    assert page.sections["DCCs"].count(", predicted ") == 3
    assert f"<td>{shortcuts['pattern'][0]}</td>" in page.sections["Shortcuts"]
    run = page.sections["dataset on sample-nli (run-1)"]
    assert "<ins" in run and "<td>Flip rate</td>" in run and "<td>Modification rate</td>" in run
    assert page.addresses and all(address.startswith("#") for address in page.addresses)
    assert not page.tags & {"script", "img", "link", "iframe"}


def test_its_commands_make_the_same_run_in_another_workspace(tmp_path, server):
    data, out = toy.reviews(tmp_path / "my reviews.csv", 30), tmp_path / "report.html"
    generate(data, server, "--sample", "6", "--seed", "7", "--temperature", "0.5")
    assert main(["report", data, "--model", toy.MODEL, "--as-is", "--out", str(out)]) == 0
    commands = [words for words in Page(out).commands if words[1] in ("generate", "evaluate")]
    assert [main([*words[1:], "--workspace", str(tmp_path / "other")]) for words in commands] == [0, 0]
    first, second = Workspace(), Workspace(tmp_path / "other")
    assert second.run("run-1").settings == first.run("run-1").settings
    columns = ["row", "counterfactual", "flipped"]
    pd.testing.assert_frame_equal(second.export("run-1")[columns], first.export("run-1")[columns])


def test_it_holds_only_the_runs_of_this_data_with_their_latest_verdicts(tmp_path, server):
    data, other = toy.reviews(tmp_path / "a.csv", 4), toy.reviews(tmp_path / "b.csv", 6)
    generate(data, server, "--name", "mine")
    generate(other, server, "--name", "other")
    workspace = Workspace()
    workspace.evaluate("mine", perplexity=False, modification=False)
    workspace.set_verdict("mine", 0, "model_fooled")
    sections = Page(workspace.report(data, toy.MODEL, complete=False)).sections
    assert list(sections) == ["Data map and DCCs", "mine (run-1)"]
    assert "<td>Model fooled</td><td>100.0%</td>" in sections["mine (run-1)"]
    assert "model fooled, says a person" in sections["mine (run-1)"]


def test_texts_labels_and_answers_stay_text(tmp_path):
    data, labels = tmp_path / "odd.csv", ["<script>no</script>", "</svg><img src=x>"]
    with data.open("w", newline="") as file:
        rows = [[f"Film {n} was {('bad', 'good')[n % 2]}. {MARKUP}", labels[n % 2]] for n in range(20)]
        csv.writer(file).writerows([["text", "label"], *rows])
    workspace, model = Workspace(), f"linear:{data}"
    with ScriptedServer(lambda body: f"<new>Film 0 was good. {MARKUP}<iframe></new>") as server:
        workspace.generate(data, model, method="vanilla", llm_url=server.url, rows=[0])
    workspace.shortcuts(data, model)
    page = Page(workspace.report(data, model, complete=False))
    assert "svg" in page.tags and not page.tags & {"script", "img", "iframe"}
    assert html.escape(MARKUP) in page.source


def test_data_with_no_labels_still_gets_its_counterfactuals(tmp_path, server, tiny_defaults):
    data, out = tmp_path / "plain.csv", tmp_path / "report.html"
    data.write_text("text\nFilm 1 was good.\nFilm 2 was bad.\n")
    generate(str(data), server, "--name", "plain")
    assert main(["report", str(data), "--model", toy.MODEL, "--out", str(out)]) == 0
    sections = Page(out).sections
    assert "Left out" in sections["Data map"] and "2 of 2 flipped" in sections["plain (run-1)"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--out", "report.csv"], "must end in .html"), (["--run", "nine"], 'no run "nine"')],
)
def test_a_slip_is_refused_before_any_work(flags, message, capsys):
    assert main(["report", "sample-reviews", "--model", toy.MODEL, *flags]) == 2
    assert message in capsys.readouterr().err


def test_it_holds_no_suite_or_comparison_that_is_deleted_or_out_of_date(tmp_path, server):
    data, workspace = toy.reviews(tmp_path / "a.csv", 4), Workspace()
    generate(data, server, "--name", "first")
    generate(data, server, "--name", "second", "--seed", "1")
    workspace.set_verdict("first", 0, "meaning_changed")
    workspace.compare(["first", "second"], perplexity=False, modification=False)
    workspace.build_suite(runs=["first"], name="built")
    for name in ("gone", "kept"):
        workspace.add_suite(data, name)
    for name in workspace.suites():
        workspace.run_suite(name, toy.MODEL, baseline=f"linear-reversed:{data}")

    def evaluations():
        return dict(list(Page(workspace.report(data, toy.MODEL, complete=False)).sections.items())[1:-2])

    assert list(evaluations()) == ["Comparison", "Test suite: built", "Test suite: gone", "Test suite: kept"]
    workspace.delete_suite("gone")
    workspace.set_verdict("first", 0, "model_fooled")
    [(title, section)] = evaluations().items()
    assert (
        title == "Test suite: kept" and "<th>Baseline</th>" in section and "<td>4</td><td>0</td>" in section
    )
