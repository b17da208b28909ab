"""Audit: what is wrong with the model, the evidence for it, and what to do about it."""

from pages.audit import findings, policy, repair, report, running
from pages.parts import layout, widgets

layout.header("Audit", "What is wrong with this model?")
audit = running.show()
sections = {
    "Findings": lambda: findings.show(audit),
    "Policy": policy.show,
    "Repair": lambda: repair.show(audit),
    "Report": report.show,
}
widgets.tabs(sections, "part")
layout.next_steps(
    start="Use your own data and model", data_map="Find the hard rows", generate="Flip a prediction"
)
