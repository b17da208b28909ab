"""The commands of the manual, with tiny models in the place of the real ones."""

import re
import shlex
from pathlib import Path

import pandas as pd

from flipmap.cli import build_parser, main
from flipmap.models.defaults import DEFAULT_MODELS, default_model

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    code = "".join(
        re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    )
    code = code.replace("$M", DEFAULT_MODELS["sentiment"])
    for role, name in DEFAULT_MODELS.items():
        code = code.replace(name, default_model(role))
    return code


def commands(page):
    lines = [shlex.split(line, comments=True) for line in blocks(page, "sh").splitlines()]
    return [words[1:] for words in lines if words[:1] == ["flipmap"]]


def test_the_walkthrough_runs_in_order(tiny_defaults, tiny_sentiment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    *steps, gate = commands("docs/walkthrough.md")
    for words in steps:
        assert main(words) == 0, words
    assert pd.read_csv("flips.csv")["row"].tolist() == [43, 73, 189]
    assert Path("mended/train.jsonl").exists()
    # A tiny model may have nothing to mend, so it is gated against itself.
    assert main([tiny_sentiment if word == "mended/model" else word for word in gate]) == 0


def test_the_readme_shows_the_commands_of_the_walkthrough():
    shown = commands("README.md")
    assert len(shown) == 4
    assert all(any(own[: len(words)] == words for own in commands("docs/walkthrough.md")) for words in shown)


def test_the_ticket_recipe_ends_in_a_gate(tiny_defaults, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tickets = pd.read_csv(ROOT / "data" / "sample-reviews.csv").head(60)
    tickets[["text", "label"]].set_axis(["Message", "Intent"], axis=1).to_excel("tickets.xlsx", index=False)
    lines = [
        line for line in blocks("docs/recipes.md", "sh").splitlines() if re.search("tickets|suite", line)
    ]
    *steps, gate = [shlex.split(line, comments=True)[1:] for line in lines]
    for words in steps:
        if words[0] == "verdict":  # A tiny filler does not flip every row.
            words[2] = str(pd.read_csv("flips.csv").query("flipped")["item"].iloc[int(words[2])])
        assert main(words) == 0, words
    code = main([*gate, "--out", "cases.csv"])
    assert code == int(pd.read_csv("cases.csv")["correct"].mean() < 0.9)
    assert main([*gate[:-1], "0"]) == 0


def test_the_research_recipe_has_only_real_commands_and_flags():
    for line in blocks("docs/recipes.md", "sh").splitlines():
        if re.search("snli|imdb", line):
            words = shlex.split(line, comments=True)[1:]
            assert build_parser().parse_args(words).out


def test_every_link_between_the_pages_leads_to_a_file():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)


def test_every_link_to_a_section_leads_to_its_heading():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for file, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text(encoding="utf-8")
        ):
            headings = re.findall(
                "(?m)^#+ (.*)", (page.parent / (file or page.name)).read_text(encoding="utf-8")
            )
            slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert anchor in slugs, (page.name, file, anchor)
