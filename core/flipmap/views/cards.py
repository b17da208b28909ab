"""The macros of `templates/cards.html`."""

import re
from importlib import resources

import jinja2

_SOURCE = resources.files("flipmap.views").joinpath("templates/cards.html").read_text(encoding="utf-8")
# Texts keep their white space, so the template's own must not reach the page.
_MACROS = jinja2.Template(re.sub(r"\n\s*", "", _SOURCE), autoescape=True).module


def laid_out(macro: str, *values: object) -> str:
    return str(getattr(_MACROS, macro)(*values))
