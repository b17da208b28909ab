import pytest

from flipmap import Workspace
from flipmap.errors import UsageError
from flipmap.maps.dynamics import Location
from flipmap.records import Example

PAIR = Example("A cat naps.", "A pet rests.")


def test_a_correction_becomes_a_persons_and_forgets_the_old_place():
    workspace = Workspace()
    place = Location(0.3, 0.1, 0.0, "hard", (0.2, 0.4))
    sources = {"label_source": "model", "text_source": "model"}
    number = workspace.submit(
        "traps", PAIR, "neutral", data="sample-nli", source_row=7, location=place, **sources
    )
    columns = ["label", "label_source", "text_source", "note", "source_row"]
    workspace.correct_submission(number, note="'; DROP TABLE submissions; --")
    assert workspace.submissions()["confidence"].tolist() == [0.3]
    workspace.correct_submission(number, label="entailment")
    row = workspace.submissions("traps").iloc[0]
    assert row[columns].tolist() == ["entailment", "person", "model", "'; DROP TABLE submissions; --", 7]
    assert workspace.submissions()["confidence"].isna().all()
    with pytest.raises(UsageError, match='no label "maybe"'):
        workspace.correct_submission(number, label="maybe")


@pytest.mark.parametrize(
    ("collection", "example", "label", "message"),
    [
        ("traps", PAIR, "neutral", "already has this example, as submission 1"),
        ("../traps", Example("A", "B"), "neutral", "cannot be a name"),
        ("traps", Example("A", " "), "neutral", "empty text"),
        ("traps", Example("A"), "neutral", "two texts"),
        ("traps", Example("A", "\ud800"), "neutral", "broken character"),
        ("traps", Example("A", "B"), "maybe", 'no label "maybe"'),
    ],
)
def test_faulty_submissions_are_refused(collection, example, label, message):
    workspace = Workspace()
    workspace.submit("traps", PAIR, "entailment")
    with pytest.raises(UsageError, match=message):
        workspace.submit(collection, example, label, data="sample-nli")
    assert workspace.collections().to_numpy().tolist() == [["traps", 1]]
