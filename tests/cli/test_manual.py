"""The commands and links of the manual."""

import re
import shlex
from pathlib import Path

import joblib
import pandas as pd
import pytest

from flipmap import Workspace
from flipmap.cli import build_parser, main
from flipmap.models.defaults import DEFAULT_MODELS

ROOT = Path(__file__).parents[2]
TICKET_MODEL = "linear:sample-tickets:train"


def blocks(page, language):
    code = "".join(
        re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    )
    return code.replace("$M", TICKET_MODEL).replace("\\\n", "")


def commands(page):
    lines = [shlex.split(line, comments=True) for line in blocks(page, "sh").splitlines()]
    return [words[1:] for words in lines if words[:1] == ["flipmap"]]


@pytest.mark.slow
def test_the_walkthrough_gives_what_it_quotes_and_what_the_models_say(tmp_path, monkeypatch, capsys):
    from transformers import pipeline

    monkeypatch.chdir(tmp_path)
    said = []
    for words in commands("docs/walkthrough.md"):
        assert main(words) == 0, words
        out, err = capsys.readouterr()
        assert "Warning:" not in err or "sample-reviews" in words, err
        said.append(" ".join(out.split()))
    audit, threshold, repair, gate, *_ = said
    tickets = pd.read_csv(ROOT / "data" / "sample-tickets.csv")
    old = Workspace().predict("sample-tickets", TICKET_MODEL)
    is_wrong, is_chat = old["prediction"] != tickets["label"], tickets["channel"] == "chat"
    assert f"wrong on {is_wrong[is_chat].mean():.0%} of the {is_chat.sum()} rows with channel=chat" in audit
    assert re.search(r'1\. HIGH The new topic "locker[^.]*since 2026-05-1', audit)

    is_kept = old["probability"] >= float(re.search(r"Use --min-confidence (\S+)", threshold)[1])
    assert is_wrong[is_kept].mean() < 0.15 and is_kept.mean() > 0.3

    accuracy = joblib.load("mended/model.joblib").score(tickets["text"].tolist(), tickets["label"])
    assert accuracy > (~is_wrong).mean() + 0.03
    verdict = f"Its accuracy is {accuracy:.1%} against {(~is_wrong).mean():.1%}"
    for text in (repair, gate, Path("summary.md").read_text(encoding="utf-8")):
        assert "Safe to ship" in text and verdict in text

    picked = pd.read_csv("to-label.csv")
    assert len(picked) == 50 and picked["label"].isna().all() and picked["text"].str.contains("locker").any()
    dccs, flips = pd.read_csv("dccs.csv"), pd.read_csv("flips.csv")
    assert len(dccs) and (dccs["neighbor_label"] != dccs["label"]).all()
    answers = pipeline("text-classification", DEFAULT_MODELS["sentiment"])(flips["counterfactual"].tolist())
    assert [answer["label"].lower() for answer in answers] == flips["target_label"].tolist()
    assert flips["row"].tolist() == [43, 73, 189] and flips["distance"].max() <= 3


def test_the_readme_shows_the_commands_of_the_walkthrough():
    shown = commands("README.md")
    assert [words[0] for words in shown] == ["audit", "threshold", "repair", "audit", "generate"]
    assert all(any(own[: len(words)] == words for own in commands("docs/walkthrough.md")) for words in shown)


@pytest.mark.parametrize("page", sorted(page.name for page in (ROOT / "docs").glob("*.md")))
def test_a_page_shows_only_real_commands_and_flags(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("prompt.txt").write_text("Is this praise?")
    for words in commands(f"docs/{page}"):
        if "--help" not in words:
            build_parser().parse_args(words)


def test_the_ticket_recipe_ends_in_a_gate(tiny_defaults, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tickets = pd.read_csv(ROOT / "data" / "sample-reviews.csv").head(60)
    tickets[["text", "label"]].set_axis(["Message", "Intent"], axis=1).to_excel("tickets.xlsx", index=False)
    *steps, gate = [words for words in commands("docs/recipes.md") if not re.search("snli|imdb", str(words))]
    for words in steps:
        if words[0] == "verdict":  # A tiny filler does not flip every row.
            words[2] = str(pd.read_csv("flips.csv").query("flipped")["item"].iloc[int(words[2])])
        assert main(words) == 0, words
    code = main([*gate, "--out", "cases.csv"])
    assert code == int(pd.read_csv("cases.csv")["correct"].mean() < 0.9)
    assert main([*gate[:-1], "0"]) == 0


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
