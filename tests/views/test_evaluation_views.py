import math

import pandas as pd

from flipmap.generate.metrics.summary import METRICS
from flipmap.views.evaluation_charts import charted_metrics, comparison_charts
from flipmap.views.evaluation_tables import latex, readable
from flipmap.views.figures import TERMS

NAN = math.nan


def grid():
    columns = ["method", "shots", "attribution", "metric", "mean", "n", "low", "high"]
    columns += ["difference", "difference_n", "difference_low", "difference_high"]
    lines = [
        ["search", None, None, "flip_rate", 0.5, 10, 0.237, 0.763, NAN, 0, NAN, NAN],
        ["search", None, None, "distance", 2.0, 1, NAN, NAN, NAN, 0, NAN, NAN],
        ["search", None, None, "grammar", NAN, 0, NAN, NAN, NAN, 0, NAN, NAN],
        ["cgg", 5, "shap", "flip_rate", 0.9, 10, 0.596, 0.982, 0.4, 10, 0.031, 0.769],
        ["cgg", 5, "shap", "distance", NAN, 0, NAN, NAN, NAN, 0, NAN, NAN],
        ["cgg", 5, "shap", "grammar", NAN, 0, NAN, NAN, NAN, 0, NAN, NAN],
    ]
    table = pd.DataFrame(lines, columns=columns).astype({"shots": "Int64"})
    table.attrs = {"kind": "grid"}
    return table


def test_every_metric_has_a_name_and_a_meaning():
    assert set(METRICS) <= set(TERMS)


def test_a_grid_shows_each_mean_with_its_interval_and_count_and_hides_what_was_not_measured():
    means, differences = readable(grid()).values()
    assert means.to_dict("list") == {
        "Metric": ["Flip rate", "Distance"],
        "search": ["50.0% (23.7% to 76.3%), n=10", "2.00, n=1"],
        "cgg, 5-shot, shap": ["90.0% (59.6% to 98.2%), n=10", ""],
    }
    assert differences.to_numpy().tolist() == [["Flip rate", "+40.0% (+3.1% to +76.9%), n=10"]]


def test_latex_has_each_table_with_its_percent_signs_escaped():
    text = latex(grid())
    assert text.count(r"\begin{tabular}") == 2
    assert r"Flip rate & 50.0\% (23.7\% to 76.3\%), n=10 & 90.0\% (59.6\% to 98.2\%), n=10 \\" in text


def test_differences_are_charted_only_where_runs_share_rows():
    assert charted_metrics(grid()) == ["flip_rate", "distance"]
    assert len(comparison_charts(grid(), "distance")) == 1
    _, paired = comparison_charts(grid(), "flip_rate")
    drawn = [line for lines in paired.to_dict()["datasets"].values() for line in lines]
    assert {"name": "cgg, 5-shot, shap", "mean": 0.4, "n": 10, "low": 0.031, "high": 0.769} in drawn
