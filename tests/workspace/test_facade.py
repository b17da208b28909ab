import re
from pathlib import Path

import flipmap
from flipmap import Workspace


def test_the_facade_inherits_nothing_and_every_verb_is_a_method_of_a_service():
    assert Workspace.__bases__ == (object,)
    verbs = [verb for name, verb in vars(Workspace).items() if not name.startswith("__")]
    assert [verb for verb in verbs if not hasattr(verb, "__wrapped__")] == []


def test_every_public_name_loads_and_is_documented():
    assert [name for name in flipmap.__all__ if not getattr(flipmap, name).__doc__] == []


def test_every_verb_has_a_docstring_and_a_place_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    verbs = [name for name in dir(Workspace) if not name.startswith("_")]
    assert [verb for verb in verbs if not getattr(Workspace, verb).__doc__] == []
    assert [verb for verb in verbs if not re.search(rf"`{verb}[`(]", manual)] == []
    assert {name for name in vars(Workspace()) if not name.startswith("_")} == {"folder", "ray", "workers"}
