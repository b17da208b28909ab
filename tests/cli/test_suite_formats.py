import json

import pytest
import toy

from flipmap.cli import main

GOOD, BAD = "a good film", "a bad film"
PRODIGY = [(GOOD, "accept"), (BAD, "accept"), (BAD, "reject")]


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("a.csv", f"Review;Sentiment\n{GOOD};positive\n{BAD};positive\nso so;\n", []),
        ("a.csv", f"1,{GOOD}\n1,{BAD}\n", ["--no-header", "--label-names", "negative,positive"]),
        ("a.txt", f"__label__positive {GOOD}\n__label__positive {BAD}\n", []),
        (
            "a.jsonl",
            "\n".join(json.dumps({"text": t, "label": "positive", "answer": a}) for t, a in PRODIGY),
            [],
        ),
    ],
    ids=["csv", "no header", "fastText", "Prodigy"],
)
def test_a_suite_may_be_any_labelled_data(tmp_path, capsys, name, content, flags):
    (tmp_path / name).write_text(content)
    assert main(["suite", "run", str(tmp_path / name), "--model", toy.MODEL, "--json", *flags]) == 0
    assert json.loads(capsys.readouterr().out)["accuracy"] == 0.5
