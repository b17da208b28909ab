"""Flipmap's app: navigation and the shared sidebar. Run it with `flipmap app` or `streamlit run app.py`."""

import streamlit as st

from pages.parts import choices, current, layout, navigation, sidebar
from pages.parts.errors import guarded

# Without an icon of its own, the tab would fetch the page's from a font server.
st.set_page_config(page_title="Flipmap", page_icon="🔀", layout="wide")
page = navigation.menu()
layout.style()
choices.follow_url(page.url_path)
current.refresh()
with st.sidebar:
    sidebar.show()
with guarded():
    page.run()
choices.remember_controls()
