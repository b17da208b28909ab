"""The worked examples of docs/architecture.md, each as one file and one entry."""

import re
import sys
import types
from pathlib import Path

import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from flipmap import Workspace
from flipmap.audit.checks import CHECKS
from flipmap.models.kinds import KINDS, Kind

PAGE = Path(__file__).parents[2] / "docs" / "architecture.md"
IMPORTS = """
from collections.abc import Iterator, Sequence
import numpy as np
from flipmap import Example
from flipmap.models.classifier import Classifier, Floats
from flipmap.models.kinds import Context
"""
ROWS = pd.DataFrame({"text": ["a good film", "a dull film"], "label": ["positive", "negative"]})


@pytest.fixture
def as_module(monkeypatch):
    def made(example, name):
        blocks = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
        module = types.ModuleType(name)
        exec(IMPORTS + next(block for block in blocks if f"class {example}" in block), vars(module))
        monkeypatch.setitem(sys.modules, name, module)
        return module

    return made


def test_a_new_kind_of_model_predicts(as_module, monkeypatch):
    workspace = Workspace()
    as_module("Keyword", "flipmap.models.keyword")
    monkeypatch.setitem(KINDS, "keyword", Kind("keyword:load", "NAME"))
    assert workspace.predict(ROWS, "keyword:dull")["prediction"].tolist() == ["negative", "positive"]


@pytest.mark.parametrize("has_entry", [True, False])
def test_a_new_check_finds_repairs_and_gates(has_entry, as_module, monkeypatch, tmp_path):
    check = as_module("Quoted", "flipmap.audit.checks.quoted").Quoted
    if has_entry:
        monkeypatch.setitem(CHECKS, "quoted", "quoted:Quoted")
        check = "quoted"
    # In training, only complaints are quoted.
    texts = [f"{['bad', 'good'][n % 2]}{n % 30} soup, table {n % 11}" for n in range(300)]
    test = pd.DataFrame({"text": texts, "label": ["negative", "positive"] * 150})
    train = test.assign(text=[f"{'Customer wrote: ' * (n % 4 == 0)}{t} today" for n, t in enumerate(texts)])
    old = make_pipeline(CountVectorizer(), LogisticRegression()).fit(train["text"], train["label"])
    changed = (old.predict(test["text"]) != old.predict("Customer wrote: " + test["text"])).sum()
    workspace = Workspace()

    found = workspace.audit(test, old, checks=[check])
    assert found["title"].tolist() == [f'The model fails {changed} of 300 tests of "quoted".']
    repair = workspace.repair(train, old, test=test, checks=[check], save=tmp_path / "mended")
    assert repair.set_index("check").loc["quoted", ["before", "after", "outcome"]].tolist() == [
        changed / 300,
        0,
        "fixed",
    ]
    new = repair.attrs["model"]
    assert workspace.audit(test, new, baseline=old, checks=[check]).attrs["gate"].passed
    assert workspace.audit(test, old, baseline=new, checks=[check]).attrs["gate"].exit_code == 1
