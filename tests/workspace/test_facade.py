from collections import Counter

import flipmap
from flipmap import Workspace


def test_no_group_of_verbs_hides_anothers_method():
    names = Counter(name for group in Workspace.__mro__ for name in vars(group) if not name.startswith("__"))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_public_name_loads_and_is_documented():
    assert [name for name in flipmap.__all__ if not getattr(flipmap, name).__doc__] == []
