"""What a repair did, and what to say of it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

import pandas as pd

from flipmap.audit.finding import Finding
from flipmap.data.dataset import Dataset
from flipmap.models.classifier import Classifier
from flipmap.repair.proof import Proof
from flipmap.stats.paired import Outcome
from flipmap.training.rows import Row
from flipmap.wording import counted

_OUTCOMES: dict[Outcome, str] = {
    "fixed": "fixed",
    "better": "better",
    "same": "unchanged within chance",
    "worse": "worse",
    "untested": "with too few tests to tell",
}


@dataclass(frozen=True, eq=False)
class Repair:
    """`classifier` is the user's own model, and `rows` are those that the new one learns from."""

    classifier: Classifier
    train: Dataset
    test: Dataset
    findings: Sequence[Finding]
    rows: Sequence[Row]
    proof: Proof
    notes: Sequence[str]

    def table(self) -> pd.DataFrame:
        added = Counter(row.finding for row in self.rows)
        return pd.DataFrame(asdict(line) | {"rows_added": added[line.finding]} for line in self.proof.lines)

    @property
    def verdict(self) -> str:
        """What became of the new model, and then what it mends."""
        gate, (accuracy, *found) = self.proof.gate, self.proof.lines
        if not found:
            return "The audit found nothing that training rows can mend. No model was trained."
        if accuracy.outcome is None:
            written = counted(sum(row.finding is not None for row in self.rows), "row was", "rows were")
            return f"{written} written. Nothing is proved until you train the model."
        if gate is None:
            return "Keep your model. This did not help: no finding's rows passed validation."
        counts = Counter(line.outcome for line in found)
        outcomes = ", ".join(f"{counts[name]} {said}" for name, said in _OUTCOMES.items() if name in counts)
        fate = (
            "The new model is saved." if self.proof.is_kept else "Keep your model: the new one is not saved."
        )
        return (
            f"{gate.verdict}. {fate} {' '.join(gate.reasons)} "
            f"Findings, on rows and changes that took no part in the repair: {outcomes}."
        )


@dataclass(frozen=True)
class RepairReport:
    """The workspace provides it, since views are built on top of repairs."""

    html: Callable[[Repair], str]
