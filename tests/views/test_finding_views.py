import re
from dataclasses import replace

import pytest
import vl_convert

from flipmap import Case, Example
from flipmap.audit.finding import Chart, Point
from flipmap.views.findings import case_html, finding_chart
from flipmap.views.palette import Palette
from flipmap.views.summary import TEMPLATES

PALETTE = Palette.of(["bad", "good"])
CASE = Case(7, Example("The owner is French."), "good", "good", 0.99)


def test_an_edit_is_a_diff_with_both_answers():
    edit = replace(CASE, other=Example("The owner is Iraqi."), other_prediction="bad", other_probability=0.89)
    html = case_html(edit, PALETTE)
    assert re.findall(r"<(del|ins)[^>]*><span[^>]*>(\w+)", html) == [("del", "French"), ("ins", "Iraqi")]
    assert "good 99% → bad 89%" in re.sub("<[^>]*>", "", html)


@pytest.mark.parametrize("other_row", [None, 3])
def test_a_cases_texts_labels_and_note_stay_text(other_row):
    odd = "<img src=x>"
    case = Case(
        1, Example(odd, odd), odd, odd, 0.5, Example(odd, f"{odd}!"), odd, 0.5, other_row, odd * 2, odd
    )
    assert "<img" not in case_html(case, Palette.of([odd]))


def test_bars_keep_the_checks_order_and_mark_the_group_at_fault():
    points = (Point("Swiss", 0.9, 0.8, 0.95, 40), Point("Iraqi", 0.1, 0.05, 0.2, 40, at_fault=True))
    html = TEMPLATES.get_template("summary.html").module.bars(None, Chart("bars", "Positive", points))
    assert re.sub("<[^>]*>", " ", html).split() == ["Positive", "Swiss", "90%", "▸", "Iraqi", "10%"]


def test_a_reliability_curve_sets_each_bin_at_its_mean_probability():
    points = (Point("sure", 0.6, 0.5, 0.7, 90, x=0.95),)
    svg = vl_convert.vegalite_to_svg(finding_chart(Chart("reliability", "Right", points)).to_dict())
    assert "well calibrated): 95%; Right: 60%" in svg
