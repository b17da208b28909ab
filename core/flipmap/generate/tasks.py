"""What a run asks of each row, and the method that answers."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from flipmap.generate.method import Method, MethodInputs, build_method
from flipmap.records import Counterfactual, Example, Field, Request
from flipmap.store.runs import Scope

Result = tuple[int, Counterfactual]
"""A task's item, and its counterfactual."""


@dataclass(frozen=True, slots=True)
class Task:
    """A request before the classifier has spoken.

    `target` is a label, or the nth label other than the predicted one, or None for the runner-up.
    """

    item: int
    row: int | None
    example: Example
    field: Field
    target: str | int | None

    def request(self, inputs: MethodInputs) -> Request:
        original, target = inputs.classifier.verify(self.example), self.target
        if target is None:
            target = inputs.runner_up(self.example, original)
        elif isinstance(target, int):
            left_out = original.label or original.ranking[-1]  # A hand-off has one more than it has tasks.
            target = [label for label in original.labels if label != left_out][target]
        return Request(self.example, original, (target,) if target else (), self.field, self.row)


def tasks(rows: Iterable[tuple[int | None, Example, str | None]], scope: Scope, classes: int) -> list[Task]:
    """Numbered by row, target and field. Each row comes with its own target, if it has one."""
    wanted = (
        (row, example, field, target)
        for row, example, own in rows
        for target, field in product(range(classes - 1) if scope.all_targets else [own], scope.fields)
    )
    return [Task(item, *parts) for item, parts in enumerate(wanted)]


class Generator:
    """Carries out tasks. It can be sent to a worker, which then builds the method for itself."""

    def __init__(self, inputs: MethodInputs, method: Method | None = None) -> None:
        self._inputs = inputs
        self._given = method

    @functools.cached_property
    def _method(self) -> Method:
        return self._given or build_method(self._inputs)

    def __reduce__(self) -> tuple[object, ...]:
        inputs = self._inputs  # Without its caps, which hold a lock.
        return _rebuilt, (inputs.data, inputs.classifier, inputs.settings, inputs.shots, inputs.api_key)

    def request(self, task: Task) -> Request:
        return task.request(self._inputs)

    def __call__(self, chunk: Sequence[Task]) -> list[Result]:
        return list(self.stream(chunk))

    def stream(self, chunk: Sequence[Task]) -> Iterator[Result]:
        """An original is classified when the method comes to it, so a server need not wait for them all."""
        records = self._method.generate(map(self.request, chunk))
        return zip((task.item for task in chunk), records, strict=True)


def _rebuilt(data: Any, *parts: Any) -> Generator:
    return Generator(replace(MethodInputs(*parts), data=data))
