"""No page is a traceback: a failure says what is wrong, and where to mend it."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from flipmap.datasets.labels import LabelMismatch
from flipmap.errors import DataError, FlipmapError, ModelError
from flipmap.models.memory import memory_advice
from pages.parts import navigation
from pages.parts.text import notice

_FLAG = re.compile(r"(?<![\w-])--[a-z-]+")
_UPLOADS_FOLDER = re.compile(r"\S*[/\\]uploads[/\\][0-9a-f]{16}[/\\]")
_CONTROLS = {
    "--text": "Text column",
    "--pair": "Second text column",
    "--label": "Label column",
    "--votes": "Vote columns",
    "--label-names": "Label names",
    "--judge": "Judge",
    "--llm": "Model name",
    "--llm-url": "Server address",
    "--max-requests": "Most requests",
    "--max-tokens": "Most tokens",
    "--draw": "Draw for each seed",
    "--fresh": "Start afresh",
}


def without_label_flag(message: str) -> str:
    """The library's advice about labels ends in a value for --label-names. The Start page has a form."""
    return re.sub(
        " with --label-names .*", " with another mapping.", message.partition(" Give names with")[0]
    )


def reworded(message: str) -> str:
    """The library's advice names the command line's flags. This names the app's controls instead.

    An upload is named as the user knows it, without its folder in the workspace.
    """
    message = _UPLOADS_FOLDER.sub("", message)
    return _FLAG.sub(lambda flag: f"“{_CONTROLS[flag[0]]}”" if flag[0] in _CONTROLS else flag[0], message)


@contextmanager
def guarded(*, link: bool = True) -> Iterator[None]:
    """Show a failure in place of the rest of the block. `link` offers the Start page where it can help."""
    try:
        with memory_advice():
            yield
    except LabelMismatch as error:
        notice(without_label_flag(str(error)), "error")
        st.session_state["check_model"] = True
        if link:
            navigation.link("start", "Match the labels")
    except FlipmapError as error:
        notice(reworded(str(error)), "error")
        if link and (isinstance(error, DataError | ModelError) or "Start page" in str(error)):
            navigation.link("start", "Choose other data or another model")
    except Exception as error:
        logging.getLogger("flipmap.app").exception("A page failed.")
        notice(
            f"Something unexpected went wrong ({type(error).__name__}). Your work is saved. Reload the page "
            "to try again; the terminal that runs Flipmap has the details.",
            "error",
        )
