import pandas as pd
import pytest
from scripted_server import ScriptedServer

from flipmap import data as datasets
from flipmap.errors import ModelError, UsageError
from flipmap.generate.judging.judges import Flip, check_judge, refuse_guides, verdicts
from flipmap.models.classifier import Classifier
from flipmap.models.labeller import Labeller
from flipmap.models.llms import load_llm
from flipmap.models.loading import load_classifier
from flipmap.models.second_opinion import speaking
from flipmap.records import Example
from flipmap.run_settings import Settings

LABELS = ("negative", "positive")


def reads_good(texts):
    return [
        {"POSITIVE": 0.9, "NEGATIVE": 0.1} if "good" in t else {"POSITIVE": 0.1, "NEGATIVE": 0.9}
        for t in texts
    ]


def entails_by_last_word(pairs):
    yes = [0.8 if hypothesis.split()[-1].strip(".") in text else 0.1 for text, hypothesis in pairs]
    return [{"entailment": p, "neutral": 0.1, "contradiction": 0.9 - p} for p in yes]


def llm_judge(name, url):
    return Classifier(Labeller(load_llm(name, url), LABELS), "llm")


def flip(before, after):
    return Flip(Example(before), Example(after), "negative", "positive")


def test_the_verdict_follows_the_judge_on_both_texts():
    judge = speaking(load_classifier(reads_good), LABELS, is_pair=False)
    flips = [flip("bad", "good"), flip("bad", "so bad"), flip("good", "so good")]
    assert verdicts(judge, flips) == ["meaning_changed", "model_fooled", "unclear"]


def test_an_nli_model_judges_other_tasks_zero_shot():
    nli = load_classifier(entails_by_last_word)
    topics = speaking(nli, ("card_fee", "refund", "pin"), is_pair=False)
    assert [p.label for p in topics.predict([Example("my refund"), Example("a fee")])] == [
        "refund",
        "card_fee",
    ]
    one_hypothesis = speaking(nli, LABELS, False, {"positive": "It is good."})
    assert [p.label for p in one_hypothesis.predict([Example("good"), Example("bad")])] == [
        "positive",
        "negative",
    ]


def test_a_classifier_of_another_task_is_refused():
    with pytest.raises(ModelError, match="same labels, or an NLI model"):
        speaking(load_classifier(reads_good), ("ham", "spam"), is_pair=False)


def test_an_llm_answer_that_names_no_label_leaves_the_verdict_unclear():
    def reply(body):
        question = body["messages"][-1]["content"]
        return "Negative." if "bad" in question else "Positive" if "good" in question else "Who knows?"

    with ScriptedServer(reply) as server:
        judge = llm_judge("judge", server.url)
        assert verdicts(judge, [flip("bad", "good"), flip("bad", "odd")]) == ["meaning_changed", "unclear"]


@pytest.mark.parametrize(("labels", "accuracy"), [(["positive", "negative"], 1.0), (["negative"] * 2, 0.5)])
def test_a_judge_that_fails_on_labelled_rows_gets_a_warning(labels, accuracy):
    data = datasets.load(pd.DataFrame({"text": ["good", "bad", "unknown"], "label": [*labels, None]}))
    check = check_judge(speaking(load_classifier(reads_good), LABELS, False), data)
    assert (check.accuracy, check.rows, check.warning is None) == (accuracy, 2, accuracy == 1)


@pytest.mark.parametrize(("labels", "accuracy"), [(["Positive", "NEG"], 1.0), (["film", "soup"], None)])
def test_a_judge_is_checked_on_its_own_labels_in_any_spelling(labels, accuracy):
    data = datasets.load(pd.DataFrame({"text": ["good", "bad"], "label": labels}))
    assert check_judge(speaking(load_classifier(reads_good), LABELS, False), data).accuracy == accuracy


def test_a_model_that_guided_the_edits_may_not_judge_them(tiny_defaults, tiny_sentiment):
    explained, other = load_classifier("linear:sample-reviews"), load_classifier(tiny_sentiment)
    refuse_guides(other, explained, Settings())
    with pytest.raises(UsageError, match="being explained"):
        refuse_guides(explained, explained, Settings())
    with pytest.raises(UsageError, match="guided these edits"):
        refuse_guides(other, explained, Settings(aim="meaning"))
    settings = Settings("refine", llm="writer", llm_url="http://127.0.0.1:9/v1")
    with pytest.raises(UsageError, match="wrote these edits"):
        refuse_guides(llm_judge(settings.llm, settings.llm_url), explained, settings)
