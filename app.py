"""Flipmap's app: navigation and the shared sidebar. Run it with `flipmap app` or `streamlit run app.py`."""

import streamlit as st

from pages.parts import choices, current, layout, navigation, sidebar
from pages.parts.errors import guarded

st.set_page_config(page_title="Flipmap", layout="wide")
page = st.navigation(navigation.pages())
layout.style()
choices.follow_url()
current.refresh()
with st.sidebar:
    sidebar.show()
with guarded():
    page.run()
