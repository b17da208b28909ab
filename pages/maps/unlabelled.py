"""The Data Map of rows with no labels: their vectors, with the training rows behind and new topics marked."""

import pandas as pd
import streamlit as st

from flipmap.views.vector_chart import vector_chart
from pages.parts import current, navigation
from pages.parts.store import workspace


def show() -> None:
    data, model = current.dataset(), current.model()
    audit = workspace().find_audit(data, model, outdated=True)
    train = audit.call.get("train") if audit else None
    st.caption(
        "These rows have no labels, so this map shows which texts are alike, for a sample of them. The "
        "training rows are those that the audit was given. Only nearness has a meaning."
    )
    st.altair_chart(vector_chart(_points(data.name, data.version, model, train)), alt="Map of alike texts")
    navigation.link("audit", "Check for drift, and pick rows to label")


@st.cache_data(show_spinner="Encoding a sample of the rows, and laying it out", ttl="1h")
def _points(data: str, version: str, model: str, train: str | None) -> pd.DataFrame:
    return workspace().vector_map(data, model, train=train)
