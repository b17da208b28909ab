"""An int8 copy screens the edits, and the model itself decides what fails."""

import numpy as np
import pandas as pd
import pytest

from flipmap import Workspace
from flipmap.models.classifier import Classifier

ROWS = pd.DataFrame(
    [(f"Parcel {n} came {'early' if n % 2 else 'late'}", ("bad", "good")[n % 2]) for n in range(80)],
    columns=["text", "label"],
)


class Shouted:
    """Capitals give a text `shouted` as its probability of "good". Its int8 copy gives it `rough`."""

    labels = ("bad", "good")

    def __init__(self, shouted, rough=None):
        self.shouted, self.rough, self.identity, self.asked = shouted, rough, f"{shouted} {rough}", []

    def probabilities(self, examples):
        texts = [example.text for example in examples]
        self.asked += texts
        good = np.array(
            [0.999 if "early" in t.lower() else self.shouted if t.isupper() else 0.001 for t in texts]
        )
        return np.stack([1 - good, good], 1).astype(np.float32)

    def quantized(self):
        return Shouted(self.rough)


def audited(model, **policy):
    return Workspace().audit(ROWS, Classifier(model, "shouted"), checks=["formatting"], **policy)


def test_a_change_in_the_int8_copy_alone_is_no_failure():
    assert audited(Shouted(0.001, rough=0.999)).empty


@pytest.mark.parametrize(
    ("own", "rough", "policy"),
    [(0.999, 0.99, {}), (0.6, 0.3, {}), (0.06, 0.02, {"threshold": {"good": 0.05}})],
)
def test_a_failure_is_found_where_the_int8_copy_sees_it_or_is_close(own, rough, policy):
    assert audited(Shouted(own, rough), **policy)["subject"].tolist() == ["case"]


def test_the_model_itself_is_not_asked_about_edits_that_clearly_pass():
    model = Shouted(0.001, rough=0.001)
    found = audited(model)
    assert set(model.asked) == set(ROWS["text"]) and found.attrs["model_calls"] > 100
