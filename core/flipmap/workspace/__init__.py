"""The one facade that pages, the command line and notebooks call."""

from flipmap.workspace.data import DataVerbs
from flipmap.workspace.predict import PredictVerbs

__all__ = ["Workspace"]


class Workspace(
    DataVerbs,
    PredictVerbs,
):
    """A folder that keeps datasets, predictions, maps and runs, and the verbs that make them.

    Threads and processes can share one. Long verbs take `progress=`, and continue where they were stopped.
    """
