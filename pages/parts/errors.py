"""No page is a traceback: a failure says what is wrong, and where to mend it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from flipmap.datasets.labels import LabelMismatch
from flipmap.errors import DataError, FlipmapError, ModelError
from pages.parts import navigation
from pages.parts.text import notice


@contextmanager
def guarded(*, link: bool = True) -> Iterator[None]:
    """Show a failure in place of the rest of the block. `link` offers the Start page where it can help."""
    try:
        yield
    except FlipmapError as error:
        mismatch = isinstance(error, LabelMismatch)
        notice(str(error).partition(" Give names with")[0] if mismatch else str(error), "error")
        if link and (isinstance(error, DataError | ModelError) or "Start page" in str(error)):
            navigation.link("start", "Match the labels" if mismatch else "Choose other data or another model")
    except Exception as error:
        logging.getLogger("flipmap.app").exception("A page failed.")
        notice(
            f"Something unexpected went wrong ({type(error).__name__}). Your work is saved. Reload the page "
            "to try again; the terminal that runs Flipmap has the details.",
            "error",
        )
