"""Evaluate: the runs and their rows, and the questions about them."""

from pages.evaluate import augmentation, comparisons, faithfulness, metrics, runs
from pages.parts import layout, widgets

SECTIONS = {
    "Runs": runs.show,
    "Metrics": metrics.show,
    "Compare": comparisons.show,
    "Faithfulness": faithfulness.show,
    "Retrain": augmentation.show,
}

layout.header("Evaluate", "Read and measure counterfactuals, and repeat the papers' experiments.")

widgets.tabs(SECTIONS, "section")
layout.next_steps(generate="Generate more counterfactuals", data_map="Find the hard rows")
