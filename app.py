"""Flipmap's app: navigation and the shared sidebar. Run it with `flipmap app` or `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware

from pages.parts import choices, current, layout, navigation, sidebar, token
from pages.parts.errors import guarded


def show() -> None:
    # Without an icon of its own, the tab would fetch the page's from a font server.
    st.set_page_config(page_title="Flipmap", page_icon="🔀", layout="wide")
    st.query_params.pop("token", None)  # It is in a cookie by now, and the address may be passed on.
    page = navigation.menu()
    layout.style()
    choices.follow_url(page.url_path)
    current.refresh()
    with st.sidebar:
        sidebar.show()
    with guarded():
        page.run()
    choices.remember_controls()


if __name__ == "__main__":  # Streamlit's AppTest runs this file as a script, with no server.
    show()
else:  # `streamlit run` finds this assignment, and imports the file to serve it.
    app = st.App(show, middleware=[Middleware(token.required)], lifespan=token.announce)
