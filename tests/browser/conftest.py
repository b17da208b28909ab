"""The real app on loopback, with tiny default models, and Chromium to drive it."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 120_000
CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class App:
    """One tab. `page` is Playwright's, and `workspace` the server's folder."""

    def __init__(self, page, url, workspace):
        self.page, self.url, self.workspace = page, url, workspace
        self.main = page.get_by_test_id("stMain")
        self.sidebar = page.get_by_test_id("stSidebar")

    def open(self, path="", **parameters):
        self.page.goto(f"{self.url}/{path}?{urlencode(parameters)}", wait_until="commit")
        self.main.locator("h1").wait_for()
        self.settle()

    def settle(self):
        """Wait until the script has been at rest for a moment, and every element is drawn."""
        resting = self.page.locator('[data-testid="stApp"][data-test-script-state="notRunning"]')
        while True:
            resting.wait_for()
            self.page.wait_for_timeout(400)
            if resting.count() and not self.page.get_by_test_id("stSkeleton").count():
                return

    def go(self, title):
        self.page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()
        self.main.get_by_role("heading", name=title, level=1).wait_for()
        self.settle()

    def click(self, name):
        """Press the page's first visible button with this text."""
        self._button(name).click()
        self.settle()

    def unfold(self, label):
        """Open an expander. While it slides open its content can scroll, so that a click would miss."""
        summary = self.page.locator("summary:visible", has_text=label).first
        summary.click()
        details = summary.locator("xpath=..")
        expect(details).to_have_attribute("open", "")
        expect(details).not_to_have_css("overflow", "hidden")
        self.settle()

    def choose(self, option):
        """Pick a radio option in the sidebar. Unlike a click, this fails at once if it did not take."""
        self.sidebar.locator("label", has=self.page.get_by_text(option, exact=True)).check()
        self.settle()

    def download(self, name):
        """The path of the file that this button gives."""
        with self.page.expect_download() as started:
            self._button(name).click()
        return started.value.path()

    def _button(self, name):
        # A popover's content is drawn outside the main area.
        area = self.main.or_(self.page.get_by_test_id("stPopoverBody"))
        return area.locator("button:visible").filter(has=self.page.get_by_text(name, exact=True)).first


@contextmanager
def serving(folder, environment):
    """`flipmap app` on the workspace in `folder`. Gives its address and the workspace."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("FLIPMAP_", "OPENAI_"))}
    workspace, log = folder / "workspace", folder / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "flipmap", "app", "--no-browser", "--port", str(port)],
            env=inherited | environment | {"FLIPMAP_WORKSPACE": str(workspace), "PYTHONUNBUFFERED": "1"},
            cwd=folder,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while f"http://127.0.0.1:{port}" not in log.read_text():
            if process.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"The app did not start:\n{log.read_text()}")
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}", workspace
    finally:
        process.kill()
        process.wait()
    assert "Traceback" not in log.read_text(), log.read_text()


@contextmanager
def tab(browser, url, workspace):
    with browser.new_context(viewport={"width": 1280, "height": 1000}) as context:
        context.set_default_timeout(PATIENCE_MS)
        yield App(context.new_page(), url, workspace)


@pytest.fixture(scope="session")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("needs Chromium on the PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def app_environment(tiny_nli, tiny_sentiment, tiny_encoder, tiny_filler, tiny_gpt2, tiny_judge):
    roles = {"NLI": tiny_nli, "SENTIMENT": tiny_sentiment, "ENCODER": tiny_encoder, "FILLER": tiny_filler}
    roles |= {"PERPLEXITY": tiny_gpt2, "FLUENCY": tiny_gpt2, "JUDGE": tiny_judge}
    return {f"FLIPMAP_{role}_MODEL": str(folder) for role, folder in roles.items()} | {"HF_HUB_OFFLINE": "1"}


@pytest.fixture(scope="session")
def server(browser, app_environment, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("app"), app_environment) as started:
        yield started


@pytest.fixture
def app(browser, server):
    """A new tab on the server that the whole session shares, without an earlier test's choices."""
    (server[1] / "app.json").unlink(missing_ok=True)
    with tab(browser, *server) as opened:
        yield opened


@pytest.fixture
def fresh_app(browser, app_environment, tmp_path):
    """A tab on a server of its own, whose workspace is empty."""
    with serving(tmp_path, app_environment) as started, tab(browser, *started) as opened:
        yield opened


@pytest.fixture
def start_app(browser, app_environment, tmp_path):
    """Starts the app, and gives a tab. Each start has the same workspace.

    It has no sentence encoder: a tiny one proposes senseless rewordings, and the real one takes minutes.
    """
    environment = app_environment | {"FLIPMAP_ENCODER_MODEL": "flipmap-tests/no-encoder"}

    @contextmanager
    def started():
        with serving(tmp_path, environment) as server, tab(browser, *server) as opened:
            yield opened

    return started
