"""Whoever is not at this machine needs a token. It comes in the link, and stays in a cookie."""

import os
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import quote

import streamlit as st
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from streamlit.cli_util import open_browser

from pages.parts.access import is_local

_CHOSEN = os.environ.get("FLIPMAP_APP_TOKEN")
_TOKEN = _CHOSEN or secrets.token_hex(24)
_REFUSAL = """<!doctype html><title>Flipmap</title><form style="font: 1rem system-ui; margin: 3rem">
<p>Flipmap needs its token. It is in the link that was printed when the app started.
<p>If that link has none, as behind a proxy, start the app with a token of your own in FLIPMAP_APP_TOKEN.
<p><label>Token <input name="token" type="password"></label> <button>Open</button></form>"""


def required(app: ASGIApp) -> ASGIApp:
    """Stands before every route: pages, the websocket, uploads, media and downloads."""

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] == "/_stcore/health":  # It says only "ok".
            return await app(scope, receive, send)
        request = HTTPConnection(scope)
        # A host's cookies are shared by all of its ports.
        cookie = f"flipmap-token-{st.get_option('server.port')}"

        async def send_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                carrier = HTMLResponse()
                carrier.set_cookie(cookie, _TOKEN, httponly=True, secure=request.url.is_secure)
                message["headers"] = [*message["headers"], carrier.raw_headers[-1]]
            await send(message)

        if _is_token(request.query_params.get("token", "")):
            return await app(scope, receive, send_cookie)
        if _is_token(request.cookies.get(cookie, "")) or (not _CHOSEN and is_local(request.headers)):
            return await app(scope, receive, send)
        refusal = HTMLResponse(_REFUSAL, 403) if scope["type"] == "http" else WebSocketClose()
        return await refusal(scope, receive, send)

    return checked


@asynccontextmanager
async def announce(app: st.App) -> AsyncIterator[None]:
    """Print the link, and open it."""
    address = st.get_option("server.address")
    hosts = ["127.0.0.1", socket.gethostname()] if address in (None, "", "0.0.0.0") else [address]
    query = f"?token={quote(_TOKEN)}" if _CHOSEN or not is_local({}) else ""
    links = [_link(host) + query for host in hosts]
    print("Flipmap is at", " or ".join(links), flush=True)
    if not st.get_option("server.headless"):
        open_browser(links[0])
    yield


def _link(host: str) -> str:
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    host = f"[{host}]" if ":" in host else host
    return (
        f"{scheme}://{host}:{st.get_option('server.port')}/{st.get_option('server.baseUrlPath').strip('/')}"
    )


def _is_token(given: str) -> bool:
    return secrets.compare_digest(given.encode(), _TOKEN.encode())
