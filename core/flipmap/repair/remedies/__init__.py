"""The ways to mend a model. A new remedy is one file here, and one entry in `REMEDIES`."""

from collections.abc import Callable

from flipmap.repair.problem import CandidateModel, Problem
from flipmap.repair.remedies import rows

Remedy = Callable[[Problem, CandidateModel], CandidateModel]
"""Changes the candidate's base or its rows, where that helps."""

REMEDIES: dict[str, Remedy] = {"rows": rows.add_rows}
