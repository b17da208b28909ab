"""A run's first result may be typed text, which belongs to no row of the data."""

import pandas as pd

from flipmap import Example, Workspace
from flipmap.records import Request

MODEL = "linear:sample-reviews"


def test_a_run_whose_only_result_is_typed_text_is_exported_and_measured():
    workspace, typed = Workspace(), Example("The soup was wonderful.")
    original = workspace.predict_one(typed, MODEL)
    request = Request(typed, original, (original.runner_up,), "text")
    kept = workspace.keep_edit(request, "The soup was awful.", MODEL, "sample-reviews")
    [row] = workspace.export(kept.run).itertuples()
    assert row.counterfactual == "The soup was awful." and pd.isna(row.row) and pd.isna(row.label)
    summary = workspace.evaluate(kept.run, perplexity=False, modification=False).set_index("metric")
    assert summary.loc["flip_rate", "n"] == 1
