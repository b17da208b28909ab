"""The one facade that pages, the command line and notebooks call."""

from flipmap.workspace.augment import AugmentVerbs
from flipmap.workspace.comparisons import ComparisonVerbs
from flipmap.workspace.dccs import DccVerbs
from flipmap.workspace.generate import GenerateVerbs
from flipmap.workspace.housekeeping import HousekeepingVerbs
from flipmap.workspace.jobs import JobVerbs
from flipmap.workspace.label_fit import LabelVerbs
from flipmap.workspace.predict import PredictVerbs
from flipmap.workspace.report import ReportVerbs
from flipmap.workspace.shortcuts import ShortcutVerbs
from flipmap.workspace.single import SingleVerbs
from flipmap.workspace.submissions import SubmissionVerbs

__all__ = ["Workspace"]


class Workspace(
    AugmentVerbs,
    ComparisonVerbs,
    LabelVerbs,
    ReportVerbs,
    ShortcutVerbs,
    GenerateVerbs,
    SingleVerbs,
    HousekeepingVerbs,
    JobVerbs,
    PredictVerbs,
    DccVerbs,
    SubmissionVerbs,
):
    """A folder that keeps datasets, predictions, maps and runs, and the verbs that make them.

    Threads and processes can share one. Long verbs take `progress=`, and continue where they were stopped.
    """
