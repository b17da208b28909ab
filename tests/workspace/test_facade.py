import flipmap
from flipmap import Workspace


def test_every_public_name_loads_and_is_documented():
    assert [name for name in flipmap.__all__ if not getattr(flipmap, name).__doc__] == []


def test_every_verb_has_a_docstring():
    verbs = [name for name in dir(Workspace) if not name.startswith("_")]
    assert [verb for verb in verbs if not getattr(Workspace, verb).__doc__] == []
