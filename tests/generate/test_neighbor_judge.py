import numpy as np
import pandas as pd
import pytest

from flipmap import Workspace
from flipmap import data as datasets
from flipmap.errors import DataError
from flipmap.generate.judging.neighbor_judge import NeighborVote
from flipmap.records import Example

ROWS = {
    "my card has not come in the post": "delivery",
    "still waiting for that card to come": "delivery",
    "why was there a fee on this": "fee",
    "you took a fee and I want it back": "fee",
    "is a fee due or will the card just come": None,
    "please explain the fee that I paid yesterday": "delivery",
}


def embed(examples):
    return np.array(
        [["come" in e.text, "fee" in e.text, "yesterday" in e.text] for e in examples], np.float32
    )


def opinion(text, rows=ROWS):
    data = datasets.load(pd.DataFrame({"text": list(rows), "label": list(rows.values())}))
    vote = NeighborVote(data, embed(data.examples()), embed, "vote")
    return dict(zip(vote.labels, vote.probabilities([Example(text)])[0].tolist(), strict=True))


def test_the_most_alike_labelled_rows_decide():
    assert opinion("when will it come")["delivery"] > 0.99
    assert opinion("what is that fee")["fee"] > 0.99


def test_a_row_votes_neither_on_itself_nor_on_a_small_edit_of_itself():
    assert opinion("please explain the fee that I paid yesterday")["fee"] > 0.99
    assert opinion("Please refund the fee that I paid yesterday")["fee"] > 0.99
    assert opinion("yesterday brought one more fee")["delivery"] > 0.99


def test_with_no_voter_it_has_no_opinion():
    assert opinion("a fee", {"the fee": "fee", "a card": "delivery"}) == {"delivery": 0.5, "fee": 0.5}


def test_the_workspace_judges_a_run_by_named_data(tiny_defaults):
    workspace = Workspace()
    workspace.add("sample-reviews", "reviews")
    rows = workspace.generate(
        "reviews", "linear:reviews", method="dataset", sample=8, judge="neighbors:reviews"
    )
    assert rows["flipped"].any()
    assert rows["verdict"].notna().tolist() == rows["flipped"].tolist()
    assert workspace.run(rows.attrs["run"]).judge.name == "neighbors:reviews"
    workspace.add(pd.DataFrame({"text": ["good"]}), "bare")
    with pytest.raises(DataError, match="bare has no labels"):
        workspace.judge(rows.attrs["run"], "neighbors:bare")
