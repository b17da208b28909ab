import json
import subprocess
import sys
from dataclasses import fields

import pandas as pd
import pytest
import toy
from scripted_server import ScriptedServer

from flipmap import Settings
from flipmap.cli import build_parser, main
from flipmap.cli.options import Args
from flipmap.generate.planning import split_options
from flipmap.generate.registry import METHODS

GENERATED = [
    "row",
    "method",
    "text",
    "pair",
    "edited_field",
    "counterfactual",
    "original_label",
    "target_label",
    "new_label",
    "target_probability",
    "flipped",
    "distance",
    "verdict",
    "status",
]


@pytest.fixture
def films(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return toy.reviews(tmp_path / "films.csv", 4)


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_help_loads_no_library_and_rows_no_model(films):
    code = (
        "import sys; from flipmap.cli import build_parser, main; build_parser().format_help();"
        "early = {'pandas', 'numpy', 'duckdb'} & set(sys.modules); main(['rows', 'films.csv']);"
        "print(early, {'torch', 'transformers', 'sklearn', 'streamlit', 'altair', 'openai'}"
        " & set(sys.modules))"
    )
    lines = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert lines[0].split() == ["row", "text", "label"]
    assert lines[-1] == "set() set()"


def test_help_groups_the_commands_by_question_with_the_experiments_last():
    groups = build_parser().description.split("\n\n")
    names = {group.split("\n")[0]: [line.split()[0] for line in group.splitlines()[1:]] for group in groups}
    assert "audit" in names["What is wrong with my model?"]
    assert {"map", "generate"} <= set(names["Why does it fail here?"])
    assert {"repair", "threshold"} <= set(names["Can I fix it?"])
    assert names.popitem() == (
        "The papers' experiments",
        ["evaluate", "compare", "grid", "faithfulness", "augment"],
    )


def test_every_setting_is_a_flag_and_a_keyword():
    parser = build_parser()
    line = ["generate", "DATA", "--model", "M", "--lock", "a,b", "--lock", "c", "--time-limit", "2.5"]
    args = parser.parse_args(line, Args())
    names = {field.name for field in fields(Settings)}
    assert names <= set(vars(args))
    assert split_options(None, dict.fromkeys(names)) == (Settings(), {})
    assert args.given(*names) == {"lock": ["a", "b", "c"], "time_limit": 2.5}


def test_the_help_of_generate_names_every_method(capsys):
    with pytest.raises(SystemExit):
        main(["generate", "--help"])
    text = capsys.readouterr().out
    assert [method for method in METHODS if method not in text] == []


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("", "--help"),
        ("rows missing.csv", "missing.csv"),
        ("rows films.csv --text Review", "It has: id, text, label"),
        ("rows films.csv --sample 0", "at least 1"),
        ("rows films.csv --out rows.xls", ".csv, .jsonl or .parquet"),
        ("rows films.csv --out films.csv", "overwrite the data"),
        ("predict sample-reviews --model linear:films.csv --out films.csv", "overwrite the data"),
        ("generate films.csv --model linear:films.csv --method cgg --aim meaning", "has no aims"),
        ("rows films.csv --out films.csv/rows.csv", "Cannot write"),
        ("rows films.csv --workspace films.csv", "Cannot write"),
        ("predict films.csv", "--model"),
        ("predict films.csv --model M --workers 2", "--ray"),
        ("generate films.csv --model M --method magic", "vanilla"),
        ("generate films.csv --model M --shots 11", "from 1 to 10"),
        ("generate films.csv --model M --target happy", "negative"),
        ("generate films.csv --model M --edit pair", "single texts"),
        ("generate films.csv --model M --target-column wish", "It has: label, id"),
        ("generate films.csv --model M --rows 9", "no row 9"),
        ("export run-7", "flipmap runs"),
        ("delete dataset films", "flipmap datasets"),
    ],
)
def test_a_mistake_exits_2_with_one_message(films, capsys, line, advice):
    assert main([toy.MODEL if word == "M" else word for word in line.split()]) == 2
    printed = capsys.readouterr()
    assert printed.out == ""
    [message] = [line for line in printed.err.splitlines() if line.startswith("flipmap: ")]
    assert advice in message


def test_the_workspace_flag_stands_before_or_after_the_command(films, capsys):
    assert main(["--workspace", "here", "add", films, "--name", "mine"]) == 0
    assert main(["rows", "mine", "--workspace", "here"]) == 0
    assert "Film 3 was bad." in capsys.readouterr().out
    assert main(["rows", "mine"]) == 2


def test_explain_gives_words_at_their_offsets(films, tmp_path):
    assert main(["explain", films, "--model", toy.MODEL, "--limit", "1", "--out", "words.jsonl"]) == 0
    best = max(read(tmp_path / "words.jsonl"), key=lambda word: word["score"])
    assert (best["row"], best["field"], best["start"], best["end"], best["word"]) == (
        0,
        "text",
        11,
        15,
        "good",
    )


def test_a_run_is_estimated_capped_resumed_judged_renamed_and_deleted(films, tmp_path, capsys):
    def flipmap(line, code=0):
        assert main(line.split()) == code
        return capsys.readouterr()

    flipmap("rows films.csv --limit 2 --out two.csv")
    with ScriptedServer(toy.rewrite) as server:
        line = f"generate films.csv --model {toy.MODEL} --method cgv --llm toy --llm-url {server.url}"
        assert "about 4 LLM requests" in flipmap(f"{line} --estimate").out
        assert not server.requests
        capped = flipmap(f"{line} --max-requests 1 --judge linear:two.csv", code=2).err
        assert capped.index("accuracy of 100%") < capped.index("Expect about 4") < capped.index("cap of 1")
        assert "stopped" in flipmap("runs").out
        assert "has 1 of its 4 rows" in flipmap("export run-1").err
        assert "4 of 4 flipped" in flipmap("resume run-1").err
    flipmap("rename run run-1 mine")
    flipmap("verdict mine 0 unclear")
    assert "3 meaning_changed; 1 unclear" in flipmap("judge mine --judge linear:films.csv").err
    assert json.loads(flipmap("runs mine").out)["recipe"]["settings"]["samples"] == 10
    flipmap("export mine --candidates --out tries.jsonl")
    assert len(read(tmp_path / "tries.jsonl")) == 4 * 10
    flipmap("delete run mine")
    assert [flipmap(listing).out for listing in ("runs", "datasets", "checkpoints")] == ["No rows.\n"] * 3


@pytest.mark.parametrize("method", ["search", "dataset"])
def test_plain_transformers_agrees_with_every_exported_flag(tmp_path, tiny_defaults, tiny_nli, method):
    from transformers import pipeline

    out = tmp_path / "out.jsonl"
    line = f"generate sample-nli --model {tiny_nli} --sample 4 --target all --edit both --budget 30 --method"
    assert main([*line.split(), method]) == 0
    assert main(["export", "run-1", "--out", str(out)]) == 0
    rows = read(out)
    assert list(rows[0])[: len(GENERATED)] == GENERATED
    assert [row["row"] for row in rows] == sorted(row["row"] for row in rows)
    assert len({(row["row"], row["target_label"], row["edited_field"]) for row in rows}) == 4 * 2 * 2
    assert any(row["flipped"] for row in rows)
    classify = pipeline("text-classification", tiny_nli, device="cpu")
    for row in rows:
        assert classify({"text": row["text"], "text_pair": row["pair"]})["label"] == row["original_label"]
        if row["counterfactual"] is None:
            assert row["flipped"] is False
            continue
        new = row | {row["edited_field"]: row["counterfactual"]}
        text, pair = new.get("source_text", new["text"]), new.get("source_pair", new["pair"])
        label = classify({"text": text, "text_pair": pair})["label"]
        assert (row["new_label"], row["flipped"]) == (label, label == row["target_label"])
    assert main(["runs", "--out", str(tmp_path / "runs.csv")]) == 0
    assert pd.read_csv(tmp_path / "runs.csv")["flip_rate"].item() == sum(row["flipped"] for row in rows) / 16
