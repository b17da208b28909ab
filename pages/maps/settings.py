"""How a map is read: its thresholds, and where its neighbours come from. Both pages share these."""

from dataclasses import dataclass

import streamlit as st

from flipmap import DataMap, Thresholds
from flipmap.models.defaults import default_model
from flipmap.training.vectors import LookAlike
from pages.maps.making import MAP_CHOICE
from pages.parts import access, current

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
    encoder: str | None
    neighbors_from: str | None


def choose(maps: list[DataMap]) -> MapSettings:
    """`maps` has the most recent first."""
    names = [m.record.name for m in maps]
    named = {
        n if names.count(n) == 1 else f"{n} ({m.record.id[:6]})": m for n, m in zip(names, maps, strict=True)
    }
    name = st.selectbox(
        "Map", list(named), None, placeholder="The latest", key=MAP_CHOICE, bind="query-params"
    )
    regions, neighbors = st.columns(2, gap="medium")
    with regions:
        thresholds = _thresholds()
    with neighbors:
        k = st.number_input(
            "Neighbours (k)",
            1,
            50,
            5,
            key="k",
            bind="query-params",
            help="A DCC has a row with another label among this many nearest rows.",
        )
        source = _split()
        look_alike = st.radio(
            "Look-alikes",
            list(_LOOK_ALIKES),
            format_func=_LOOK_ALIKES.__getitem__,
            key="look_alike",
            bind="query-params",
            help="By the model's [CLS] vectors, as in the paper, by a sentence encoder's, or by both.",
        )
        encoder = None if look_alike == "model" else _encoder()
    return MapSettings(named[name] if name else maps[0], thresholds, k, look_alike, encoder, source)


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


def _split() -> str | None:
    return st.selectbox(
        "Neighbours from",
        [name for name in current.dataset_names() if name != current.data_name()],
        None,
        placeholder="The same data",
        key="neighbors_from",
        bind="query-params",
        help="Another split, such as the training rows. Add your own on the Start page.",
    )


def _encoder() -> str | None:
    usual = current.model_name(default_model("encoder"))
    typed = st.text_input("Encoder", placeholder=usual, key="encoder", bind="query-params")
    return access.checked_model(typed.strip()) if typed.strip() else None
