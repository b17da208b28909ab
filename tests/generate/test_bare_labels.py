"""Search for a model that answers with a label alone, with the real filler and sentence encoder."""

import pandas as pd
import pytest
from audit_input import classifier, dataset

from flipmap.generate.method import MethodInputs, build_method
from flipmap.records import Example, Request
from flipmap.run_settings import Settings

pytestmark = pytest.mark.slow

LABELS = ("0", "1", "2")
ROWS = ["It will rain all day.", "My card was stolen.", "My card is late.", "Someone has stolen my wallet."]


def router():
    """Its labels' names say nothing, and class 2 needs two words, so that no single edit hints at it."""

    def label(example):
        found = [word in example.text.lower() for word in ("card", "stolen")]
        chosen = 2 if all(found) else 1 if any(found) or "parcel" in example.text else 0
        return [i == chosen for i in range(3)]

    model = classifier(label, LABELS)
    model.gives_probabilities = False
    return MethodInputs(model, Settings(budget=1500), data=dataset(pd.DataFrame({"text": ROWS})))


def test_the_default_target_is_the_nearest_other_class_and_not_the_first():
    inputs, example = router(), Example("I lost my bank card.")
    assert inputs.runner_up(example, inputs.classifier.verify(example)) == "2"


def test_a_flip_of_two_edits_is_found_though_the_first_changes_no_answer():
    inputs, example = router(), Example("My parcel was delayed.")
    request = Request(example, inputs.classifier.verify(example), ("2",), "text", 0)
    result = next(build_method(inputs).generate([request]))
    assert result.flipped
    assert result.distance == 2
