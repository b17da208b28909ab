"""Equal weight for each class, and more or less regularisation."""

import functools
from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Any

from sklearn.base import is_classifier

from flipmap.repair.problem import NoRemedy, Problem, Remedy
from flipmap.repair.remedies.pipelines import parts_of
from flipmap.repair.remedies.short_rows import for_fine_tuning

_UNEVEN = 1.5
# How many times weaker the regularisation becomes.
_FREEDOMS = (1, 10, 0.2)
_BALANCED = {"class_weight": "balanced", "fit_prior": False}


def changes(problem: Problem) -> Iterator[Remedy]:
    sizes = Counter(row.label for row in problem.rows)
    is_uneven = max(sizes.values()) >= _UNEVEN * min(sizes.values())
    if problem.is_fine_tuned:
        if not is_uneven:
            raise NoRemedy("The classes are of one size already.")
        drawn = for_fine_tuning(problem, weight=lambda row: 1 / sizes[row.label])
        yield Remedy("weights", of_rows=lambda rows: [*rows, *drawn])
        return
    for setting in product(_FREEDOMS, {False, is_uneven}):
        if any(_settings(part, *setting) for part in parts_of(problem.estimator)):
            yield Remedy("weights", setting, of_estimator=functools.partial(_reweigh, *setting))


def _settings(part: Any, freedom: float, is_balanced: bool) -> dict[str, Any]:
    """Those of one estimator's parameters that change."""
    own = part.get_params(deep=False) if hasattr(part, "predict") and is_classifier(part) else {}
    wanted: dict[str, Any] = {
        name: own[name] * factor
        for name, factor in (("C", freedom), ("alpha", 1 / freedom))
        if isinstance(own.get(name), int | float)
    }
    if is_balanced:
        wanted |= _BALANCED
    return {name: value for name, value in wanted.items() if own.get(name, value) != value}


def _reweigh(freedom: float, is_balanced: bool, estimator: Any) -> None:
    for part in parts_of(estimator):
        part.set_params(**_settings(part, freedom, is_balanced))
