"""What a repair did, and what to say of it."""

import shlex
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field

import pandas as pd

from flipmap.audit.audit_input import AuditInput
from flipmap.errors import OPTION
from flipmap.repair.problem import Problem
from flipmap.repair.proof import Proof
from flipmap.repair.selection import RecipeTrial
from flipmap.stats.paired import Outcome
from flipmap.training.retraining import Trained
from flipmap.training.rows import Row
from flipmap.wording import counted

_OUTCOMES: dict[Outcome, str] = {
    "fixed": "fixed",
    "better": "better",
    "same": "unchanged within chance",
    "worse": "worse",
    "untested": "with too few tests to tell",
}
_COLUMNS = ("remedy", "metric", "low", "high", "findings_left", "megabytes", "ms_per_text")


@dataclass(frozen=True, eq=False)
class Repair:
    """`old` and `new` are the two models on the test rows, and `winner` is the trial that took the gate.

    `trained` is the model to save, and `rows` are those that it learns from. `threshold` is a new one that
    the user must apply.
    """

    problem: Problem
    trials: Sequence[RecipeTrial]
    old: AuditInput
    rows: Sequence[Row]
    proof: Proof
    winner: RecipeTrial | None = None
    new: AuditInput | None = None
    trained: Trained | None = None
    threshold: Mapping[str, float] = field(default_factory=dict)

    def table(self) -> pd.DataFrame:
        added = Counter(row.finding for row in self.rows)
        return pd.DataFrame(asdict(line) | {"rows_added": added[line.finding]} for line in self.proof.lines)

    def remedies(self) -> pd.DataFrame:
        chosen = self.winner if self.proof.is_kept else self.trials[0]
        return pd.DataFrame(
            {name: getattr(trial, name) for name in _COLUMNS} | {"chosen": trial is chosen}
            for trial in self.trials
        )

    @property
    def verdict(self) -> str:
        """What became of the new model, and then what it mends."""
        gate, (accuracy, *found) = self.proof.gate, self.proof.lines
        written = counted(sum(row.finding is not None for row in self.rows), "row was", "rows were")
        unproved = f"{written} written. Nothing is proved until you train the model."
        if not (gate and self.winner):
            if accuracy.outcome is None:
                return unproved
            if found or len(self.trials) > 1:
                return "Keep your model. This did not help: no remedy beat it on the validation rows."
            return "Keep your model. The audit found nothing that these remedies can mend."
        said = [f"{gate.verdict}."]
        if self.trained:
            said.append(f"The new model is saved, made with {self.winner.remedy}.")
        elif not self.proof.is_kept:
            said.append(f"Keep your model: the one made with {self.winner.remedy} is not saved.")
        for label, least in self.threshold.items():
            start = "Use it" if self.trained else "Keep your model, and use it"
            said.append(
                f"{start} with {OPTION.threshold} {shlex.quote(f'{label}={least}')}, as in policy.toml."
            )
        said += gate.reasons
        counts = Counter(line.outcome for line in found)
        if outcomes := ", ".join(f"{counts[key]} {how}" for key, how in _OUTCOMES.items() if key in counts):
            said.append(f"Findings, on rows and changes that took no part in the repair: {outcomes}.")
        return " ".join(said)


@dataclass(frozen=True)
class RepairReport:
    """The workspace provides it, since views are built on top of repairs."""

    html: Callable[[Repair], str]
