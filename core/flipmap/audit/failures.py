"""Two models' results on the same tests of a check."""

from dataclasses import dataclass

import pandas as pd

from flipmap.stats.estimates import Estimate, mean
from flipmap.stats.paired import paired


@dataclass(frozen=True, eq=False)
class Failures:
    """How far each test failed, from 0 to 1, for the model `before` and the model `after`."""

    before: pd.Series
    after: pd.Series

    @classmethod
    def of(cls, before: pd.Series, after: pd.Series) -> "Failures":
        """On the tests that both took, matched by their index."""
        return cls(*(side.astype(float) for side in before.dropna().align(after.dropna(), join="inner")))

    def __len__(self) -> int:
        return len(self.before)

    @property
    def rise(self) -> Estimate:
        """In the share that fails, with its 95% interval."""
        return mean(self.after - self.before).clipped(-1, 1)

    @property
    def broken(self) -> pd.Index:
        return self.after.index[self.after > self.before]

    @property
    def p_worse(self) -> float:
        """One-sided: McNemar's exact test where tests pass or fail, and else Wilcoxon's signed-rank test."""
        from scipy.stats import wilcoxon

        differences = (self.after - self.before).round(6)
        changed = differences[differences != 0]
        if changed.sum() <= 0:
            return 1.0
        if changed.abs().nunique() == 1:
            return paired(changed > 0, changed < 0).p_worse
        return float(wilcoxon(changed, alternative="greater").pvalue)

    @property
    def p_better(self) -> float:
        return Failures(self.after, self.before).p_worse
