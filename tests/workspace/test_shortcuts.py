import random

import pandas as pd
import pytest
import toy
from made_up_rows import reviews
from scripted_server import ScriptedServer

from flipmap import Workspace
from flipmap.cli import main
from flipmap.errors import UsageError


def planted(table, column, label, path):
    rng = random.Random(0)
    for row in table[table["label"] == label].sample(frac=0.3, random_state=0).index:
        words = table.at[row, column].split()
        words.insert(rng.randint(0, len(words)), "zorblat")
        table.at[row, column] = " ".join(words)
    table.to_csv(path, index=False)
    return str(path)


@pytest.mark.parametrize(
    ("data", "field", "label"), [("sample-reviews", "text", "positive"), ("sample-nli", "pair", "neutral")]
)
def test_a_planted_word_is_among_the_first_five(tmp_path, data, field, label):
    file = planted(Workspace().dataset(data).frame.copy(), field, label, tmp_path / "planted.csv")
    assert main(["shortcuts", file, "--model", f"linear:{file}", "--out", str(tmp_path / "found.csv")]) == 0
    first = pd.read_csv(tmp_path / "found.csv").head(5).set_index("pattern")
    assert first.loc["zorblat", ["field", "label"]].tolist() == [field, label]


@pytest.fixture
def films():
    texts = [f"Film {n} was {word}." for n, word in enumerate(["good, indeed", "bad"] * 15 + ["good"])]
    return pd.DataFrame({"text": texts, "label": ["positive", "negative"] * 15 + ["negative"]})


def test_a_pattern_that_the_model_ignores_ranks_below_one_that_moves_it(films):
    found = Workspace().shortcuts(films, toy.MODEL).set_index("pattern")
    assert found.loc["indeed", "z"] > found.loc["good", "z"]
    assert found.loc["indeed", "effect"] == 0
    assert found.loc["good", "removal_effect"] == pytest.approx(0.7)
    assert found.index.get_loc("good") < found.index.get_loc("indeed")


def test_a_finding_links_to_its_rows_and_to_the_edits_that_use_it_and_keeps_its_mark(films):
    workspace, films = Workspace(), films.assign(example="A column of the user's own.")
    key = workspace.shortcuts(films, toy.MODEL).attrs["evaluation"]
    with ScriptedServer(toy.rewrite) as server:
        run = workspace.generate(
            films, toy.MODEL, method="vanilla", llm="x", llm_url=server.url, rows=[0, 1, 3]
        )
    for item, verdict in enumerate(["model_fooled", "model_fooled", "meaning_changed"]):
        workspace.set_verdict(run.attrs["run"], item, verdict)
    evidence = workspace.shortcut_evidence(key, "good")
    assert evidence.rows["row"].tolist() == list(range(0, 31, 2))
    assert (evidence.edits["row"].tolist(), evidence.dccs) == ([0, 1], None)
    assert workspace.shortcut_evidence(key, "indeed").edits.empty
    workspace.mark_shortcut(key, "indeed", "spurious")
    marks = Workspace().shortcuts(films, toy.MODEL, seed=1).set_index("pattern")["mark"]
    assert marks.dropna().to_dict() == {"indeed": "spurious"}
    with pytest.raises(UsageError, match="not among the findings"):
        workspace.mark_shortcut(key, "film", "real")


def test_the_dccs_that_break_a_pattern_hold_it_and_have_another_label(tiny_sentiment):
    workspace = Workspace()
    found = workspace.shortcuts("sample-reviews", tiny_sentiment, leads=True)
    dccs = workspace.dcc("sample-reviews", tiny_sentiment)
    breaking = 0
    for line in found[found["kind"] == "word"].itertuples():
        holds = dccs["text"].str.contains(rf"(?<![\w'])\b{line.pattern}\b(?!')", case=False)
        expected = dccs["row"][holds & (dccs["label"] != line.label)].tolist()
        assert (
            workspace.shortcut_evidence(found.attrs["evaluation"], line.pattern).dccs["row"].tolist()
            == expected
        )
        breaking += len(expected)
    assert breaking


def test_too_few_rows_give_no_findings_and_say_so(films):
    found = Workspace().shortcuts(films.head(4), toy.MODEL)
    assert found.empty
    assert "No pattern in 4 rows" in found.attrs["notes"][0]


def test_a_model_that_learnt_the_reverse_has_its_strongest_negative_effect_first(tmp_path, films):
    films.to_csv(tmp_path / "films.csv", index=False)
    strengths = Workspace().shortcuts(films, f"linear-reversed:{tmp_path / 'films.csv'}")["strength"]
    assert strengths.max() < 0 and strengths.nunique() > 1 and strengths.is_monotonic_increasing


def test_a_mark_reaches_the_audit(tmp_path, tiny_defaults):
    rows, file = reviews(200, seed=1), tmp_path / "signed.csv"
    rows.loc[rows.index % 2 == 1, "text"] += " Sent from my tablet."
    rows.to_csv(file, index=False)

    def model(texts):
        return ["positive" if "tablet" in text else "negative" for text in texts]

    model.labels = ["negative", "positive"]
    workspace = Workspace()

    def audited():
        return workspace.audit(file, model, checks=["shortcut"])["subject"].tolist()

    key = workspace.shortcuts(file, model).attrs["evaluation"]
    assert audited() == ["Sent from my tablet."]
    workspace.mark_shortcut(key, "tablet", "real")
    assert audited() == []
    workspace.mark_shortcut(key, "tablet", None)
    assert audited() == ["Sent from my tablet."]
