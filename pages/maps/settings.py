"""How a map is read: its thresholds, and where its neighbours come from. Both pages share these."""

from dataclasses import dataclass

import streamlit as st

from flipmap import DataMap, Thresholds
from flipmap.views.offers import default_model
from pages.maps.making import MAP_CHOICE
from pages.parts import access, current

_OWN, _ENCODER = "The model's own", "A sentence encoder"


@dataclass(frozen=True)
class MapSettings:
    map: DataMap
    thresholds: Thresholds
    k: int
    encoder: str | None
    neighbors_from: str | None


def choose(maps: list[DataMap]) -> MapSettings:
    """`maps` has the most recent first."""
    named = {f"{m.record.name} (seed {m.record.seed}, {m.record.id[:6]})": m for m in maps}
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
        encoder = _encoder()
    return MapSettings(named[name] if name else maps[0], thresholds, k, encoder, source)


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
    vectors = st.radio(
        "Vectors",
        [_OWN, _ENCODER],
        key="vectors",
        bind="query-params",
        help="The model's [CLS] vectors find rows that look alike to the model. A sentence encoder's find "
        "rows that are alike in meaning.",
    )
    if vectors == _OWN:
        return None
    usual = default_model("encoder")
    typed = st.text_input(
        "Encoder", placeholder=current.model_name(usual), key="encoder", bind="query-params"
    )
    return access.checked_model(typed.strip() or usual)
