"""A program written against the release keeps working, and what it stored is found again."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from release import surface, work

from flipmap import Workspace
from flipmap.generate.execution import Execution
from flipmap.generate.registry import METHODS

HERE = Path(__file__).parent
RELEASED = json.loads((HERE / "surface.json").read_text())
STORED = json.loads((HERE / "workspace.json").read_text())


def test_every_verb_takes_the_arguments_that_it_took_and_a_table_stays_a_table():
    now = surface.verbs()
    for name in ("estimate", "generate", "generate_one"):  # These hand their other keywords on to it.
        handed_on = surface.signature(Execution.request)["arguments"]
        now[name]["arguments"] += [
            each for each in handed_on if each not in now[name]["arguments"] and each[1] == "KEYWORD_ONLY"
        ]
    for name, then in RELEASED["verbs"].items():
        if then["returns"] == "DataFrame":  # The names of other types are not in the manual.
            assert now[name]["returns"] == "DataFrame", name
        added = [argument for argument in now[name]["arguments"] if argument not in then["arguments"]]
        kept = [argument for argument in now[name]["arguments"] if argument not in added]
        assert sorted(kept) == sorted(then["arguments"]), name
        positional = [argument for argument in then["arguments"] if "POSITIONAL" in argument[1]]
        assert now[name]["arguments"][: len(positional)] == positional, name
        assert all(default != "required" or kind == "VAR_KEYWORD" for _, kind, default in added), name


def test_every_command_keeps_its_flags_with_their_defaults_and_choices():
    now = surface.commands()
    for command, flags in RELEASED["commands"].items():
        for flag, (required, default, choices) in flags.items():
            is_required, new_default, new_choices = now[command][flag]
            assert is_required <= required and new_default == default, (command, flag)
            assert not new_choices or (choices and set(choices) <= set(new_choices)), (command, flag)
        assert not [flag for flag, (required, *_) in now[command].items() if required and flag not in flags]


@pytest.fixture
def released(tmp_path, monkeypatch):
    shutil.unpack_archive(HERE / "workspace.zip", tmp_path / "released")
    (tmp_path / "release_model.py").write_text(work.FUNCTION_SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    yield Workspace(tmp_path / "released")
    sys.modules.pop("release_model", None)


def test_data_keeps_its_version(released):
    for name in ("reviews", "sample-reviews", "sample-nli"):
        assert released.dataset(name).version == STORED["keys"][name]


def test_every_stored_evaluation_opens(released):
    listed = released.evaluations()
    assert dict(zip(listed["id"], listed["kind"], strict=True)) == STORED["keys"]["evaluations"]
    assert all(len(released.evaluation(key)) for key in listed["id"])


@pytest.mark.slow
def test_a_run_of_the_earlier_search_stays_whole_and_is_not_continued(released):
    then = STORED["runs"]["search"]
    assert work.RUNS["search"](released).attrs["run"] != then["id"]
    assert released.export(then["id"])["counterfactual"].fillna("").tolist() == then["texts"]


@pytest.mark.slow
def test_repeating_a_call_finds_its_run_while_its_algorithm_is_the_same(released, monkeypatch):
    monkeypatch.setitem(METHODS, "search", replace(METHODS["search"], version=1))
    for name, call in work.RUNS.items():
        rows, then = call(released), STORED["runs"][name]
        assert rows.attrs["run"] == then["id"], name
        assert rows["counterfactual"].fillna("").tolist() == then["texts"]
        assert [column for column in rows if column in then["columns"]] == then["columns"]
    assert len(released.runs()) == len(work.RUNS)


@pytest.mark.slow
def test_every_table_keeps_its_columns_and_the_map_is_found_again(released):
    for name, call in work.TABLES.items():
        then = STORED["columns"][name]
        assert [column for column in call(released) if column in then] == then, name
    assert released.checkpoints()["id"].tolist() == [STORED["keys"]["map"]]
