"""A step of a pipeline that works on no text twice, however many models are fitted with it."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from sklearn.base import BaseEstimator


@dataclass(eq=False)
class Remembered(BaseEstimator):  # type: ignore[misc]
    """`compute` gives a row for each of some texts, and `stack` joins rows.

    It never reaches a file: it is pickled as `saved_as`, a library's fitted step that does the same.
    """

    compute: Callable[[list[Any]], Iterable[Any]]
    stack: Callable[[list[Any]], Any]
    saved_as: Any = None
    known_: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def fit(self, texts: object, labels: object = None) -> Self:
        return self

    def transform(self, texts: Iterable[Any]) -> Any:
        if new := [text for text in dict.fromkeys(texts) if text not in self.known_]:
            self.known_.update(zip(new, self.compute(new), strict=True))
        return self.stack([self.known_[text] for text in texts])

    def __sklearn_clone__(self) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return copy.copy, (self.saved_as,)
