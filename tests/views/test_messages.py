import pytest

from flipmap.errors import OPTION
from flipmap.views.messages import with_controls

CONTROLS = {"model": "Classifier", "label_names": "Label names"}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (f"Choose one with {OPTION.model}.", "Choose one with “Classifier”."),
        ("A stored note names --label-names.", "A stored note names “Label names”."),
        (f"Try {OPTION.ray}.", "Try --ray (on the command line)."),
        ("Start it with: flipmap app --model FOLDER", "Start it with: flipmap app --model FOLDER"),
    ],
)
def test_an_option_is_called_by_its_control_except_in_a_command(message, expected):
    assert with_controls(message, CONTROLS) == expected
