"""How a map is read: its thresholds, and where its neighbours come from. Both pages share these."""

from dataclasses import dataclass

import pandas as pd
import streamlit as st

from flipmap import DataMap, Thresholds
from flipmap.training.vectors import LookAlike
from pages.parts import choices, current, widgets

_LOOK_ALIKES: dict[LookAlike, str] = {
    "both": "Read alike, and treated alike by the model",
    "model": "Treated alike by the model",
    "text": "Read alike",
}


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
        k=widgets.number(
            "Neighbours (k)",
            "k",
            1,
            50,
            5,
            help="A DCC has a row with another label among this many nearest.",
        ),
        look_alike=widgets.select(
            "Look-alikes",
            _LOOK_ALIKES,
            "look_alike",
            help="By the model's [CLS] vectors, as in the paper, by a sentence encoder's, or by both.",
        ),
        neighbors_from=current.other_data("Neighbours from", "neighbors_from", "The same data"),
    )


def _thresholds() -> Thresholds:
    usual = Thresholds()
    hard, easy = st.slider(
        "Hard below, easy above",
        0.0,
        1.0,
        (usual.hard, usual.easy),
        key="regions",
        bind="query-params",
        help="Confidence between the two is ambiguous. A row that never falls below 0.95 is always easy.",
    )
    variability = st.slider(
        "Ambiguous from this variability", 0.0, 0.5, usual.variability, key="ambiguous", bind="query-params"
    )
    agreement = st.slider(
        "Agreement that a DCC needs",
        0.0,
        1.0,
        usual.agreement,
        key="least_agreement",
        bind="query-params",
        help="The share of annotators' votes for the gold label. It applies only to rows that have votes.",
    )
    return Thresholds(hard, easy, variability, agreement)
