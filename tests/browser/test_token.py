"""An app that listens beyond loopback serves nothing without its token. The tests connect over loopback."""

import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from flipmap import Workspace

pytestmark = pytest.mark.slow
LINEAR = "linear:sample-reviews"
APP = Path(__file__).parents[2] / "app.py"
COMMAND = ["flipmap", "app", "--no-browser"]
STREAMLIT = ["streamlit", "run", str(APP), "--server.headless", "true"]
OPEN_SOCKET = """url => new Promise(done => {
    const socket = new WebSocket(url, "streamlit");
    socket.onopen = () => done(true);
    socket.onerror = () => done(false);
})"""


@contextmanager
def started(line, folder, **environment):
    """The app's address, and the link that it prints. `line` ends with the flag for the port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    line, url = [sys.executable, "-m", *line, str(port)], f"http://127.0.0.1:{port}"
    environment = os.environ | {"HF_HUB_OFFLINE": "1"} | environment
    with subprocess.Popen(line, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            printed = next(printed for printed in server.stdout if url in printed)
            yield url, re.search(rf"{url}\S*", printed)[0]
        finally:
            server.kill()


def is_served(context, url):
    """Whether the page, and the websocket behind it, are served. Neither may be without the other."""
    page = context.new_page()
    status = page.goto(url).status
    socket_opens = page.evaluate(OPEN_SOCKET, f"{url.replace('http', 'ws')}/_stcore/stream")
    assert (status, socket_opens) in [(200, True), (403, False)]
    return socket_opens


def test_pages_uploads_and_downloads_need_the_token(browser, tmp_path, tiny_defaults):
    Workspace().generate("sample-reviews", LINEAR, method="dataset", limit=2)
    with (
        started([*COMMAND, "--host", "0.0.0.0", "--port"], tmp_path) as (url, link),
        browser.new_context() as owner,
        browser.new_context() as other,
    ):
        owner.set_default_timeout(120_000)
        page = owner.new_page()
        page.goto(link)
        expect(page.get_by_role("heading", level=1)).to_be_visible()
        expect(page).not_to_have_url(re.compile("token"))
        with page.expect_response(re.compile("upload_file")) as uploaded:
            rows = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"text,label\nhi,a\nho,b\n"}
            page.locator("input[type=file]").first.set_input_files(rows)
        assert uploaded.value.ok

        page.goto(f"{url}/evaluate?data=sample-reviews&model={LINEAR}")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download CSV").first.click()
        assert owner.request.get(download.value.url).ok

        assert not is_served(other, url)
        for address in (download.value.url, f"{url}/audit", f"{url}/?token=wr%C3%B6ng", f"{url}/?token="):
            assert other.request.get(address).status == 403
        refused = other.request.put(uploaded.value.url, multipart={"file": rows})
        assert refused.status == 403 and "needs its token" in refused.text()

        form = other.new_page()
        form.goto(url)
        form.get_by_label("Token").fill(link.partition("token=")[2])
        form.get_by_role("button").click()
        expect(form.get_by_role("heading", level=1)).to_be_visible()


def test_streamlit_run_from_another_folder_needs_it_too(browser, tmp_path):
    line = [*STREAMLIT, "--server.address", "0.0.0.0", "--server.port"]
    with started(line, tmp_path) as (url, link), browser.new_context() as context:
        assert not is_served(context, url)
        assert context.request.get(link).ok
        assert is_served(context, url)


def test_on_loopback_only_a_request_through_a_proxy_needs_it(browser, tmp_path):
    with started([*STREAMLIT, "--server.port"], tmp_path) as (url, link), browser.new_context() as context:
        assert link == f"{url}/" and is_served(context, url)
        for headers in ({"X-Forwarded-For": "192.0.2.1"}, {"Host": "flipmap.example"}):
            assert context.request.get(url, headers=headers).status == 403


def test_a_token_that_the_host_chose_is_asked_of_everyone(browser, tmp_path):
    with (
        started([*COMMAND, "--port"], tmp_path, FLIPMAP_APP_TOKEN="ours") as (url, link),
        browser.new_context() as context,
    ):
        assert link == f"{url}/?token=ours" and not is_served(context, url)
        assert context.request.get(link).ok and is_served(context, url)
