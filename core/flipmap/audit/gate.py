"""The gate's three verdicts. It passes only on evidence, and says so when it cannot tell."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["Not safe to ship", "Cannot tell", "Safe to ship"]
FailOn = Literal["high", "medium", "regression"]

EXIT_CODES: dict[Verdict, int] = {"Not safe to ship": 1, "Cannot tell": 3, "Safe to ship": 0}


@dataclass(frozen=True)
class Gate:
    """Whether a model may ship. Each field holds sentences.

    Any of `faults` makes it not safe. Else any of `doubts` makes it unknown. `bounds` say what the evidence
    does rule out, and `untested` what it does not cover.
    """

    faults: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    bounds: tuple[str, ...] = ()
    untested: tuple[str, ...] = ()

    @property
    def verdict(self) -> Verdict:
        return "Not safe to ship" if self.faults else "Cannot tell" if self.doubts else "Safe to ship"

    @property
    def passed(self) -> bool:
        return not self.exit_code

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]

    @property
    def reasons(self) -> tuple[str, ...]:
        return self.faults or self.doubts or (*self.bounds, *self.untested)

    def __str__(self) -> str:
        return " ".join([f"{self.verdict}.", *self.reasons])
