"""No page is a traceback: a failure says what is wrong, and where to mend it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from flipmap import FlipmapError, LabelMismatch
from flipmap.models.memory import memory_advice
from flipmap.run_settings import SETTINGS
from flipmap.views.messages import with_controls
from pages.parts import navigation
from pages.parts.inputs import INPUTS
from pages.parts.text import notice

# Each option that a message may mention, by the label of its control.
CONTROLS = {name: setting.label for name, setting in SETTINGS.items() if setting.label}
CONTROLS |= {name: spec["label"] for name, spec in INPUTS.items()}


def reworded(message: str) -> str:
    """An error's template or a note, with the app's controls in place of the options that it mentions."""
    return with_controls(message, CONTROLS)


def explain(kind: str, option: str | None, template: str, *, link: bool = True) -> None:
    """Show an error. `link` offers the Start page, where the data or the model is at fault."""
    notice(reworded(template), "error")
    if kind == "labels":
        st.session_state["check_model"] = True
        if link:
            navigation.link("start", "Match the labels")
            st.caption(
                "If a label's rows fit no class, make it the unknown label under Policy on the Audit page."
            )
    elif link and {kind, option} & {"data", "model"}:
        navigation.link("start", "Choose other data or another model")


@contextmanager
def guarded(*, link: bool = True) -> Iterator[None]:
    """Show a failure in place of the rest of the block. `link` offers the Start page where it can help."""
    try:
        with memory_advice():
            yield
    except FlipmapError as error:
        said = error.cause if isinstance(error, LabelMismatch) else error.template
        explain(error.kind, error.option, said, link=link)
    except Exception as error:
        logging.getLogger("flipmap.app").exception("A page failed.")
        notice(
            f"Something unexpected went wrong ({type(error).__name__}). Your work is saved. Reload the page "
            "to try again; the terminal that runs Flipmap has the details.",
            "error",
        )
