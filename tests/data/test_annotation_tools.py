import json

import pandas as pd
import pytest

from flipmap.data import File, ReadOptions, load, preview
from flipmap.errors import DataError


def lines(*records):
    return File("a.jsonl", "\n".join(map(json.dumps, records)).encode())


def read(source, column="label", **options):
    return load(source, ReadOptions(**options)).frame[column].tolist()


def annotation(cancelled=False, truth=False, **answers):
    result = [
        {"from_name": q, "type": "choices", "value": {"choices": a.split()}} for q, a in answers.items()
    ]
    return {"result": result, "was_cancelled": cancelled, "ground_truth": truth}


def tasks(*annotations, field="text"):
    rows = [{"id": n, "data": {field: f"row {n}"}, "annotations": each} for n, each in enumerate(annotations)]
    return File("a.json", json.dumps(rows, indent=1).encode())


@pytest.mark.parametrize(("field", "options"), [("text", {}), ("text", {"text": "data.text"}), ("said", {})])
def test_label_studios_annotations_are_votes(field, options):
    up, down = annotation(mood="Up"), annotation(mood="Down")
    export = tasks(
        [up, down, up],
        [annotation(True, mood="Up"), down],
        [],
        [up, down],
        [up, annotation(truth=True, mood="Down")],
        field=field,
    )
    assert read(export, **options) == ["Up", "Down", None, None, "Down"]
    assert read(export, "votes", **options)[:3] == [["Up", "Down", "Up"], ["Down"], None]
    assert read(export, "text", **options)[1] == "row 1"
    assert load(export, preview(export).options).version == load(export).version


def test_one_of_label_studios_questions_is_chosen():
    export = tasks([annotation(mood="Up", topic="fee card")], [annotation(mood="Down", topic="card")])
    with pytest.raises(DataError, match='could be "mood" or "topic"'):
        read(export)
    assert read(export, label="mood") == ["Up", "Down"]
    assert read(export, label="topic", class_name="fee") == ["fee", "not fee"]


@pytest.mark.parametrize("spelt", [str.lower, str.upper])
def test_a_label_that_prodigy_rejected_is_not_the_rows(spelt):
    asked = [("FEE", "accept"), ("FEE", "reject"), ("FEE", "ignore"), ("CARD", "reject")]
    export = lines(*({"text": "t", "label": label, "answer": spelt(answer)} for label, answer in asked))
    assert read(export) == ["FEE", None, None, None]
    assert read(export, class_name="FEE") == ["FEE", "not FEE", None, None]


def test_prodigys_choices_are_the_labels():
    asked = [(["FEE"], "accept"), (["CARD"], "reject"), ([], "accept")]
    export = lines(*({"text": "t", "label": "Topic?", "accept": ticked, "answer": a} for ticked, a in asked))
    assert read(export) == ["FEE", None, None]


def test_another_column_of_answers_changes_nothing():
    assert read(
        lines({"text": "t", "label": "a", "answer": "reject"}, {"text": "t", "label": "b", "answer": "Rome"})
    ) == ["a", "b"]


def test_spacys_scores_are_labels_in_both_layouts():
    cats = [{"UP": 1.0, "DOWN": 0.0}, {"UP": 0.0, "DOWN": 1.0}]
    assert read(lines(*({"text": "t", "cats": each} for each in cats))) == ["UP", "DOWN"]
    assert read(lines(*(["a text", {"cats": each}] for each in cats))) == ["UP", "DOWN"]


@pytest.mark.parametrize("text", ["text", "data"])
def test_doccanos_lists_are_labels(text):
    assert read(lines({text: "a", "label": ["up"]}, {text: "b", "label": []})) == ["up", None]


@pytest.mark.parametrize(
    "form", ["__label__{1} {0}", "__label__{1}\t{0}", "{0} __label__{1}", "__label__{1} , {0}"]
)
def test_fasttexts_prefix_marks_the_label(form):
    rows = [('"Soft, and warm', "up"), ("It tore; twice", "down")]
    export = File("a.txt", "\r\n\n".join(form.format(*row) for row in rows).encode())
    assert list(zip(read(export, "text"), read(export), strict=True)) == rows


def test_fasttexts_rows_may_have_several_labels():
    export = File("a.train", b"__label__a __label__b one\n__label__b two\nthree\n")
    assert read(export, class_name="a") == ["a", "not a", None]


RECORDS = [{"post": {"parts": [text], "by": "x"}, "tags": [{"name": text.upper()}]} for text in ("a", "b")]


@pytest.mark.parametrize(
    "source", [lines(*RECORDS), pd.DataFrame(RECORDS), File("a.csv", pd.DataFrame(RECORDS).to_csv().encode())]
)
def test_a_dotted_path_reaches_a_nested_field(source):
    assert read(source, "text", text="post.parts.0") == ["a", "b"]
    assert read(source, text="post.parts.0", label="tags.name") == ["A", "B"]
    with pytest.raises(DataError, match=r'no column "post.body".* post.parts, post.by, tags.name'):
        read(source, text="post.body")
    with pytest.raises(DataError, match="holds nested values"):
        read(source, text="post.by", label="tags")


def test_an_annotation_that_ticks_nothing_is_not_the_class():
    toxic, nothing = annotation(tags="toxic rude"), annotation()
    export = tasks([toxic], [nothing], [], [annotation(True)], [toxic, nothing, nothing], [toxic, nothing])
    assert read(export, class_name="toxic") == ["toxic", "not toxic", None, None, "not toxic", None]
    flat = pd.DataFrame(
        {"text": "t", "tags": ["toxic", "", ""], "annotation_id": [1, 2, None], "annotator": 1}
    )
    assert read(flat, label="tags", class_name="toxic") == ["toxic", "not toxic", None]
