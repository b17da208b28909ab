"""Audit: what is wrong with the model, the evidence for it, and what to do about it."""

from flipmap.data import is_known
from pages.audit import findings, own_tests, repair, report, running
from pages.parts import current, layout, widgets

layout.header("Audit", "What is wrong with this model?")
audit, start = running.show()
sections = {
    "Findings": lambda: findings.show(audit),
    "Your tests": lambda: own_tests.show(audit, start),
    "Repair": lambda: repair.show(audit),
    "Report": report.show,
}
widgets.tabs(sections, "part")
own = (
    "Audit your own file and model" if is_known(current.data_name()) else "Choose other data or another model"
)
layout.next_steps(start=own, data_map="Find the hard rows", generate="Flip a prediction")
