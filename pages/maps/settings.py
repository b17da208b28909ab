"""How a map is read: its thresholds, and where its neighbours come from. Both pages share these."""

from dataclasses import dataclass

import pandas as pd

from flipmap import DataMap, Thresholds
from flipmap.training.vectors import LookAlike
from pages.parts import choices, current
from pages.parts.inputs import ask


@dataclass(frozen=True)
class MapSettings:
    map: DataMap
    thresholds: Thresholds
    k: int
    look_alike: LookAlike
    neighbors_from: str | None


def choose(maps: list[DataMap]) -> MapSettings:
    """`maps` has the most recent first."""
    named = {
        each.record.id: f"{each.record.name}, made {pd.Timestamp(each.stamp):%d %b %H:%M:%S} UTC"
        for each in maps
    }
    return MapSettings(
        map=maps[list(named).index(choices.select("Map", named, "map"))],
        thresholds=_thresholds(),
        k=ask("k"),
        look_alike=ask("look_alike"),
        neighbors_from=current.other_data("Neighbours from", "neighbors_from", "The same data"),
    )


def _thresholds() -> Thresholds:
    usual = Thresholds()
    hard, easy = ask("regions", value=(usual.hard, usual.easy))
    return Thresholds(
        hard, easy, ask("ambiguous", value=usual.variability), ask("least_agreement", value=usual.agreement)
    )
