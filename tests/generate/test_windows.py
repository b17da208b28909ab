"""The window `sentence`, with a classifier whose every reason is known and a scripted editor."""

import re

import pandas as pd
import pytest
from scripted_server import ScriptedServer

from flipmap import Settings, UsageError, Workspace
from flipmap.cli import main
from flipmap.generate.planning import with_window
from flipmap.generate.turns import turns, window_for
from flipmap.models.classifier import Classifier
from flipmap.models.loading import load_classifier
from flipmap.records import Example
from flipmap.store.runs import Scope

pytestmark = pytest.mark.usefixtures("tiny_defaults")

WEIGHTS = {"superb": 4, "good": 1, "fine": 1, "bad": -1, "awful": -4}
TURNED = {"superb": "awful", "good": "bad", "fine": "bad"}
REVIEW = (
    "  We went  on a Sunday with Dr. Lee, who had read the book twice and talked of little else.<br /><br />"
    "The music was good.\r\nThe cast was superb!\tAfterwards we walked home along the river, ate 🍜 at "
    "a stall, and argued about the ending until midnight. The seats were fine.\n"
)
ROWS = pd.DataFrame({"text": [REVIEW]})


def by_words(texts):
    scores = [sum(WEIGHTS.get(word, 0) for word in re.findall(r"\w+", text)) for text in texts]
    return [{"disliked": 1 / (1 + 2.0**score), "liked": 1 - 1 / (1 + 2.0**score)} for score in scores]


def shown(body):
    return re.search(r"Text: (.*)\nLabel", body["messages"][-1]["content"], re.DOTALL)[1]


def turned(text):
    return re.sub(r"\w+", lambda word: TURNED.get(word[0], word[0]), text)


def generate(edit, data=ROWS, model=by_words, **options):
    """`edit` gives the samples for the text that the LLM is shown."""
    with ScriptedServer(lambda body: [f"<new>{text}</new>" for text in edit(shown(body))]) as server:
        options = {"method": "cgv", "window": "sentence", "samples": 1, "llm": "editor"} | options
        rows = Workspace().generate(data, model, llm_url=server.url, **options)
    return rows.iloc[0], [shown(body) for body in server.requests]


@pytest.mark.parametrize("method", ["cgv", "cggv", "refine"])
def test_the_weightiest_sentence_comes_first_and_all_else_stays_byte_for_byte(method):
    row, asked = generate(lambda text: [turned(text)], method=method)
    assert asked == ["The cast was superb!"]
    assert (row.counterfactual, row.flipped, row.window) == (
        REVIEW.replace("superb", "awful"),
        True,
        "sentence",
    )


def test_sentences_are_edited_until_the_whole_text_flips():
    text = "The music was good. The plot was good too. The seats were fine. We left."
    row, asked = generate(lambda text: [turned(text)], pd.DataFrame({"text": [text]}))
    assert (row.flipped, row.distance, len(asked)) == (True, 2, 2)


def test_a_sample_is_chosen_by_its_effect_on_the_whole_text():
    # "bad" is as close, and flips the sentence alone, but not the review.
    row, asked = generate(lambda text: [text.replace("superb", word) for word in ("bad", "awful")], samples=2)
    assert (row.counterfactual, len(asked)) == (REVIEW.replace("superb", "awful"), 1)


def test_an_edit_that_proves_needless_is_taken_back():
    row, _ = generate(lambda text: [turned(text).replace("The cast", "Their cast")])
    assert row.counterfactual == REVIEW.replace("superb", "awful")


def test_no_edit_is_taken_back_that_only_the_int8_copy_can_do_without(monkeypatch):
    rough = load_classifier(lambda texts: by_words([text.replace("bad", "awful " * 9) for text in texts]))
    monkeypatch.setattr(Classifier, "quick", lambda classifier: rough)
    data = pd.DataFrame({"text": ["The music was good, the plot good too, and the seats were fine."]})
    row, _ = generate(lambda text: [turned(text)], data)
    assert (row.flipped, row.distance) == (True, 2)


def test_locked_words_stay():
    row, _ = generate(lambda text: [turned(text)], lock=["superb"])
    assert "superb" in row.counterfactual and not row.flipped


def test_the_aim_meaning_goes_on_past_the_flip(tmp_path):
    row, _ = generate(lambda text: [turned(text)], aim="meaning", window="auto")
    assert (row.counterfactual, row.window) == (turned(REVIEW), "sentence")
    with pytest.raises(UsageError, match="no aims"):
        generate(lambda text: [text], aim="meaning", window="text")


@pytest.mark.parametrize("method", ["vanilla", "cgg"])
def test_without_validation_every_answer_is_taken_whatever_it_does(method):
    def praise(text):
        return [text.replace(" was ", " was superb and ")]

    row, asked = generate(praise, method=method, important_share=0.03)
    assert asked == ["The cast was superb!", "The music was good."]
    expected = REVIEW.replace("was good", "was superb and good").replace("superb!", "superb and superb!")
    assert (row.counterfactual, row.flipped) == (expected, False)


@pytest.mark.parametrize("method", ["vanilla", "cgv"])
def test_a_row_with_no_usable_answer_says_why(method):
    row, _ = generate(lambda text: [text], method=method)
    assert (row.status, row.window) == ("no usable answer: unchanged", "sentence")


def test_a_servers_llm_gets_the_whole_text_by_default():
    row, asked = generate(lambda text: [turned(text)], window="auto")
    assert (asked, row.window, row.counterfactual) == ([REVIEW.strip()], "text", turned(REVIEW))


def test_a_local_llm_gets_sentences_of_a_long_text_alone():
    settings, scope = Settings("cgv"), Scope(("text",))
    assert [window_for(settings, text) for text in (REVIEW, "Good. Fine.")] == ["sentence", "text"]
    assert with_window(settings, scope, None, Example("Good. Fine.")).window == "text"
    assert with_window(settings, scope, None, Example(REVIEW)).window == "auto"


def test_a_run_on_sentence_is_cut_up():
    found = turns("so " * 100, dict.fromkeys(range(0, 300, 3), 1.0))
    assert max(len(turn.sentence.text.split()) for turn in found) <= 40


def test_each_window_has_its_own_run_and_the_grid_varies_it(tmp_path):
    out, model = tmp_path / "grid.csv", "linear:sample-reviews"
    with ScriptedServer(lambda body: "<new>It was terrible.</new>") as server:
        line = (
            f"grid sample-reviews --model {model} --limit 1 --methods vanilla,typos --windows text,sentence"
        )
        line += f" --no-perplexity --no-modification --llm editor --llm-url {server.url} --out {out}"
        assert not main(line.split())
        workspace = Workspace()
        again = workspace.generate(
            "sample-reviews", model, limit=1, method="vanilla", llm="editor", llm_url=server.url
        )
    assert pd.read_csv(out).query("metric == 'flip_rate'")["window"].fillna("").tolist() == [
        "text",
        "sentence",
        "",
    ]
    exported = [workspace.export(run)["window"].fillna("")[0] for run in workspace.runs()["id"]]
    assert (exported, again.attrs["run"]) == (["", "sentence", "text"], "run-1")


def test_a_suggestion_for_a_long_row_is_the_row_with_a_new_telling_sentence():
    texts = [f"{REVIEW}It was day {day}." for day in range(12)]
    rows = pd.DataFrame({"text": [*texts, *map(turned, texts)], "label": ["liked"] * 12 + ["disliked"] * 12})
    workspace = Workspace()
    data = workspace.dataset(rows)
    workspace.map(data, by_words, epochs=2)
    view = workspace.map_view(workspace.find_map(data, by_words))
    with ScriptedServer(lambda body: "<new>What a finale!</new>") as server:
        found = workspace.suggest(view, 0, n=1, llm="writer", llm_url=server.url, window="sentence")
    assert found.examples == (Example(texts[0].replace("The cast was superb!", "What a finale!")),)
    assert "Sunday" not in found.prompt
