"""The policy's flags, as the keywords of a verb."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from flipmap.data.options import DataOptions


class PolicyOptions(TypedDict, total=False):
    """`policy` is a `Policy` or its file. Each of the others overrides its key of that name."""

    policy: Any
    metric: str | None
    threshold: Mapping[str, float] | None
    min_confidence: float | None
    unknown: str | None
    groups: Sequence[str] | None
    suites: Sequence[Any] | None
    tolerance: float | None


class DataAndPolicy(DataOptions, PolicyOptions, total=False):
    """The keywords of a verb that judges a model on some data."""
