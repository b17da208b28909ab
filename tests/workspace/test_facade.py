import re
from collections import Counter
from pathlib import Path

import flipmap
from flipmap import Workspace


def test_no_group_of_verbs_hides_anothers_method():
    names = Counter(name for group in Workspace.__mro__ for name in vars(group) if not name.startswith("__"))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_public_name_loads_and_is_documented():
    assert [name for name in flipmap.__all__ if not getattr(flipmap, name).__doc__] == []


def test_every_verb_has_a_docstring_and_a_place_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    verbs = [name for name in dir(Workspace) if not name.startswith("_")]
    assert [verb for verb in verbs if not getattr(Workspace, verb).__doc__] == []
    assert [verb for verb in verbs if not re.search(rf"`{verb}[`(]", manual)] == []
    assert {name for name in vars(Workspace()) if not name.startswith("_")} == {"folder", "ray", "workers"}
