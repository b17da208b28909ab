"""No stored answer outlives the function that gave it. Each change here shows on one row alone."""

import importlib
import json
import sys
from collections import defaultdict

import pandas as pd
import pytest
import torch

from flipmap import Workspace
from flipmap.catalog.models import Models
from flipmap.errors import ModelError
from flipmap.models import objects
from flipmap.store import evaluations

ROWS = pd.DataFrame({"text": [f"Ticket {n} is dull" for n in range(299)] + ["A rare bird"]})
MODEL = "python:changing:classify"
ASK = """
def classify(texts):
    ASKED.extend(texts)
    return [{rule} if 'rare' in t else 0.2 for t in texts]
"""
WAYS = {
    "file read on import": ("W = json.load(open('weights.json'))", "W['rare']"),
    "file read for that row": ("", "json.load(open('weights.json'))['rare']"),
    "file behind a cache": (
        "load = functools.cache(lambda: json.load(open('weights.json')))",
        "load()['rare']",
    ),
    "helper's constant": ("import its_helper", "its_helper.RARE"),
    "helper's function": ("from its_helper import rare", "rare()"),
    "environment": ("", "float(os.environ['RARE'])"),
}


class Folder:
    def __init__(self, path, monkeypatch):
        self.path, self.monkeypatch = path, monkeypatch

    def write(self, setup, rule):
        source = f"import functools, json, os\nASKED = []\n{setup}\n{ASK.format(rule=rule)}"
        (self.path / "changing.py").write_text(source)

    def weigh(self, rare):
        (self.path / "weights.json").write_text(json.dumps({"rare": rare}))
        (self.path / "its_helper.py").write_text(f"RARE = {rare}\ndef rare():\n    return {rare}\n")
        self.monkeypatch.setenv("RARE", str(rare))

    def restart(self):
        """As a new process finds things."""
        for module in ("changing", "its_helper"):
            sys.modules.pop(module, None)
        objects._named_watches.clear()
        importlib.invalidate_caches()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    made = Folder(tmp_path, monkeypatch)
    made.weigh(0.9)
    yield made
    made.restart()


def rare(model=MODEL):
    return round(Workspace().predict(ROWS, model)["probability_LABEL_1"].iloc[-1], 3)


def rows_asked():
    return sum("Ticket" in text for text in sys.modules["changing"].ASKED)


@pytest.mark.parametrize("way", WAYS)
def test_predictions_are_reused_until_what_the_function_stands_on_changes(folder, way):
    folder.write(*WAYS[way])
    assert rare() == 0.9
    folder.restart()
    assert (rare(), rows_asked()) == (0.9, 0)
    folder.weigh(0.1)
    folder.restart()
    assert rare() == 0.1


def test_a_file_that_changes_while_the_process_lives_is_noticed(folder):
    folder.write(*WAYS["file read for that row"])
    assert rare() == 0.9
    folder.weigh(0.1)
    assert rare() == 0.1


def test_a_module_that_was_edited_and_not_reloaded_does_not_answer_for_the_new_source(folder):
    folder.write("", "0.9")
    importlib.import_module("changing")
    folder.write("", "0.1")
    assert rare() == 0.9
    folder.restart()
    assert rare() == 0.1


def test_explanations_follow_a_change_that_no_whole_row_shows(folder):
    folder.write("W = json.load(open('weights.json'))", "(0.5 if 'bird' in t else W['rare'])")

    def bird():
        return Workspace().explain(ROWS.tail(1), MODEL, "occlusion")["score"].iloc[-1]

    before = bird()
    folder.weigh(0.1)
    folder.restart()
    assert bird() == pytest.approx(-before) != 0


@pytest.mark.parametrize(("now", "asked_again"), [(0.9, False), (0.1, True)])
def test_answers_from_before_revisions_were_listed_are_checked_once(folder, now, asked_again):
    folder.write(*WAYS["file read on import"])
    rare()
    workspace = Workspace()
    first = workspace.classifier(MODEL).identity
    evaluations.forget_measures(workspace._services[evaluations.Store], "revisions")
    folder.weigh(now)
    folder.restart()
    assert rare() == now
    assert (Workspace().classifier(MODEL).identity != first) == asked_again
    folder.restart()
    assert (rare(), rows_asked()) == (now, 0)


class Lexicon:
    def __init__(self):
        self.settings = {"calls": 0, "weights": {"rare": 0.9}}

    def __call__(self, texts):
        self.settings["calls"] += len(texts)
        return [self.settings["weights"]["rare"] if "rare" in text else 0.2 for text in texts]


@pytest.mark.parametrize("is_loaded", [False, True])
def test_an_object_is_the_same_model_while_only_its_own_counter_moves(is_loaded):
    lexicon = Lexicon()
    model = Workspace().classifier(lexicon) if is_loaded else lexicon
    assert rare(model) == rare(model) == 0.9
    assert lexicon.settings["calls"] < 2 * len(ROWS)
    lexicon.settings["weights"]["rare"] = 0.1
    assert rare(model) == 0.1


def test_one_weight_of_a_network_or_a_defaultdict_is_noticed():
    table, network = (
        defaultdict(float, rare=0.9),
        torch.nn.Embedding.from_pretrained(torch.tensor([[0.2], [0.9]])),
    )

    def by_table(texts):
        return [max(table[word] for word in text.split()) for text in texts]

    def by_network(texts):
        return network(torch.tensor([int("rare" in text) for text in texts]))

    assert rare(by_table) == rare(by_network) == 0.9
    table["rare"] = network.weight.data[1] = 0.1
    assert rare(by_table) == rare(by_network) == 0.1


def test_a_run_is_found_again_and_is_not_continued_by_a_changed_function(folder, tiny_defaults):
    folder.write("W = json.load(open('weights.json'))", "W['rare']")

    def generate():
        return Workspace().generate(ROWS.tail(1), MODEL, method="search", budget=20)

    first = generate()
    folder.restart()
    assert generate().attrs["run"] == first.attrs["run"]
    folder.weigh(0.1)
    folder.restart()
    assert (first["original_label"].item(), generate()["original_label"].item()) == ("LABEL_1", "LABEL_0")
    run = Workspace().run(first.attrs["run"])
    with pytest.raises(ModelError, match="has changed since"):
        Workspace()._services[Models].again(
            run.model, run.recipe.revisions["classifier"], run.labels, {}, run.id
        )
