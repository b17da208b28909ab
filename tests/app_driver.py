"""The app without a browser, through Streamlit's AppTest."""

import html
import re
from pathlib import Path

from streamlit.testing.v1 import AppTest

from flipmap import Workspace

APP = Path(__file__).parents[1] / "app.py"


def open_page(page="start", **url):
    app = AppTest.from_file(APP, default_timeout=180)
    app.query_params.update(url)
    return app.switch_page(f"pages/screens/{page}.py").run()


def shown(app):
    """The text of the page's HTML: notices, diffs and badges."""
    bodies = [element.proto.body for element in app.main.get("html")]
    text = " ".join(body for body in bodies if not body.startswith("<style"))
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", text)).split())


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def press(app, label):
    return labelled(app.main.button, label).click().run()


def finish_jobs(app):
    workspace = Workspace()
    for job in workspace.jobs():
        workspace.wait(job.id)
    return app.run()
