"""What is made from the fields of `Settings`, and which of them a run's key holds."""

from dataclasses import dataclass, replace

import pytest

from flipmap import Settings, UsageError, Workspace
from flipmap.generate.registry import METHODS
from flipmap.store import runs
from flipmap.store.runs import Recipe, Scope


@pytest.mark.parametrize(
    ("name", "value", "advice"),
    [
        ("budget", 1, "--budget must be from 2 to 1,000,000, not 1"),
        ("budget", "50", "--budget must be from 2 to 1,000,000, not '50'"),
        ("samples", 2.5, "--samples must be a whole number"),
        ("time_limit", float("nan"), "--time-limit must be from 0.01 to 86,400"),
        ("aim", "small", "Choose one of: smallest, meaning"),
    ],
)
def test_a_bad_value_is_refused_with_the_setting_at_fault(name, value, advice):
    with pytest.raises(UsageError, match=advice) as refusal:
        Settings(**{name: value})
    assert refusal.value.option == name


def test_a_later_setting_changes_a_runs_key_only_when_it_is_set(monkeypatch):
    @dataclass(frozen=True)
    class Later(Settings):
        keep_numbers: bool = False

    def key(settings):
        return runs.run_key(Recipe(None, "m", ("a", "b"), {}, settings, Scope(("text",))))

    before = key(Settings())
    monkeypatch.setitem(runs._DEFAULTS, "keep_numbers", False)
    assert key(Later()) == before != key(Later(keep_numbers=True))


def test_a_run_is_not_continued_once_its_algorithm_has_changed(tiny_defaults, monkeypatch):
    def run():
        return Workspace().generate("sample-reviews", "linear:sample-reviews", limit=1, budget=5).attrs["run"]

    first = run()
    assert run() == first
    monkeypatch.setitem(METHODS, "search", replace(METHODS["search"], version=METHODS["search"].version + 1))
    assert run() != first
    assert len(Workspace().export(first)) == 1
