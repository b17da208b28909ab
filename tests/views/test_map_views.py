import html
import re

import numpy as np
import pandas as pd
import pytest

from flipmap.maps.dynamics import Thresholds
from flipmap.records import Example
from flipmap.stats.confusion import confusion
from flipmap.views.cloud import Cloud
from flipmap.views.confusion_chart import confusion_chart, most_confused
from flipmap.views.dynamics_charts import epochs_chart, histogram
from flipmap.views.look_alikes import example_html, shared_html
from flipmap.views.map_chart import Ringed, map_chart
from flipmap.views.palette import Palette

PALETTE = Palette.of("ab")


def crowd(rows):
    """Every row is in one easy spot, but for row 7."""
    table = pd.DataFrame({"row": range(rows), "label": "a", "confidence": 0.99, "variability": 0.005})
    table.loc[7, ["confidence", "variability"]] = 0.1, 0.3
    return table.assign(dcc=table["row"] == 11)


def records(chart):
    return [record for table in chart.to_dict()["datasets"].values() for record in table]


def test_a_small_map_draws_every_row_and_needs_no_note():
    cloud = Cloud.of(crowd(50))
    assert (len(cloud.points), cloud.density, cloud.note) == (50, None, None)


def test_a_large_map_keeps_outliers_and_dccs_counts_every_row_and_says_so():
    cloud = Cloud.of(crowd(20_000), most=30)
    assert len(cloud.points) == 30
    assert {7, 11} <= set(cloud.points["row"])
    assert sorted(cloud.density["rows"]) == [1, 19_999]
    assert "30 of 20,000 rows" in cloud.note


def test_the_selection_and_its_neighbours_are_drawn_though_the_sample_lacks_them():
    table = crowd(2000)
    cloud = Cloud.of(table, most=10)
    left_out = table[~table["row"].isin(cloud.points["row"])]
    ringed = [Ringed("Same label", left_out.iloc[1:3], "orange")]
    chart = map_chart(cloud, PALETTE, Thresholds(), selected=left_out.iloc[:1], ringed=ringed)
    named = {record["name"]: record["row"] for record in records(chart) if "name" in record}
    first, second, third = left_out["row"].iloc[:3]
    assert named == {"The selected row": first, "Same label 1": second, "Same label 2": third}


def test_the_regions_are_drawn_at_the_thresholds():
    chart = map_chart(Cloud.of(crowd(20)), PALETTE, Thresholds(hard=0.3, easy=0.9, variability=0.1))
    boxes = {(r["region"], r["variability"], r["confidence"], r["top"]) for r in records(chart) if "top" in r}
    assert boxes >= {
        ("easy", 0, 0.9, 1),
        ("ambiguous", 0, 0.3, 0.9),
        ("hard", 0, 0, 0.3),
        ("ambiguous", 0.1, 0, 1),
    }


@pytest.mark.parametrize(
    ("measure", "values", "bars"),
    [
        ("confidence", [0, 0.01, 1], {0: 2, 19: 1}),
        ("variability", [0.03, 0.5], {1: 1, 19: 1}),
        ("correctness", [0, 1 / 6, 1 / 6, 1], {0: 1, 1: 2, 6: 1}),
    ],
)
def test_a_histogram_loses_no_row_at_its_ends(measure, values, bars):
    counts = [record["rows"] for record in records(histogram(pd.DataFrame({measure: values}), measure, 6))]
    assert {position: count for position, count in enumerate(counts) if count} == bars


def test_of_many_labels_the_epochs_show_the_gold_one_and_its_closest_rivals():
    labels = list("abcdefg")
    epochs = pd.DataFrame({"epoch": 1, "label": labels, "probability": np.arange(7) / 21})
    assert {record["label"] for record in records(epochs_chart(epochs, "a", Palette.of(labels)))} == set(
        "aefg"
    )


def test_a_large_confusion_matrix_is_cut_to_the_most_confused_labels():
    labels = [f"class {n}" for n in range(77)]
    gold, predicted = [*labels, *["class 60"] * 3, "class 5"], [*labels, *["class 70"] * 3, "class 9"]
    matrix = confusion(pd.Series(gold), pd.Series(predicted), labels)
    assert most_confused(matrix, 4) == ["class 60", "class 70", "class 5", "class 9"]
    cells = records(confusion_chart(matrix, ["class 60", "class 70"]))
    assert {"label": "class 60", "prediction": "class 70", "rows": 3, "share": 0.75} in cells
    assert len(cells) == 3


def test_whole_shared_content_words_are_marked_whatever_their_case_or_field():
    marked = example_html(Example("The DOG sleeps.", "Dogs run."), like=Example("The dog barks.", "We run."))
    assert re.findall(r"<mark[^>]*>(.*?)</mark>", marked) == ["DOG", "run"]


def test_marking_keeps_the_text_exactly_and_as_text():
    text = '<img src=x>  "café"\n&amp; 猫が <b>café</b>'
    bare = re.sub(r"</?mark[^>]*>", "", shared_html(text, {"café", "猫", "img"}))
    assert "<" not in bare
    assert html.unescape(bare) == text
