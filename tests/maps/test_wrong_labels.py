import random

import pandas as pd
import pytest

from flipmap import Workspace

TOPICS = {
    "billing": "invoice charge refund payment receipt price fee card",
    "delivery": "parcel courier tracking late box address driver depot",
    "login": "password account reset code locked email username token",
}
RELABELLED = set(range(0, 300, 20))


def tickets(seed, relabelled=()):
    rng, labels = random.Random(seed), list(TOPICS)
    texts = [" ".join([*rng.sample(TOPICS[labels[row % 3]].split(), 4), f"n{row}"]) for row in range(300)]
    return pd.DataFrame(
        {"text": texts, "label": [labels[(row + (row in relabelled)) % 3] for row in range(300)]}
    )


@pytest.fixture
def model(tmp_path):
    tickets(0).to_csv(tmp_path / "train.csv", index=False)
    return f"linear:{tmp_path / 'train.csv'}"


def marked(workspace, rows, model):
    workspace.map(rows, model)
    table = workspace.map_view(workspace.find_map(rows, model)).table
    return set(table.index[table["looks_mislabelled"]])


def test_the_map_marks_the_changed_labels_and_the_audit_lists_the_same(model):
    workspace, rows = Workspace(), tickets(1, RELABELLED)
    assert marked(workspace, rows, model) == RELABELLED
    workspace.audit(rows, model, checks=["labels"])
    (finding,) = workspace.find_audit(rows, model).findings
    assert set(finding.rows) == RELABELLED


def test_right_labels_and_labels_that_annotators_vouch_for_are_not_marked(model):
    assert marked(Workspace(), tickets(1), model) == set()
    rows = tickets(1, RELABELLED)
    assert (
        marked(Workspace(), rows.assign(annotator_labels=[[label] * 3 for label in rows["label"]]), model)
        == set()
    )
