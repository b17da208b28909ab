"""The worked examples of docs/architecture.md, each as one file and one entry."""

import re
import sys
import types
from pathlib import Path

import pandas as pd
import pytest

from flipmap import Workspace
from flipmap.audit.checks import CHECKS, CheckInfo
from flipmap.models.kinds import KINDS, Kind

PAGE = Path(__file__).parents[2] / "docs" / "architecture.md"
IMPORTS = """
from collections.abc import Iterator, Sequence
import numpy as np
from flipmap import Example, Finding
from flipmap.audit.check import AuditInput
from flipmap.stats.estimates import share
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


def test_a_new_check_reports(as_module, monkeypatch):
    workspace = Workspace()
    as_module("Empty", "flipmap.audit.checks.empty")
    monkeypatch.setitem(CHECKS, "empty", CheckInfo("empty:Empty", edits=True))
    model = workspace.classifier(
        lambda texts: [[0.02, 0.98] if "good" in text else [0.98, 0.02] for text in texts],
        labels=["negative", "positive"],
    )
    found = workspace.audit(ROWS, model, checks=["empty"])
    assert found["title"].tolist() == ["The model is sure of 3 of 3 empty texts."]
