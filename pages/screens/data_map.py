"""Data Map: which rows the model finds easy, ambiguous or hard."""

from functools import partial

from pages.maps import explorer, mistakes, opening, unlabelled
from pages.parts import current, layout, widgets

layout.header("Data Map", "Which rows are easy, ambiguous or hard for the model?")
if not current.dataset().labels:
    unlabelled.show()
elif view := opening.open_view():
    opening.show_notes(view)
    widgets.tabs({"Map": partial(explorer.show, view), "Mistakes": partial(mistakes.show, view)}, "view")
    layout.next_steps(neighbors="See why a row is hard", generate="Flip a prediction")
